//! What directives have mapped. A kernel is often given only a pointer into it, and on the host no
//! runtime keeps such a table.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::map_item::Item;

/// By address, with how many constructs hold each.
pub struct Mappings(BTreeMap<usize, (Item, u64)>);

pub fn lock() -> MutexGuard<'static, Mappings> {
    static MAPPINGS: Mutex<Mappings> = Mutex::new(Mappings(BTreeMap::new()));
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mappings {
    pub fn around(&self, address: usize) -> Option<&Item> {
        let (item, _) = self.0.range(..=address).next_back()?.1;
        item.holds(address).then_some(item)
    }

    pub fn enter(&mut self, items: &[Item]) {
        for item in items.iter().filter(|item| item.bytes > 0) {
            let last = item.address + item.bytes - 1;
            match self.around(item.address).filter(|it| it.holds(last)).map(|it| it.address) {
                Some(start) => {
                    self.0.entry(start).and_modify(|(_, count)| *count += 1).or_default()
                }
                None => {
                    // The program has freed whatever overlaps, without unmapping it.
                    self.0
                        .retain(|&start, (old, _)| !item.holds(start) && !old.holds(item.address));
                    self.0.entry(item.address).or_insert((item.clone(), 1))
                }
            };
        }
    }

    /// Gives the items that are copied to the host.
    pub fn exit(&mut self, items: &[Item]) -> Vec<Item> {
        let mut starts = Vec::new();
        for item in items.iter().filter(|item| item.bytes > 0 || item.deletes) {
            if let Some(start) = self.around(item.address).map(|it| it.address) {
                let count = &mut self.0.entry(start).or_default().1;
                *count = if item.deletes { 0 } else { count.saturating_sub(1) };
                starts.push((item, start));
            }
        }
        let is_copied =
            |(item, start): &(&Item, usize)| item.from && (item.always || self.0[start].1 == 0);
        let copied = starts.into_iter().filter(is_copied).map(|(item, _)| item.clone()).collect();
        self.0.retain(|_, (_, count)| *count > 0);
        copied
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_keeps_its_array_mapped_and_only_the_last_exit_copies() {
        let item = |address, bytes| [Item { address, bytes, from: true, ..Item::default() }];
        let mut mappings = Mappings(BTreeMap::new());
        mappings.enter(&item(100, 50));
        mappings.enter(&item(110, 10));
        assert_eq!(mappings.exit(&item(110, 10)), []);
        assert_eq!(mappings.around(149).map(|it| it.bytes), Some(50));
        assert_eq!(mappings.exit(&item(100, 50)), item(100, 50));
        assert_eq!(mappings.around(100), None);

        mappings.enter(&item(100, 50));
        mappings.enter(&item(140, 20));
        assert_eq!(
            (mappings.around(100), mappings.around(145).map(|it| it.bytes)),
            (None, Some(20))
        );
    }
}
