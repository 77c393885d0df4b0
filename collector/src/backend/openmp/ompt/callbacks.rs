//! What the runtime calls. Each passes the event to our own logic and to the user's other tool,
//! in an order that keeps that tool's time out of ours.

use std::ffi::{c_char, c_int};

use super::abi::{self, BEGIN, Data, END, Lookup, SetCallback, event};
use super::data::{self, Operation};
use super::other_tool::{self as other, callback};
use super::{device_trace, devices, parallel, target};
use crate::backend::openmp::{construct, fallback};
use crate::c_text::c_bytes;
use crate::guard::shielded;
use crate::verify;

/// # Safety
/// `set_callback` is the runtime's.
pub unsafe fn register(set_callback: SetCallback) {
    let set = |event: usize, callback: usize| {
        // SAFETY: each callback below has its event's type.
        let answer = unsafe { set_callback(event as c_int, callback) };
        other::note_ours(event, answer);
        answer >= abi::SET_SOMETIMES
    };
    set(event::THREAD_BEGIN, thread_begin as abi::ThreadBegin as usize);
    set(event::PARALLEL_BEGIN, parallel_begin as abi::ParallelBegin as usize);
    set(event::PARALLEL_END, parallel_end as abi::ParallelEnd as usize);
    set(event::IMPLICIT_TASK, implicit_task as abi::ImplicitTask as usize);
    set(event::DEVICE_INITIALIZE, device_initialize as abi::DeviceInitialize as usize);
    set(event::DEVICE_FINALIZE, device_finalize as abi::DeviceFinalize as usize);
    set(event::DEVICE_LOAD, device_load as abi::DeviceLoad as usize);
    let (target, submit): (abi::TargetEmi, abi::SubmitEmi) = match other::is_present() {
        true => (target_emi::<true>, submit_emi::<true>),
        false => (target_emi::<false>, submit_emi::<false>),
    };
    if set(event::TARGET_EMI, target as usize) {
        set(event::DATA_OP_EMI, data_op_emi as abi::DataOpEmi as usize);
        set(event::SUBMIT_EMI, submit as usize);
    } else {
        set(event::TARGET, target_5_0 as abi::Target as usize);
        set(event::DATA_OP, data_op_5_0 as abi::DataOp as usize);
        set(event::SUBMIT, submit_5_0 as abi::Submit as usize);
    }
}

/// Calls the other tool's callback for an event, if it has one.
macro_rules! forward {
    ($event:ident as $type:ident: $($argument:expr),*) => {
        // SAFETY: that is the event's type, and these are the runtime's arguments for it.
        unsafe { callback::<abi::$type>(event::$event).map(|callback| callback($($argument),*)) }.is_some()
    };
}

/// Where the program called the runtime from, were our wrapper not in between.
fn caller(return_address: usize) -> usize {
    construct::with_current(|construct| construct.return_address).unwrap_or(return_address)
}

unsafe extern "C" fn thread_begin(kind: c_int, thread: Data) {
    if kind == abi::THREAD_WORKER {
        parallel::mark_worker();
    }
    let _ = forward!(THREAD_BEGIN as ThreadBegin: kind, thread);
}

unsafe extern "C" fn parallel_begin(
    task: Data,
    frame: usize,
    region: Data,
    threads: u32,
    flags: c_int,
    code: usize,
) {
    let _ = forward!(PARALLEL_BEGIN as ParallelBegin: task, frame, region, threads, flags, code);
    shielded(|| {
        verify::is_on().then(fallback::region_begins);
        parallel::begin(code)
    });
}

unsafe extern "C" fn parallel_end(region: Data, task: Data, flags: c_int, code: usize) {
    shielded(|| {
        parallel::end();
        verify::is_on().then(fallback::region_ends)
    });
    let _ = forward!(PARALLEL_END as ParallelEnd: region, task, flags, code);
}

unsafe extern "C" fn implicit_task(
    endpoint: c_int,
    region: Data,
    task: Data,
    size: u32,
    index: u32,
    flags: c_int,
) {
    if endpoint == BEGIN && index == 0 {
        parallel::granted(flags & abi::TASK_INITIAL != 0, size);
    }
    let _ = forward!(IMPLICIT_TASK as ImplicitTask: endpoint, region, task, size, index, flags);
}

unsafe extern "C" fn device_initialize(
    number: c_int,
    kind: *const c_char,
    device: usize,
    lookup: Option<Lookup>,
    notes: usize,
) {
    // SAFETY: the kind is a C string, and the device and its look-up function belong together.
    shielded(|| unsafe {
        devices::describe(number, c_bytes(kind));
        // A device has one trace, and the other tool may want it.
        if let Some(lookup) = lookup.filter(|_| !other::is_present()) {
            device_trace::start(number, device, lookup);
        }
    });
    let _ = forward!(DEVICE_INITIALIZE as DeviceInitialize: number, kind, device, lookup, notes);
}

unsafe extern "C" fn device_finalize(number: c_int) {
    shielded(|| device_trace::stop(number));
    let _ = forward!(DEVICE_FINALIZE as DeviceFinalize: number);
}

unsafe extern "C" fn device_load(
    number: c_int,
    file: usize,
    offset: i64,
    mapped: usize,
    bytes: usize,
    host: usize,
    device: usize,
    id: u64,
) {
    shielded(target::code_loaded);
    let _ =
        forward!(DEVICE_LOAD as DeviceLoad: number, file, offset, mapped, bytes, host, device, id);
}

unsafe extern "C" fn target_emi<const FORWARDS: bool>(
    kind: c_int,
    endpoint: c_int,
    device: c_int,
    task: Data,
    target_task: Data,
    region: Data,
    code: usize,
) {
    if endpoint & BEGIN != 0 {
        target::begin(kind, device, code);
    }
    if endpoint & END != 0 {
        target::end();
    }
    if FORWARDS
        && !forward!(TARGET_EMI as TargetEmi: kind, endpoint, device, task, target_task, region, caller(code))
    {
        let _ = forward!(TARGET as Target: kind, endpoint, device, task, other::id(region, endpoint), caller(code));
    }
}

unsafe extern "C" fn submit_emi<const FORWARDS: bool>(
    endpoint: c_int,
    region: Data,
    operation: *mut u64,
    teams: u32,
) {
    // Out of line, so that the start of a launch saves no registers for its end.
    #[inline(never)]
    fn end(operation: *mut u64) {
        // SAFETY: the runtime passed its slot for the operation's id.
        target::submitted(unsafe { operation.as_ref() });
    }

    if endpoint == END {
        end(operation);
    }
    if FORWARDS
        && !forward!(SUBMIT_EMI as SubmitEmi: endpoint, region, operation, teams)
        && endpoint & BEGIN != 0
    {
        let _ =
            forward!(SUBMIT as Submit: other::id(region, END), other::id(operation, BEGIN), teams);
    }
    if endpoint & BEGIN != 0 {
        // SAFETY: as above.
        target::submit(teams, unsafe { operation.as_mut() });
    }
}

unsafe extern "C" fn data_op_emi(
    endpoint: c_int,
    target_task: Data,
    region: Data,
    id: *mut u64,
    kind: c_int,
    source: usize,
    source_device: c_int,
    destination: usize,
    destination_device: c_int,
    bytes: usize,
    code: usize,
) {
    let operation =
        Operation { kind, source, source_device, destination, destination_device, bytes, code };
    if endpoint == END {
        // SAFETY: the runtime passed its slot for the operation's id.
        shielded(|| data::end(&operation, unsafe { id.as_ref() }.copied()));
    }
    if other::is_present()
        && !forward!(DATA_OP_EMI as DataOpEmi: endpoint, target_task, region, id, kind, source, source_device, destination, destination_device, bytes, caller(code))
        && endpoint & BEGIN != 0
    {
        let _ = forward!(DATA_OP as DataOp: other::id(region, END), other::id(id, BEGIN), kind, source, source_device, destination, destination_device, bytes, caller(code));
    }
    shielded(|| match endpoint {
        BEGIN => {
            // SAFETY: as above.
            device_trace::number(unsafe { id.as_mut() });
            data::begin(&operation);
        }
        END => {}
        _ => data::instant(&operation),
    });
}

// OpenMP 5.0 has no end for a launch or a transfer.

unsafe extern "C" fn target_5_0(
    kind: c_int,
    endpoint: c_int,
    device: c_int,
    task: Data,
    id: u64,
    code: usize,
) {
    if endpoint == BEGIN {
        target::begin(kind, device, code)
    } else {
        target::end()
    }
    let _ = forward!(TARGET as Target: kind, endpoint, device, task, id, caller(code));
}

unsafe extern "C" fn submit_5_0(region: u64, operation: u64, teams: u32) {
    let _ = forward!(SUBMIT as Submit: region, operation, teams);
    target::submit(teams, None);
}

unsafe extern "C" fn data_op_5_0(
    region: u64,
    id: u64,
    kind: c_int,
    source: usize,
    source_device: c_int,
    destination: usize,
    destination_device: c_int,
    bytes: usize,
    code: usize,
) {
    shielded(|| {
        data::instant(&Operation {
            kind,
            source,
            source_device,
            destination,
            destination_device,
            bytes,
            code,
        })
    });
    let _ = forward!(DATA_OP as DataOp: region, id, kind, source, source_device, destination, destination_device, bytes, caller(code));
}
