//! The hooks that run once a second and at exit.

use crate::guard;
use crate::list::List;

/// The process that asked, unless its children run it too, and what to run. A forked child must not flush its parent's runtime.
type Hooks = List<(Option<u32>, fn())>;

static TICK: Hooks = List::new();
static CLOSE: Hooks = List::new();

/// Runs `hook` about once a second while there is a trace, on a thread of ours that shares the
/// program's descriptors. For flushing a vendor's buffers.
pub fn on_tick(hook: fn()) {
    TICK.push((Some(std::process::id()), hook));
}

/// Like `on_tick`, for state that a forked child inherits.
pub fn on_tick_in_children_too(hook: fn()) {
    TICK.push((None, hook));
}

/// Runs `hook` at exit, just before the trace closes. That is **after** the destructors of all
/// libraries, so a flush that calls into a vendor's library belongs in `libc::atexit` instead.
pub fn on_close(hook: fn()) {
    CLOSE.push((Some(std::process::id()), hook));
}

/// Like `on_close`, for state that a forked child inherits.
pub fn on_close_in_children_too(hook: fn()) {
    CLOSE.push((None, hook));
}

pub fn close() {
    run(&CLOSE);
}

pub fn tick() {
    run(&TICK);
}

fn run(hooks: &Hooks) {
    let pid = std::process::id();
    for (_, hook) in
        hooks.newest_first().filter(|(owner, _)| owner.is_none_or(|owner| owner == pid))
    {
        guard::shielded(hook);
    }
}
