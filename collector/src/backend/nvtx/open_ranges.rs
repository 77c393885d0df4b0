//! The ranges that have begun and not ended.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpucollect_format::definition::SiteId;

use super::names::Domain;
use crate::backend::parked::Parked;
use crate::ranges::{self, Range};
use crate::recorder;

const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
struct Pushed {
    domain: Domain,
    range: Option<Range>,
}

/// Ranges nest within a domain only, so the one that ends need not be the last one pushed.
struct Stack {
    open: [Cell<Pushed>; MAX_DEPTH],
    depth: Cell<usize>,
}

thread_local! {
    static STACK: Stack = const {
        const UNUSED: Pushed = Pushed { domain: None, range: None };
        Stack { open: [const { Cell::new(UNUSED) }; MAX_DEPTH], depth: Cell::new(0) }
    };
}

/// These may end on another thread.
static STARTED: Parked<Range> = Parked::new();

fn is_in(domain: Domain) -> impl Fn(&Cell<Pushed>) -> bool {
    let address = |domain: Domain| domain.map(std::ptr::from_ref);
    move |range| address(range.get().domain) == address(domain)
}

fn level(open: &[Cell<Pushed>], domain: Domain) -> usize {
    open.iter().filter(|range| is_in(domain)(range)).count()
}

/// Returns the new range's level in its domain, from 0.
pub fn push(domain: Domain, site: SiteId) -> usize {
    STACK.with(|stack| {
        let depth = stack.depth.replace(stack.depth.get() + 1);
        let Some(slot) = stack.open.get(depth) else { return depth };
        slot.set(Pushed { domain, range: Some(Range::push(site)) });
        level(&stack.open[..depth], domain)
    })
}

/// Returns the ended range's level, or `None` if the domain had none open.
pub fn pop(domain: Domain) -> Option<usize> {
    STACK.with(|stack| {
        let depth = stack.depth.get();
        let Some(open) = stack.open.get(..depth) else {
            recorder::count_dropped(1);
            stack.depth.set(depth - 1);
            return Some(depth - 1);
        };
        let place = open.iter().rposition(is_in(domain))?;
        open[place].get().range?.end();
        open[place..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
        stack.depth.set(depth - 1);
        Some(level(&open[..place], domain))
    })
}

pub fn start(site: SiteId) -> u64 {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let id = NEXT_ID.fetch_add(1, Relaxed);
    STARTED.put(id, Range::start(site, id));
    id
}

pub fn end(id: u64) {
    ranges::end_started(id, STARTED.take(id));
}
