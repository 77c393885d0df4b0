//! CUPTI's functions, loaded at run time.

use std::ffi::{c_char, c_void};

use libloading::os::unix::Library;

use super::abi::*;
use crate::c_text::{c_bytes, text};

function_table! {
    Cupti {
        fn cuptiGetVersion(version: &mut u32) -> u32;
        fn cuptiGetResultString(result: u32, name: &mut *const c_char) -> u32;
        fn cuptiGetTimestamp(now: &mut u64) -> u32;
        fn cuptiGetDeviceId(context: *mut c_void, device: &mut u32) -> u32;
        fn cuptiSubscribe(handle: &mut Subscriber, callback: Callback, data: *mut c_void) -> u32;
        fn cuptiUnsubscribe(handle: Subscriber) -> u32;
        fn cuptiEnableCallback(enable: u32, handle: Subscriber, domain: u32, id: u32) -> u32;
        fn cuptiGetCallbackName(domain: u32, id: u32, name: &mut *const c_char) -> u32;
        fn cuptiActivityRegisterCallbacks(empty: BufferRequested, full: BufferCompleted) -> u32;
        fn cuptiActivityEnable(kind: u32) -> u32;
        fn cuptiActivityEnableAndDump(kind: u32) -> u32;
        fn cuptiActivityDisable(kind: u32) -> u32;
        fn cuptiActivityConfigureUnifiedMemoryCounter(
            counters: *mut UnifiedMemoryCounterConfig,
            count: u32,
        ) -> u32;
        fn cuptiActivityFlushAll(flag: u32) -> u32;
        fn cuptiActivityGetNextRecord(buffer: *mut u8, valid: usize, at: &mut *const u32) -> u32;
        fn cuptiActivityGetNumDroppedRecords(context: *mut c_void, stream: u32, n: &mut usize) -> u32;
    }
}

impl Cupti {
    /// Keeps the library loaded for good: it starts threads, and the driver calls into it.
    pub fn of(library: Library) -> Result<Self, &'static str> {
        let library = std::mem::ManuallyDrop::new(library);
        Self::find(|name| {
            // SAFETY: the symbol is taken only as an address.
            unsafe { library.get::<usize>(name.to_bytes_with_nul()) }.ok().map(|at| *at)
        })
    }

    pub fn version(&self) -> Option<u32> {
        // SAFETY: it writes one number.
        fetch(|version| unsafe { (self.cuptiGetVersion)(version) })
    }

    /// The clock of its records.
    pub fn now(&self) -> u64 {
        // SAFETY: it writes one number.
        fetch(|now| unsafe { (self.cuptiGetTimestamp)(now) }).unwrap_or(0)
    }

    /// # Safety
    /// `context` is the one in a callback's data.
    pub unsafe fn device_of(&self, context: *mut c_void) -> Option<u32> {
        // SAFETY: the caller's promise; it may be called from a callback.
        fetch(|device| unsafe { (self.cuptiGetDeviceId)(context, device) })
    }

    /// How many records it has dropped since it was last asked.
    pub fn take_dropped(&self) -> u64 {
        // SAFETY: a null context asks about the one queue there is.
        fetch(|count| unsafe {
            (self.cuptiActivityGetNumDroppedRecords)(std::ptr::null_mut(), 0, count)
        })
        .unwrap_or(0) as u64
    }

    pub fn driver_function(&self, id: u32) -> Option<String> {
        // SAFETY: it checks the id and gives a constant string.
        unsafe {
            fetch_text(|name| (self.cuptiGetCallbackName)(CUPTI_CB_DOMAIN_DRIVER_API, id, name))
        }
    }

    /// An error's name, such as `CUPTI_ERROR_NOT_INITIALIZED`.
    pub fn check(&self, result: u32) -> Result<(), String> {
        if result == CUPTI_SUCCESS {
            return Ok(());
        }
        // SAFETY: it checks the number and gives a constant string.
        let name = unsafe { fetch_text(|name| (self.cuptiGetResultString)(result, name)) };
        Err(name.unwrap_or_else(|| format!("error {result}")))
    }
}

fn fetch<T: Default>(call: impl FnOnce(&mut T) -> u32) -> Option<T> {
    let mut value = T::default();
    (call(&mut value) == CUPTI_SUCCESS).then_some(value)
}

/// # Safety
/// When `call` succeeds, it has left null or a C string.
unsafe fn fetch_text(call: impl FnOnce(&mut *const c_char) -> u32) -> Option<String> {
    // SAFETY: the caller's promise.
    unsafe { c_bytes(fetch(call)?) }.map(text)
}
