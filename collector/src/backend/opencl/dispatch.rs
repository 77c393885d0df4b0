//! The functions below our layer, and the calls that we make to them ourselves.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use super::api::{COMPLETE, CONTEXT_DEVICES, Handle, Outcome, Query, Status};
use super::reentry::ForwardedCall;

/// The length of `cl_icd_dispatch` in OpenCL 3.0. We keep extension functions in the slots after.
pub const CORE_SLOTS: usize = 149;
pub const SLOTS: usize = CORE_SLOTS + 16;

/// A C function has no context, so each table needs its own copy of our entry points.
pub const MOST_TABLES: usize = 8;

/// One for each loader, and one for the extensions of each platform.
pub struct Dispatch {
    functions: [AtomicUsize; SLOTS],
    /// They are a library's exports, so a call of ours may come back to our hooks.
    are_exports: AtomicBool,
}

pub static TABLES: [Dispatch; MOST_TABLES] = [const { Dispatch::new(false) }; MOST_TABLES];

pub type EventCallback = unsafe extern "C" fn(Handle, i32, *mut c_void);
pub type ReleaseCallback = extern "C" fn(Handle, usize);

/// Calls a slot as a function with these parameter types.
macro_rules! call {
    ($table:expr, $slot:expr, ($($value:expr => $type:ty),*) -> $result:ty) => {
        std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(
            $table.function($slot),
        )($($value),*)
    };
}

impl Dispatch {
    const fn new(are_exports: bool) -> Self {
        let functions = [const { AtomicUsize::new(0) }; SLOTS];
        Self { functions, are_exports: AtomicBool::new(are_exports) }
    }

    /// Empty. It has no copy of our entry points, as bound calls say which table is theirs.
    pub fn of_exports() -> Self {
        Self::new(true)
    }

    pub fn of_loader(functions: &[usize; CORE_SLOTS]) -> Option<&'static Self> {
        Self::find_or_take(functions, None)
    }

    pub fn of_platform(&self, platform: Handle) -> Option<&'static Self> {
        Self::find_or_take(&std::array::from_fn(|slot| self.function(slot)), Some(platform))
            .inspect(|table| table.are_exports.store(self.are_exports.load(Relaxed), Relaxed))
    }

    fn find_or_take(core: &[usize; CORE_SLOTS], platform: Option<Handle>) -> Option<&'static Self> {
        static TAKEN: Mutex<Vec<([usize; CORE_SLOTS], Option<Handle>)>> = Mutex::new(Vec::new());
        let mut taken = TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = taken.iter().position(|owner| *owner == (*core, platform)) {
            return Some(&TABLES[index]);
        }
        let Some(table) = TABLES.get(taken.len()) else {
            warn_once!("only {MOST_TABLES} OpenCL loaders and platforms are recorded");
            return None;
        };
        taken.push((*core, platform));
        core.iter().enumerate().for_each(|(slot, &function)| table.set(slot, function));
        Some(table)
    }

    #[inline(always)]
    pub fn function(&self, slot: usize) -> usize {
        self.functions[slot].load(Relaxed)
    }

    pub fn set(&self, slot: usize, function: usize) {
        self.functions[slot].store(function, Relaxed);
    }

    #[inline(always)]
    pub fn get<T: Copy + Default>(&self, object: Handle, query: Query<T>) -> Option<T> {
        // SAFETY: the value has the room that it is said to have.
        fetch(
            #[inline(always)]
            |room, value| unsafe { self.info(object, &query, room, value, null_mut()) },
        )
    }

    /// The size of the answer, if the runtime has one.
    pub fn size<T>(&self, object: Handle, query: &Query<T>) -> Option<usize> {
        let mut size = 0;
        // SAFETY: this only asks for the size.
        unsafe { self.info(object, query, 0, null_mut(), &mut size) }.succeeded().then_some(size)
    }

    pub fn text(&self, object: Handle, query: Query<String>) -> Option<String> {
        let size = self.size(object, &query)?;
        let mut bytes = vec![0u8; size];
        // SAFETY: the buffer has that size.
        let status =
            unsafe { self.info(object, &query, size, bytes.as_mut_ptr().cast(), null_mut()) };
        let text = CStr::from_bytes_until_nul(&bytes).ok().filter(|_| status.succeeded())?;
        Some(text.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// # Safety
    /// `value` is null or has `room` bytes, and `size` is null or can be written.
    #[inline(always)]
    unsafe fn info<T>(
        &self,
        object: Handle,
        query: &Query<T>,
        room: usize,
        value: *mut c_void,
        size: *mut usize,
    ) -> Status {
        // SAFETY: the caller's promise; this is the signature of `clGetDeviceInfo` and its kin.
        let ask = || unsafe {
            call!(self, query.slot, (object => Handle, query.name => u32, room => usize,
                value => *mut c_void, size => *mut usize) -> Status)
        };
        self.unrecorded(query.slot, ask)
    }

    /// For a call of a function that we have a hook for.
    #[inline(always)]
    fn unrecorded<R>(&self, slot: usize, call: impl FnOnce() -> R) -> R {
        match self.are_exports.load(Relaxed) {
            true => ForwardedCall::during(slot, self.function(slot), call).0,
            false => call(),
        }
    }

    pub fn finish(&self, queue: Handle) -> bool {
        // SAFETY: the signature of `clFinish`.
        self.unrecorded(47, || unsafe { call!(self, 47, (queue => Handle) -> Status) }).succeeded()
    }

    /// For a list that the program has passed.
    pub fn wait_for(&self, (count, events): (u32, usize)) -> bool {
        // SAFETY: the signature of `clWaitForEvents`.
        let wait = || unsafe { call!(self, 41, (count => u32, events => usize) -> Status) };
        count == 0 || self.unrecorded(41, wait).succeeded()
    }

    pub fn read(&self, queue: Handle, buffer: Handle, offset: usize, into: &mut [u8]) -> bool {
        // SAFETY: the signature of `clEnqueueReadBuffer`, which blocks until the slice is filled.
        let read = || unsafe {
            call!(self, 48, (queue => Handle, buffer => Handle, 1 => u32, offset => usize,
                into.len() => usize, into.as_mut_ptr() => *mut u8, 0 => u32, 0 => usize, 0 => usize) -> Status)
        };
        self.unrecorded(48, read).succeeded()
    }

    /// On a queue of our own, if the context has one device.
    pub fn fill(&self, context: Handle, buffer: Handle, bytes: usize, byte: u8) -> Option<()> {
        let device = self.get(context, CONTEXT_DEVICES)?;
        // SAFETY: the signatures of `clCreateCommandQueue`, `clEnqueueFillBuffer` and `clReleaseCommandQueue`.
        unsafe {
            let create = || call!(self, 9, (context => Handle, device => Handle, 0 => u64, 0 => usize) -> Handle);
            let queue = Some(self.unrecorded(9, create)).filter(|queue| queue.succeeded())?;
            // A driver may copy the pattern one at a time.
            let pattern = &[byte; 128][..1 << bytes.trailing_zeros().min(7)];
            self.unrecorded(102, || {
                call!(self, 102, (queue => Handle, buffer => Handle, pattern.as_ptr() => *const u8,
                    pattern.len() => usize, 0 => usize, bytes => usize, 0 => u32, 0 => usize, 0 => usize) -> Status)
            });
            self.finish(queue);
            call!(self, 11, (queue => Handle) -> Status);
        }
        Some(())
    }

    pub fn argument_info(&self, kernel: Handle, index: u32, name: u32) -> Option<String> {
        let mut text = [0u8; 256];
        // SAFETY: the signature of `clGetKernelArgInfo`, with the room that the text has.
        let status = unsafe {
            call!(self, 101, (kernel => Handle, index => u32, name => u32, text.len() => usize,
                text.as_mut_ptr() => *mut u8, 0 => usize) -> Status)
        };
        let text = CStr::from_bytes_until_nul(&text)
            .ok()
            .filter(|it| status.succeeded() && !it.is_empty());
        Some(text?.to_string_lossy().into_owned())
    }

    pub fn work_group_info<T: Default>(
        &self,
        kernel: Handle,
        device: Handle,
        query: Query<T>,
    ) -> Option<T> {
        // SAFETY: the signature of `clGetKernelWorkGroupInfo`.
        fetch(|room, value| unsafe {
            call!(self, query.slot, (kernel => Handle, device => Handle, query.name => u32,
                room => usize, value => *mut c_void, null_mut() => *mut usize) -> Status)
        })
    }

    /// Only for a device that has sub-groups: other drivers leave the function out.
    pub fn sub_group_info(
        &self,
        kernel: Handle,
        device: Handle,
        query: Query<usize>,
        local: &[usize],
    ) -> Option<usize> {
        // SAFETY: the signature of `clGetKernelSubGroupInfo`.
        fetch(|room, value| unsafe {
            call!(self, query.slot, (kernel => Handle, device => Handle, query.name => u32,
                size_of_val(local) => usize, local.as_ptr() => *const usize,
                room => usize, value => *mut c_void, null_mut() => *mut usize) -> Status)
        })
    }

    /// The position of `device` among those of its platform.
    pub fn ordinal(&self, platform: Handle, device: Handle) -> Option<u32> {
        let mut devices = [Handle::NULL; 64];
        // SAFETY: the signature of `clGetDeviceIDs`, asked for all types, with room for 64.
        unsafe {
            call!(self, 2, (platform => Handle, 0xFFFF_FFFF => u64, 64 => u32,
                devices.as_mut_ptr() => *mut Handle, null_mut() => *mut u32) -> Status)
        };
        devices.iter().position(|&known| known == device).map(|index| index as u32)
    }

    pub fn extension(&self, platform: Handle, name: &CStr) -> Option<usize> {
        // SAFETY: the signature of `clGetExtensionFunctionAddressForPlatform`.
        let address = unsafe {
            call!(self, 107, (platform => Handle, name.as_ptr() => *const c_char) -> usize)
        };
        address.succeeded().then_some(address)
    }

    pub fn retain_event(&self, event: Handle) {
        // SAFETY: the signature of `clRetainEvent`.
        unsafe { call!(self, 43, (event => Handle) -> Status) };
    }

    /// # Safety
    /// The reference to `event` is ours to give up.
    #[inline(always)]
    pub unsafe fn release_event(&self, event: Handle) {
        // SAFETY: the signature of `clReleaseEvent`.
        unsafe { call!(self, 44, (event => Handle) -> Status) };
    }

    /// # Safety
    /// `callback` may be called once with `data`, on any thread.
    pub unsafe fn on_completion(
        &self,
        event: Handle,
        callback: EventCallback,
        data: *mut c_void,
    ) -> Status {
        // SAFETY: the signature of `clSetEventCallback`.
        unsafe {
            call!(self, 81, (event => Handle, COMPLETE => i32, callback => EventCallback,
                data => *mut c_void) -> Status)
        }
    }

    pub fn on_release(&self, memory: Handle, callback: ReleaseCallback, data: usize) {
        // SAFETY: the signature of `clSetMemObjectDestructorCallback`.
        unsafe {
            call!(self, 83, (memory => Handle, callback => ReleaseCallback, data => usize) -> Status)
        };
    }
}

/// The value that `read` writes, given its size and address. Queries are all of plain numbers.
#[inline(always)]
fn fetch<T: Default>(read: impl FnOnce(usize, *mut c_void) -> Status) -> Option<T> {
    let mut value = T::default();
    read(size_of::<T>(), (&raw mut value).cast()).succeeded().then_some(value)
}
