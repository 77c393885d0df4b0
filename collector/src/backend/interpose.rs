//! Standing in front of a runtime's entry points, for what its tool interface does not tell.
//!
//! Only functions whose arguments are all integers or pointers can have a hook.

use std::cell::Cell;

pub use crate::binding::{Binding, Frame, key};

/// Has each call of `$name` go to `$hook(&Binding, Frame)` first, and then to the address that it
/// returns: `Binding::next`, or a function that takes the same arguments.
///
/// With `looked_up` in front, `dlsym` hands out the hook too. Another tool's wrapper may get it that
/// way, so one call can then pass the hook twice.
macro_rules! interpose {
    (looked_up $hook:path: $($name:ident),+) => { interpose!(@ENTRY_POINTS true $hook: $($name),+); };
    ($hook:path: $($name:ident),+) => { interpose!(@ENTRY_POINTS false $hook: $($name),+); };
    (@$list:ident $is_looked_up:literal $hook:path: $($name:ident),+) => {const _: () = {
        use $crate::binding::{Binding, EntryPoint, Frame};
        extern "C-unwind" fn enter_hook(binding: &'static Binding, frame: Frame) -> usize {
            #[allow(unused_unsafe)]
            // SAFETY: the hook is written for these functions' arguments.
            $crate::guard::shielded(|| unsafe { $hook(binding, frame) })
                .unwrap_or_else(|| binding.next())
        }
        $(const _: () = {
            #[linkme::distributed_slice($crate::binding::$list)]
            static ENTRY_POINT: EntryPoint =
                EntryPoint { name: c_name!($name), hook: enter_hook, is_looked_up: $is_looked_up, member: 0 };
        };)+
    };};
}

/// Sends each call of `$name` to `$wrapper`, which takes the same arguments and asks `called` first.
macro_rules! wrap {
    ($($looked_up:ident)? [$name:ident] => $wrapper:path) => {const _: () = {
        fn redirect(binding: &'static $crate::binding::Binding, _: $crate::binding::Frame) -> usize {
            $crate::backend::interpose::CALLED.set(Some(binding));
            $wrapper as *const () as usize
        }
        interpose!($($looked_up)? redirect: $name);
    };};
}

thread_local! {
    pub static CALLED: Cell<Option<&'static Binding>> = const { Cell::new(None) };
}

/// # Safety
/// Only at the start of a function that `wrap!` has sent the call to.
#[inline(always)]
pub unsafe fn called() -> &'static Binding {
    // SAFETY: the caller's promise.
    unsafe { CALLED.get().unwrap_unchecked() }
}

/// The function that the wrapper stands in front of.
///
/// # Safety
/// As for `called`, and `F` is a pointer to a function of its signature.
#[inline(always)]
pub unsafe fn next<F: Copy>() -> F {
    const { assert!(size_of::<F>() == size_of::<usize>()) };
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&called().next()) }
}
