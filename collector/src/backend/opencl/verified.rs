//! The buffers of OpenCL's kernels, under `verify`.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpucollect_digest::chunk::Float;
use gpucollect_digest::log::{Buffer, Ending, Moment};
use gpucollect_format::event::Transfer;
use gpucollect_format::vocabulary::TransferKind;

use super::api::*;
use super::dispatch::Dispatch;
use super::kernel;
use crate::c_text::c_bytes;
use crate::guard::shielded;
use crate::verify::{self, Memory, Step};

/// While the program has not set one, waiting for its queue might never end.
static USER_EVENTS: AtomicIsize = AtomicIsize::new(0);

struct Objects {
    /// Each with its size, and where on the host it was last filled from.
    buffers: BTreeMap<usize, (usize, Option<usize>)>,
    /// By kernel and index: what was last passed that has the size of a handle.
    arguments: BTreeMap<(usize, u32), Handle>,
}

fn objects() -> MutexGuard<'static, Objects> {
    static OBJECTS: Mutex<Objects> =
        Mutex::new(Objects { buffers: BTreeMap::new(), arguments: BTreeMap::new() });
    OBJECTS.lock().unwrap_or_else(PoisonError::into_inner)
}

hooks! { |entry, forward|
    82 clCreateSubBuffer(buffer: Handle, flags: u64, kind: u32, region: usize, status: usize) -> Handle {
        let part = forward();
        if verify::is_on() && part.succeeded() {
            shielded(|| remember(entry.next, part, None));
        }
        part
    }
    84 clCreateUserEvent(context: Handle, status: usize) -> Handle {
        let event = forward();
        USER_EVENTS.fetch_add(event.succeeded().into(), Relaxed);
        event
    }
    85 clSetUserEventStatus(event: Handle, execution: i32) -> Status {
        let status = forward();
        USER_EVENTS.fetch_sub(status.succeeded().into(), Relaxed);
        status
    }
}

/// Runs `build` with options that keep the names and types of arguments.
///
/// # Safety
/// `options` is null or a C string.
pub unsafe fn with_argument_info<R>(
    options: *const c_char,
    build: impl FnOnce(*const c_char) -> R,
) -> R {
    let longer = || {
        // SAFETY: the caller's promise.
        let given = unsafe { c_bytes(options) }.unwrap_or_default();
        CString::new([given, b" -cl-kernel-arg-info"].concat())
    };
    let longer = verify::is_on().then(longer).and_then(Result::ok);
    build(longer.as_deref().map_or(options, CStr::as_ptr))
}

fn remember(next: &Dispatch, buffer: Handle, host: Option<usize>) -> Option<usize> {
    extern "C" fn forget(buffer: Handle, _: usize) {
        shielded(|| objects().buffers.remove(&buffer.address()));
    }
    let bytes = next.get(buffer, MEM_SIZE)?;
    objects().buffers.insert(buffer.address(), (bytes, host));
    next.on_release(buffer, forget, 0);
    Some(bytes)
}

#[cold]
pub fn created(next: &Dispatch, context: Handle, object: Handle, host: usize) {
    if next.get(object, MEM_TYPE) != Some(MEM_OBJECT_BUFFER) {
        return verify::skip("OpenCL images");
    }
    if let Some(bytes) = remember(next, object, (host != 0).then_some(host)).filter(|_| host == 0) {
        next.fill(context, object, bytes, verify::fill());
    }
}

#[cold]
pub fn set_argument(kernel: Handle, index: u32, value: Handle) {
    objects().arguments.insert((kernel.address(), index), value);
}

/// A clone has the arguments of its `original`.
#[cold]
pub fn created_kernel(kernel: Handle, original: Handle) {
    let arguments = &mut objects().arguments;
    arguments.retain(|key, _| key.0 != kernel.address());
    let inherited = arguments.iter().filter(|(key, _)| key.0 == original.address());
    let inherited: Vec<_> =
        inherited.map(|(key, &value)| ((kernel.address(), key.1), value)).collect();
    arguments.extend(inherited);
}

fn can_wait() -> bool {
    let can_wait = USER_EVENTS.load(Relaxed) <= 0;
    if !can_wait {
        verify::skip("commands that were enqueued while a user event was not set");
    }
    can_wait
}

/// For a transfer that has been enqueued.
#[cold]
pub fn transferred(next: &Dispatch, queue: Handle, transfer: &Transfer) {
    let (Some(from), Some(to), Some(bytes)) =
        (transfer.source_address, transfer.destination_address, transfer.bytes)
    else {
        return;
    };
    let [from, to, bytes] = [from, to, bytes].map(|number| number as usize);
    match transfer.kind {
        Some(TransferKind::DeviceToHost) if can_wait() && next.finish(queue) => {
            verify::copies::arrived(to, bytes, None, true)
        }
        Some(TransferKind::HostToDevice) => {
            if let Some(buffer) = objects().buffers.get_mut(&to).filter(|buffer| buffer.0 == bytes)
            {
                buffer.1 = Some(from);
            }
        }
        _ => {}
    }
}

/// Runs `launch`, which waits for `events`: a count and an array.
#[cold]
pub fn kernel(
    next: &Dispatch,
    (queue, kernel): (Handle, Handle),
    events: (u32, usize),
    launch: impl FnOnce() -> Status,
) -> Status {
    let take = |step: &Step, buffers: &[(Handle, Option<usize>)], moment| {
        for (place, &(buffer, host)) in buffers.iter().enumerate() {
            let read = |offset, into: &mut [u8]| next.read(queue, buffer, offset, into);
            step.take(place, moment, Memory::Device(&read));
            if let (Moment::Before, Some(host)) = (moment, host) {
                step.take(place, Moment::OnHost, Memory::Host(host));
            }
        }
    };
    let begun = shielded(|| {
        let all = Some(buffers_of(next, kernel)).filter(|all| !all.is_empty())?;
        let is_ready = can_wait() && next.wait_for(events) && next.finish(queue);
        let (handles, buffers): (Vec<_>, _) = all.into_iter().filter(|_| is_ready).unzip();
        let step = Step::begin(Some(kernel::site(next, kernel)), buffers)?;
        take(&step, &handles, Moment::Before);
        Some((step, handles))
    });
    let status = launch();
    if let Some((step, handles)) = begun.flatten() {
        shielded(|| {
            if !handles.is_empty() && next.finish(queue) {
                take(&step, &handles, Moment::After);
            }
            step.end(Ending { on_device: true, is_late: false });
        });
    }
    status
}

fn buffers_of(next: &Dispatch, kernel: Handle) -> Vec<((Handle, Option<usize>), Buffer)> {
    let mut found = Vec::<(u32, Handle, (usize, Option<usize>))>::new();
    let objects = objects();
    for (&(_, index), &handle) in
        objects.arguments.range((kernel.address(), 0)..=(kernel.address(), u32::MAX))
    {
        let known = objects
            .buffers
            .get(&handle.address())
            .filter(|_| found.iter().all(|it| it.1 != handle));
        found.extend(known.map(|&buffer| (index, handle, buffer)));
    }
    drop(objects);
    let describe = |(index, handle, (bytes, host)): (u32, Handle, (usize, _))| {
        let buffer = Buffer {
            array: verify::array_at(handle.address(), bytes as u64),
            bytes: bytes as u64,
            argument: Some(index),
            name: next.argument_info(kernel, index, KERNEL_ARG_NAME),
            float: next
                .argument_info(kernel, index, KERNEL_ARG_TYPE_NAME)
                .and_then(|it| float_of(&it)),
            ..Buffer::default()
        };
        ((handle, host), buffer)
    };
    found.into_iter().map(describe).collect()
}

/// `None` for a name of the program's own, and for bytes, which may be anything.
fn float_of(pointer: &str) -> Option<Option<Float>> {
    match pointer.trim_end_matches(|letter: char| !letter.is_alphabetic()) {
        "double" => Some(Some(Float::Double)),
        "float" => Some(Some(Float::Single)),
        "short" | "ushort" | "int" | "uint" | "long" | "ulong" => Some(None),
        _ => None,
    }
}
