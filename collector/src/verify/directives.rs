//! The data of OpenMP's and OpenACC's kernels, for any runtime.
//!
//! What is on the device already is read there. What is mapped for one launch is read on the host,
//! before it is copied in and after it is copied out, so nothing happens inside the runtime's call.

use std::rc::Rc;

use gpucollect_digest::log::{Buffer, Ending, Moment};
use gpucollect_format::definition::SiteId;

use super::copies;
use super::log::{Step, array_at, repair, skip};
use super::mappings;
use super::memory::Memory;
use crate::content;
use crate::map_item::Item;

/// Up to this size, a buffer may be a structure or a descriptor that leads to arrays.
const MOST_STRUCTURE_BYTES: usize = 4096;
/// A device whose memory is the host's is asked for less than this like any other, which keeps that
/// way tested. More is read in place, since a copy would take half as long again.
const LEAST_BYTES_IN_PLACE: usize = 1 << 20;

pub trait Device {
    /// The address there of mapped data.
    fn find(&self, host_address: usize) -> Option<usize>;
    fn read(&self, address: usize, into: &mut [u8]) -> bool;
    fn write(&self, address: usize, from: &[u8]);
    /// Then we can address its memory, and fill what it allocates.
    fn is_cpu(&self) -> bool;
}

pub fn enter_data(items: &[Item]) {
    mappings::lock().enter(items);
}

/// Gives what to pass to `arrived` once the construct has ended.
pub fn exit_data(items: &[Item]) -> Vec<Item> {
    mappings::lock().exit(items)
}

pub fn arrived(items: &[Item], on_device: bool) {
    for Item { address, bytes, name, .. } in items.iter().filter(|item| item.from) {
        copies::arrived(*address, *bytes, name.clone().map(|(name, _)| name), on_device);
    }
}

/// A buffer of a launch.
struct Used {
    item: Item,
    is_temporary: bool,
    on_device: Option<usize>,
    is_repaired: bool,
}

pub struct Launch {
    step: Option<Step>,
    used: Vec<Used>,
    device: Option<Rc<dyn Device>>,
}

impl Launch {
    /// There is no `device` if the launch is certain to run on the host.
    pub fn begin(site: SiteId, items: &[Item], device: Option<Rc<dyn Device>>) -> Self {
        let repair = repair().unwrap_or_default();
        let (mut used, mut buffers) = (Vec::new(), Vec::new());
        for (mut item, is_mapped) in buffers_of(items) {
            let find = |device: &Rc<dyn Device>| match item.is_on_device {
                true => Some(item.address),
                false => device.find(item.address).filter(|&address| address != item.address),
            };
            let (on_device, bytes) = (device.as_ref().and_then(find), item.bytes as u64);
            let (name, line) = item.name.clone().unzip();
            let (array, is_temporary) =
                (array_at(item.address, bytes), !is_mapped && on_device.is_none());
            let (argument, line) = (item.argument, line.flatten());
            buffers.push(Buffer { array, bytes, argument, name, line, float: None, is_temporary });
            // The host's pointers must not be overwritten with the device's.
            let is_repaired = repair.arrays.contains(&array)
                && !item.is_on_device
                && pointers_in(&item).is_empty();
            if is_repaired && is_temporary {
                (item.to, item.from) = (item.to || repair.uploads, true);
            }
            used.push(Used { item, is_temporary, on_device, is_repaired });
        }
        let launch = Self { step: Step::begin(Some(site), buffers), used, device };
        for (place, used) in launch.used.iter().enumerate() {
            let Item { address, to, always, is_on_device, .. } = used.item;
            if used.is_repaired && repair.uploads {
                launch.copy(used, true);
            }
            if always && to {
                launch.take(place, Moment::Before, Memory::Host(address));
            } else {
                launch.take_where_it_is(place, Moment::Before);
            }
            if used.on_device.is_some() && !is_on_device {
                launch.take(place, Moment::OnHost, Memory::Host(address));
            }
        }
        launch
    }

    /// Those that are mapped for this launch alone, with the copies that a repair has added.
    pub fn repaired_arguments(&self) -> Vec<&Item> {
        let repaired = self.used.iter().filter(|it| it.is_repaired && it.is_temporary);
        repaired.map(|used| &used.item).collect()
    }

    pub fn end(mut self, ending: Ending) {
        for (place, used) in self.used.iter().enumerate() {
            let Item { address, to, from, .. } = used.item;
            if !ending.on_device {
                self.take(place, Moment::After, Memory::Host(address));
            } else if used.is_temporary {
                if !to {
                    let is_filled = self.device.as_ref().is_some_and(|device| device.is_cpu());
                    self.take(
                        place,
                        Moment::Before,
                        if is_filled { Memory::Unwritten } else { Memory::Unknown },
                    );
                }
                self.take(
                    place,
                    Moment::After,
                    if from { Memory::Host(address) } else { Memory::Unknown },
                );
            } else {
                self.take_where_it_is(place, Moment::After);
                if used.is_repaired {
                    self.copy(used, false);
                }
            }
        }
        self.step.take().into_iter().for_each(|step| step.end(ending));
        let is_copied = |used: &Used| !ending.is_late && (used.is_temporary || used.item.always);
        let copied = self.used.into_iter().filter(is_copied).map(|used| used.item);
        arrived(&Vec::from_iter(copied), ending.on_device);
    }

    fn take(&self, place: usize, moment: Moment, memory: Memory) {
        self.step.iter().for_each(|step| step.take(place, moment, memory));
    }

    fn take_where_it_is(&self, place: usize, moment: Moment) {
        let Used { item, on_device, .. } = &self.used[place];
        match self.device.as_ref().zip(*on_device) {
            None => self.take(place, moment, Memory::Host(item.address)),
            Some((device, address)) if device.is_cpu() && item.bytes >= LEAST_BYTES_IN_PLACE => {
                self.take(place, moment, Memory::Host(address))
            }
            Some((device, address)) => {
                let read = |offset, into: &mut [u8]| device.read(address + offset, into);
                self.take(place, moment, Memory::Device(&read));
            }
        }
    }

    fn copy(&self, used: &Used, is_upload: bool) {
        let Item { address: host, bytes, .. } = used.item;
        if let Some((device, address)) = self.device.as_ref().zip(used.on_device)
            && content::is_readable(host, bytes)
        {
            // SAFETY: the program has mapped it, and the plan names only arrays that kernels write.
            let data = unsafe { std::slice::from_raw_parts_mut(host as *mut u8, bytes) };
            if is_upload { device.write(address, data) } else { _ = device.read(address, data) }
        }
    }
}

/// Each whole array that the items lead to, and whether a data construct holds it.
fn buffers_of(items: &[Item]) -> Vec<(Item, bool)> {
    let mut buffers = Vec::<(Item, bool)>::new();
    let mut waiting = std::collections::VecDeque::from(items.to_vec());
    while let Some(item) = waiting.pop_front() {
        // Of a structure whose members are listed, only those have data.
        let is_member =
            |other: &Item| other.bytes > 0 && (other.to || other.from) && item.holds(other.address);
        let is_outline = !item.to && !item.from && items.iter().any(is_member);
        let mapped = mappings::lock().around(item.address).cloned();
        let buffer = match mapped {
            Some(whole) => {
                // A copy of part of it leaves the rest as it was.
                let always = item.always && item.bytes == whole.bytes;
                let Item { address, bytes, is_on_device, name, .. } = whole;
                (
                    Item { address, bytes, is_on_device, always, name: item.name.or(name), ..item },
                    true,
                )
            }
            None if item.bytes > 0 && !is_outline => (item, false),
            None => {
                if item.is_pointer
                    && item.address != 0
                    && !items.iter().any(|it| it.holds(item.address))
                {
                    skip("arrays that no directive maps, such as those in unified memory");
                }
                continue;
            }
        };
        if !buffers.iter().any(|(known, _)| known.holds(buffer.0.address)) {
            let pointed_to = pointers_in(&buffer.0).into_iter();
            waiting.extend(pointed_to.map(|address| Item { address, ..Item::default() }));
            buffers.push(buffer);
        }
    }
    buffers
}

/// Those to mapped data.
fn pointers_in(item: &Item) -> Vec<usize> {
    let mut pointers = Vec::new();
    if item.bytes <= MOST_STRUCTURE_BYTES && !item.is_on_device {
        Memory::Host(item.address).each_chunk(item.bytes, |chunk| {
            let (words, mappings) = (chunk.as_chunks().0.iter(), mappings::lock());
            let words = words.map(|&word| usize::from_ne_bytes(word));
            pointers.extend(words.filter(|&word| mappings.around(word).is_some()));
        });
    }
    pointers
}
