//! Calls that only take the host's time: start-up, builds and flushes.

use std::ffi::c_char;

use gpucollect_format::vocabulary::CallKind;

use super::api::{Handle, Status};
use super::device_clock::Span;
use super::hooks::Entry;
use super::verified;
use crate::guard::shielded;
use crate::{recorder, scope};

hooks! { |entry, forward|
    4 clCreateContext(
        properties: usize, count: u32, devices: usize, notify: usize, data: usize, status: usize,
    ) -> Handle {
        timed(entry, CallKind::Startup, forward)
    }
    5 clCreateContextFromType(
        properties: usize, device_type: u64, notify: usize, data: usize, status: usize,
    ) -> Handle {
        timed(entry, CallKind::Startup, forward)
    }
    27 clCreateProgramWithBinary(
        context: Handle, count: u32, devices: usize, lengths: usize, binaries: usize,
        statuses: usize, status: usize,
    ) -> Handle {
        timed(entry, CallKind::Compile, forward)
    }
    138 clCreateProgramWithIL(context: Handle, code: usize, length: usize, status: usize) -> Handle {
        timed(entry, CallKind::Compile, forward)
    }
    30 clBuildProgram[options](
        program: Handle, count: u32, devices: usize, options: *const c_char, notify: usize, data: usize,
    ) -> Status {
        // SAFETY: the options are null or a C string.
        timed(entry, CallKind::Compile, || unsafe { verified::with_argument_info(options, forward) })
    }
    98 clCompileProgram(
        program: Handle, count: u32, devices: usize, options: usize, header_count: u32,
        headers: usize, header_names: usize, notify: usize, data: usize,
    ) -> Status {
        timed(entry, CallKind::Compile, forward)
    }
    99 clLinkProgram(
        context: Handle, count: u32, devices: usize, options: usize, program_count: u32,
        programs: usize, notify: usize, data: usize, status: usize,
    ) -> Handle {
        timed(entry, CallKind::Compile, forward)
    }
    46 clFlush(queue: Handle) -> Status {
        timed(entry, CallKind::Launch, forward)
    }
    149 clEnqueueCommandBufferKHR(
        count: u32, queues: usize, buffer: Handle, waits: u32, wait_list: usize, event: usize,
    ) -> Status {
        shielded(|| warn_once!("the commands inside OpenCL command buffers are not recorded"));
        timed(entry, CallKind::Launch, forward)
    }
}

pub fn timed<R: Copy>(entry: Entry, kind: CallKind, forward: impl FnOnce() -> R) -> R {
    timed_then(entry, kind, forward, |_, _| {})
}

/// Records the call, and gives its result and span to `then`.
pub fn timed_then<R: Copy>(
    entry: Entry,
    kind: CallKind,
    forward: impl FnOnce() -> R,
    then: impl FnOnce(R, Span),
) -> R {
    let start_ns = shielded(recorder::now);
    let result = forward();
    shielded(|| {
        let span = Span { start_ns: start_ns?, end_ns: recorder::now() };
        scope::emit_call(kind, entry.call, span.start_ns, span.end_ns);
        then(result, span);
        Some(())
    });
    result
}
