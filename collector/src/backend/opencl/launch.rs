//! Kernel objects and their launches.

use super::api::{Handle, Outcome, Range, Sizes, Status};
use super::command;
use super::hooks::Entry;
use super::kernel::{self, Shape};
use super::{tuned, verified};
use crate::guard::shielded;
use crate::{scope, tuning, verify};

hooks! { |entry, forward|
    34 clCreateKernel(program: Handle, name: usize, status: usize) -> Handle {
        created(forward(), Handle::NULL)
    }
    137 clCloneKernel(kernel: Handle, status: usize) -> Handle {
        created(forward(), kernel)
    }
    35 clCreateKernelsInProgram[count](
        program: Handle, room: u32, kernels: *mut Handle, count: *mut u32,
    ) -> Status {
        let mut own_count = 0;
        let count = if count.is_null() { &raw mut own_count } else { count };
        let status = forward(count);
        if status.succeeded() && !kernels.is_null() {
            // SAFETY: the runtime has just written the count, and that many kernels.
            let kernels = unsafe { std::slice::from_raw_parts(kernels, room.min(*count) as usize) };
            kernels.iter().for_each(|&kernel| _ = created(kernel, Handle::NULL));
        }
        status
    }
    38 clSetKernelArg(kernel: Handle, index: u32, size: usize, value: usize) -> Status {
        // An argument with a size and no value is local memory.
        if value == 0 {
            kernel::forget_local_memory(kernel);
        }
        let status = forward();
        if status.succeeded() {
            let is_word = size == size_of::<Handle>() && value != 0;
            // SAFETY: the runtime has just read the value.
            let word = is_word.then(|| unsafe { (value as *const Handle).read_unaligned() });
            super::arguments::note(kernel, index, word.unwrap_or_default());
            if verify::is_on() {
                shielded(|| verified::set_argument(kernel, index, word.unwrap_or_default()));
            }
        }
        status
    }
    59 clEnqueueNDRangeKernel[local, event](
        queue: Handle, kernel: Handle, dimensions: u32, offset: usize, global: *const usize,
        local: *const usize, waits: u32, wait_list: usize, event: *mut Handle,
    ) -> Status {
        let dimensions @ 1..=3 = dimensions as usize else { return forward(local, event) };
        // SAFETY: each array is null or has a size for every dimension.
        let mut range = unsafe {
            let global = if global.is_null() { [0, 1, 1] } else { sizes(global, dimensions) };
            Range { dimensions, global, local: local_size(local, dimensions) }
        };
        if tuning::is_on() {
            let tuned = shielded(|| tuned::local_size(entry.next, queue, kernel, &range));
            range.local = tuned.flatten().or(range.local);
        }
        let local = range.local.as_ref().map_or(std::ptr::null(), |local| local.as_ptr());
        launch(entry, (queue, kernel), range, (waits, wait_list), event, |event| forward(local, event))
    }
    60 clEnqueueTask[event](
        queue: Handle, kernel: Handle, waits: u32, wait_list: usize, event: *mut Handle,
    ) -> Status {
        let range = Range { dimensions: 1, global: [1; 3], local: Some([1; 3]) };
        launch(entry, (queue, kernel), range, (waits, wait_list), event, forward)
    }
}

/// # Safety
/// `given` is null or has `dimensions` sizes.
#[inline(always)]
unsafe fn local_size(given: *const usize, dimensions: usize) -> Option<Sizes> {
    // SAFETY: the caller's promise.
    (!given.is_null()).then(|| unsafe { sizes(given, dimensions) })
}

/// # Safety
/// `given` has `dimensions` sizes.
#[inline(always)]
unsafe fn sizes(given: *const usize, dimensions: usize) -> Sizes {
    // SAFETY: the caller's promise.
    let size = |axis| if axis < dimensions { unsafe { *given.add(axis) } } else { 1 };
    [size(0), size(1), size(2)]
}

#[inline(always)]
fn launch(
    entry: Entry,
    objects: (Handle, Handle),
    range: Range,
    waits: (u32, usize),
    event: *mut Handle,
    forward: impl FnOnce(*mut Handle) -> Status,
) -> Status {
    match verify::is_on() {
        true => verified::kernel(entry.next, objects, waits, move || {
            record(entry, objects, range, event, forward)
        }),
        false => record(entry, objects, range, event, forward),
    }
}

#[inline(always)]
fn record(
    entry: Entry,
    (queue, kernel): (Handle, Handle),
    range: Range,
    event: *mut Handle,
    forward: impl FnOnce(*mut Handle) -> Status,
) -> Status {
    command::enqueue(
        entry,
        queue,
        event,
        forward,
        #[inline(always)]
        |known_queue, _| {
            (
                Shape::look_up(entry.next, kernel, queue, known_queue.device, &range),
                scope::claim_launch(),
            )
        },
    )
}

/// A runtime gives a released kernel's address to a later one.
fn created(kernel: Handle, original: Handle) -> Handle {
    if verify::is_on() {
        shielded(|| verified::created_kernel(kernel, original));
    }
    tuned::forget(kernel);
    kernel::forget(kernel);
    kernel
}
