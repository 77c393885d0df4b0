//! Allocations and releases: buffers, images, shared virtual memory and Intel's USM.

use gpucollect_format::event::{Memory, Transfer};
use gpucollect_format::vocabulary::{CallKind, MemoryKind, TransferKind};

use super::api::*;
use super::device::Device;
use super::device_clock::Span;
use super::hooks::Entry;
use super::{host, pointers, transfer, verified};
use crate::guard::shielded;
use crate::{recorder, scope, verify};

hooks! { |entry, forward|
    14 clCreateBuffer(context: Handle, flags: u64, size: usize, host: usize, status: usize) -> Handle {
        create(entry, context, flags, host, forward)
    }
    146 clCreateBufferWithProperties(
        context: Handle, properties: usize, flags: u64, size: usize, host: usize, status: usize,
    ) -> Handle {
        create(entry, context, flags, host, forward)
    }
    151 clCreateBufferWithPropertiesINTEL(
        context: Handle, properties: usize, flags: u64, size: usize, host: usize, status: usize,
    ) -> Handle {
        create(entry, context, flags, host, forward)
    }
    15 clCreateImage2D(
        context: Handle, flags: u64, format: usize, width: usize, height: usize, row_pitch: usize,
        host: usize, status: usize,
    ) -> Handle {
        create(entry, context, flags, host, forward)
    }
    16 clCreateImage3D(
        context: Handle, flags: u64, format: usize, width: usize, height: usize, depth: usize,
        row_pitch: usize, slice_pitch: usize, host: usize, status: usize,
    ) -> Handle {
        create(entry, context, flags, host, forward)
    }
    96 clCreateImage(
        context: Handle, flags: u64, format: usize, shape: usize, host: usize, status: usize,
    ) -> Handle {
        create(entry, context, flags, host, forward)
    }
    147 clCreateImageWithProperties(
        context: Handle, properties: usize, flags: u64, format: usize, shape: usize, host: usize,
        status: usize,
    ) -> Handle {
        create(entry, context, flags, host, forward)
    }
    18 clReleaseMemObject(memory: Handle) -> Status {
        host::timed(entry, CallKind::Allocation, forward)
    }
    126 clSVMAlloc(context: Handle, flags: u64, size: usize, alignment: u32) -> usize {
        allocate(entry, context, Handle::NULL, size, MemoryKind::Managed, forward)
    }
    152 clHostMemAllocINTEL(
        context: Handle, properties: usize, size: usize, alignment: u32, status: usize,
    ) -> usize {
        allocate(entry, context, Handle::NULL, size, MemoryKind::Host, forward)
    }
    153 clDeviceMemAllocINTEL(
        context: Handle, device: Handle, properties: usize, size: usize, alignment: u32, status: usize,
    ) -> usize {
        allocate(entry, context, device, size, MemoryKind::Device, forward)
    }
    154 clSharedMemAllocINTEL(
        context: Handle, device: Handle, properties: usize, size: usize, alignment: u32, status: usize,
    ) -> usize {
        allocate(entry, context, device, size, MemoryKind::Managed, forward)
    }
    127 clSVMFree(context: Handle, address: usize) -> () {
        free(entry, &[address], forward)
    }
    128 clEnqueueSVMFree(
        queue: Handle, count: u32, addresses: *const usize, callback: usize, data: usize,
        waits: u32, wait_list: usize, event: usize,
    ) -> Status {
        // The program's callback, if it gives one, frees them itself.
        let ours = callback == 0 && !addresses.is_null();
        // SAFETY: the array has `count` pointers.
        let addresses = ours.then(|| unsafe { std::slice::from_raw_parts(addresses, count as usize) });
        free(entry, addresses.unwrap_or_default(), forward)
    }
    155 clMemFreeINTEL(context: Handle, address: usize) -> Status {
        free(entry, &[address], forward)
    }
    156 clMemBlockingFreeINTEL(context: Handle, address: usize) -> Status {
        free(entry, &[address], forward)
    }
}

fn create(
    entry: Entry,
    context: Handle,
    flags: u64,
    host: usize,
    forward: impl FnOnce() -> Handle,
) -> Handle {
    let next = entry.next;
    host::timed_then(entry, CallKind::Allocation, forward, |object, span| {
        if !object.succeeded() {
            return;
        }
        let bytes = next.get(object, MEM_SIZE);
        bytes.inspect(|&bytes| crate::footprint::SIZES.put(object.address(), bytes));
        // An image over a buffer has no memory of its own.
        if next.get(object, MEM_ASSOCIATED_MEMOBJECT).is_some_and(Handle::succeeded) {
            return;
        }
        if verify::is_on() {
            verified::created(next, context, object, host);
        }
        let on_host = flags & (MEM_USE_HOST_PTR | MEM_ALLOC_HOST_PTR) != 0;
        let kind = if on_host { MemoryKind::Host } else { MemoryKind::Device };
        let device = Device::of_context(next, context).map(|device| device.id);
        let copies = flags & MEM_COPY_HOST_PTR != 0;
        if !scope::is_allocating() {
            // The time of a call that also copies goes to the copy.
            let span = if copies { Span { end_ns: span.start_ns, ..span } } else { span };
            let bytes = bytes.map(|bytes| bytes as u64);
            recorder::emit(Memory { device, bytes, ..memory(object.address(), kind, span) });
            next.on_release(object, destroyed, kind as usize);
        }
        if copies {
            let direction =
                if on_host { TransferKind::HostToHost } else { TransferKind::HostToDevice };
            let copy = transfer::between(direction, host, object.address(), bytes);
            let (Span { start_ns, end_ns }, thread) = (span, recorder::thread());
            let copy = Transfer { start_ns, end_ns, thread, device, ..copy };
            // An image's size may include padding that the program's array lacks.
            recorder::emit(transfer::hashed(
                copy,
                next.get(object, MEM_TYPE) == Some(MEM_OBJECT_BUFFER),
            ));
        }
    })
}

/// Commands and kernels hold references too, so only this callback knows the real release.
extern "C" fn destroyed(object: Handle, kind: usize) {
    shielded(|| {
        let now_ns = recorder::now();
        let kind = MemoryKind::from_code(kind as u64).unwrap_or_default();
        let at_once = Span { start_ns: now_ns, end_ns: now_ns };
        recorder::emit(Memory { release: true, ..memory(object.address(), kind, at_once) });
    });
}

fn allocate(
    entry: Entry,
    context: Handle,
    device: Handle,
    bytes: usize,
    kind: MemoryKind,
    forward: impl FnOnce() -> usize,
) -> usize {
    host::timed_then(entry, CallKind::Allocation, forward, |address, span| {
        if !address.succeeded() {
            return;
        }
        pointers::allocated(address, bytes, kind);
        let named = device.succeeded().then(|| Device::look_up(entry.next, device));
        let device =
            named.or_else(|| Device::of_context(entry.next, context)).map(|device| device.id);
        if !scope::is_allocating() {
            recorder::emit(Memory {
                device,
                bytes: Some(bytes as u64),
                ..memory(address, kind, span)
            });
        }
    })
}

fn free<R: Copy>(entry: Entry, addresses: &[usize], forward: impl FnOnce() -> R) -> R {
    // Before the call, as another thread may be given the same address as soon as it is free.
    let forget = |&address| Some((address, pointers::freed(address)?));
    let freed = shielded(|| addresses.iter().filter_map(forget).collect::<Vec<_>>());
    host::timed_then(entry, CallKind::Allocation, forward, |_, span| {
        for (address, kind) in freed.into_iter().flatten().filter(|_| !scope::is_allocating()) {
            recorder::emit(Memory { release: true, ..memory(address, kind, span) });
        }
    })
}

fn memory(address: usize, kind: MemoryKind, span: Span) -> Memory {
    Memory {
        start_ns: span.start_ns,
        end_ns: span.end_ns,
        thread: recorder::thread(),
        address: Some(address as u64),
        kind: Some(kind),
        ..Memory::default()
    }
}
