//! Sends the call of a data construct to a wrapper, which then asks whose call it is.

use std::cell::Cell;

use super::is_enabled;
use crate::backend::interpose::{self, Binding, Frame};

thread_local! {
    static RETURN_ADDRESS: Cell<usize> = const { Cell::new(0) };
}

/// For a hook to return.
#[inline(always)]
pub fn send_to(wrapper: *const (), binding: &'static Binding, frame: Frame) -> usize {
    if !is_enabled() {
        return binding.next();
    }
    interpose::CALLED.set(Some(binding));
    RETURN_ADDRESS.set(frame.return_address());
    wrapper as usize
}

/// Its binding and return address.
///
/// # Safety
/// Only at the start of a wrapper that `send_to` has sent the call to.
#[inline(always)]
pub unsafe fn current() -> (&'static Binding, usize) {
    // SAFETY: the caller's promise.
    (unsafe { interpose::called() }, RETURN_ADDRESS.get())
}
