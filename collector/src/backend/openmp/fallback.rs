//! Under `verify`, finds the end of a target region that LLVM leaves to the host.
//!
//! The runtime returns first, and the program then runs its own version. If that has teams or
//! threads, it ends with the next parallel region. Of any other we know only that it is over by the
//! next construct.

use std::cell::RefCell;
use std::sync::Once;

use gpucollect_digest::log::Ending;

use crate::guard::shielded;
use crate::lifecycle;
use crate::local::per_thread;
use crate::verify::directives::Launch;

struct Running {
    launch: Launch,
    is_parallel: bool,
    /// Of the parallel regions inside it.
    depth: u32,
}

per_thread! {
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

pub fn begin(launch: Launch, is_parallel: bool) {
    static AT_EXIT: Once = Once::new();
    extern "C" fn at_exit() {
        shielded(end_late);
    }
    AT_EXIT.call_once(|| lifecycle::at_exit(at_exit));
    RUNNING.here().replace(Some(Running { launch, is_parallel, depth: 0 }));
}

#[cold]
pub fn region_begins() {
    RUNNING.here().borrow_mut().iter_mut().for_each(|running| running.depth += 1);
}

#[cold]
pub fn region_ends() {
    let is_last = |running: &mut Running| {
        running.depth = running.depth.saturating_sub(1);
        running.depth == 0 && running.is_parallel
    };
    let ended = RUNNING.here().borrow_mut().take_if(is_last);
    ended.into_iter().for_each(|running| running.launch.end(Ending::default()));
}

pub fn end_late() {
    if let Some(running) = RUNNING.here().take() {
        running.launch.end(Ending { on_device: false, is_late: true });
    }
}
