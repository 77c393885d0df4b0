//! ROCTx ranges as regions.
//!
//! There are two ROCTx libraries, and each interface hears only one of them, and only once HIP has
//! started. So we stand in front of the functions, and need the interfaces only for callers that
//! get past us with `dlsym`.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::ptr::null;
use std::sync::OnceLock;

use crate::backend::function_table::next_function;
use crate::backend::parked::Parked;
use crate::c_text;
use crate::guard;
use crate::ranges::{self, Range, RangeStack};

pub const PUSH: u32 = 1;
pub const POP: u32 = 2;
pub const START: u32 = 3;
pub const STOP: u32 = 4;

thread_local! {
    static STACK: RangeStack = const { RangeStack::new() };
    static FORWARDING: Cell<bool> = const { Cell::new(false) };
}

/// For an interface's callback. Both number the operations as above.
///
/// # Safety
/// For `PUSH` and `START`, `message` is null or a C string.
pub unsafe fn heard(operation: u32, message: *const c_char, id: u64) {
    if !FORWARDING.get() {
        // SAFETY: the caller's promise.
        unsafe { record(operation, message, id) }
    }
}

unsafe fn record(operation: u32, message: *const c_char, id: u64) {
    static STARTED: Parked<Range> = Parked::new();
    if !super::is_enabled() {
        return;
    }
    // SAFETY: the caller's promise, for the operations that call this.
    let name = || unsafe { c_text::c_bytes(message) }.unwrap_or_default();
    guard::shielded(|| match operation {
        PUSH => _ = STACK.with(|stack| stack.push(name())),
        POP => _ = STACK.with(RangeStack::pop),
        START => STARTED.put(id, Range::start(ranges::site(name()), id)),
        STOP => ranges::end_started(id, STARTED.take(id)),
        _ => {}
    });
}

/// Evaluates to what the library's function of this name returns.
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty)?) -> $result:ty) => {{
        static REAL: OnceLock<unsafe extern "C" fn($($type)?) -> $result> = OnceLock::new();
        let found = || next_function(0, c_name!($name)).map(|real| REAL.get_or_init(|| real));
        REAL.get().or_else(found).map_or_else(<$result>::default, |real| {
            FORWARDING.set(true);
            let result = real($($argument)?);
            FORWARDING.set(false);
            result
        })
    }};
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangePushA(message: *const c_char) -> c_int {
    // SAFETY: here and below, the signature is the library's and the argument the program's.
    unsafe {
        let level = forward!(roctxRangePushA(message: *const c_char) -> c_int);
        record(PUSH, message, 0);
        level
    }
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangePop() -> c_int {
    // SAFETY: as above.
    unsafe {
        record(POP, null(), 0);
        forward!(roctxRangePop() -> c_int)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangeStartA(message: *const c_char) -> u64 {
    // SAFETY: as above.
    unsafe {
        let id = forward!(roctxRangeStartA(message: *const c_char) -> u64);
        record(START, message, id);
        id
    }
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangeStop(id: u64) {
    // SAFETY: as above.
    unsafe {
        record(STOP, null(), id);
        forward!(roctxRangeStop(id: u64) -> ());
    }
}
