//! Driver calls, on the program's own threads: their time, their allocations, and what only the
//! enqueueing thread knows about the work that they start.

use std::ffi::c_void;

use gpucollect_format::definition::{Role, SiteId};
use gpucollect_format::event::{Call, Memory};
use gpucollect_format::vocabulary::{CallKind, MemoryKind, Model};

use super::abi::*;
use super::attachment::Attachment;
use super::functions::{CopyShape, Purpose, TracedFunction, plain_name};
use super::library::Cupti;
use super::{devices, missing_records, state, virtual_memory};
use crate::backend::correlation::CorrelationMap;
use crate::backend::sycl;
use crate::guard::shielded;
use crate::scope::{self, Origin};
use crate::verify::{self, copies};
use crate::{c_text, callers, content, definitions, recorder};

/// By correlation id.
pub static LAUNCHES: CorrelationMap<Origin> = CorrelationMap::new();
pub static COPIES: CorrelationMap<CopyDetails> = CorrelationMap::new();

/// What a copy's record lacks.
#[derive(Clone, Copy, Default)]
pub struct CopyDetails {
    pub site: Option<SiteId>,
    pub source_address: Option<u64>,
    pub destination_address: Option<u64>,
    pub content_hash: Option<u64>,
}

/// # Safety
/// Only CUPTI calls this.
pub unsafe extern "C" fn on_callback(_: *mut c_void, domain: u32, id: u32, data: *const c_void) {
    shielded(|| match (domain, state::attachment()) {
        (CUPTI_CB_DOMAIN_DRIVER_API, Some(attachment)) => {
            // SAFETY: this is the data of the domain.
            let data: &CallbackData = unsafe { &*data.cast() };
            let function = attachment.traced.get(id as usize).and_then(Option::as_ref);
            if !state::is_tracing() {
                pass(attachment, function, data);
            } else if let Some(function) = function {
                // SAFETY: the data belongs to that function.
                unsafe { function.observe(attachment, data) };
            }
        }
        (CUPTI_CB_DOMAIN_STATE, _) if id == CUPTI_CBID_STATE_FATAL_ERROR => state::on_fatal_error(),
        _ => {}
    });
}

/// A directive is left unclaimed here, and so keeps its own host-timed row.
#[cold]
fn pass(attachment: &Attachment, function: Option<&TracedFunction>, data: &CallbackData) {
    let is_work =
        function.is_some_and(|it| matches!(it.purpose, Purpose::Launch | Purpose::Copy(_)));
    if data.callback_site != CUPTI_API_ENTER {
        attachment.subscription.finalize_if_asked();
    } else if is_work && state::is_exiting() {
        missing_records::count_after_the_end();
    }
}

impl TracedFunction {
    /// # Safety
    /// `data` is CUPTI's for a call of this function, as for the methods below.
    #[inline(always)]
    unsafe fn observe(&self, attachment: &Attachment, data: &CallbackData) {
        let correlation = data.correlation_id.wrapping_add(attachment.first_correlation).into();
        if data.callback_site == CUPTI_API_ENTER {
            // SAFETY: the caller's promise; CUPTI keeps the 64 bits for us until the exit.
            unsafe {
                self.enter(attachment, data, correlation);
                data.correlation_data.write(recorder::now());
            }
        } else {
            // SAFETY: the caller's promise.
            unsafe { self.exit(attachment, data, correlation) };
        }
    }

    /// Details are stored before the work starts, as its record can arrive before the call returns.
    #[inline(always)]
    unsafe fn enter(&self, attachment: &Attachment, data: &CallbackData, correlation: u64) {
        attachment.prepare_for(self.purpose);
        match self.purpose {
            Purpose::Launch => {
                match scope::claim_launch() {
                    Some(origin) => LAUNCHES.put(correlation, origin),
                    None => callers::note_launch(data.symbol_name.addr(), correlation),
                }
                if attachment.has_sycl {
                    // A SYCL kernel's source line can be had only on this thread.
                    // SAFETY: in a launch, this is null or the kernel's name.
                    unsafe { c_text::c_bytes(data.symbol_name) }.and_then(sycl::kernel_site);
                }
            }
            // SAFETY: the caller's promise.
            Purpose::Copy(shape) => COPIES.put(correlation, unsafe { copy_details(shape, data) }),
            Purpose::BeginCapture => missing_records::note_capture(),
            _ => {}
        }
    }

    /// Only for a call that has succeeded. A directive or label around it compares its own copies.
    #[cold]
    unsafe fn verify(&self, data: &CallbackData) {
        // SAFETY: the caller's promise. Each of these parameters is a word.
        let word = |index: usize| unsafe { *data.function_params.cast::<usize>().add(index) };
        match (self.purpose, plain_name(&self.name)) {
            (Purpose::Copy(CopyShape::ToHostAndWait), _) => {
                copies::arrived(word(0), word(2), None, true)
            }
            (Purpose::Copy(CopyShape::ToHost), _) => copies::enqueued(word(3), word(0), word(2)),
            (_, "cuMemcpy" | "cuMemcpyAsync") => verify::skip("CUDA copies that name no direction"),
            (_, "cuStreamSynchronize") => copies::waited_for(Some(word(0))),
            (_, "cuCtxSynchronize") => copies::waited_for(None),
            (Purpose::Other(CallKind::Wait), _) => copies::lose_track(),
            _ => {}
        }
    }

    #[inline(always)]
    unsafe fn exit(&self, attachment: &Attachment, data: &CallbackData, correlation: u64) {
        let end_ns = recorder::now();
        // SAFETY: both are valid at a call's exit.
        let (start_ns, result) =
            unsafe { (*data.correlation_data, data.function_return_value.as_ref()) };
        let call = Call {
            // The call may have been under way when we attached.
            start_ns: start_ns.max(attachment.since_ns).min(end_ns),
            end_ns,
            kind: Some(self.purpose.call_kind()),
            site: Some(*self.site.get_or_init(|| {
                definitions::named(Role::Call, Some(Model::Cuda), self.name.as_bytes())
            })),
            thread: recorder::thread(),
            correlation: Some(correlation),
            ..Call::default()
        };
        recorder::emit(call);
        if result != Some(&CUDA_SUCCESS) {
            return;
        }
        // SAFETY: the caller's promise, and the call has succeeded.
        unsafe {
            if verify::is_on() && !scope::is_any_open() {
                self.verify(data);
            }
            match self.purpose {
                Purpose::Launch => missing_records::count_launch(),
                Purpose::Copy(CopyShape::ToHostAndWait) => hash_download(data, correlation),
                Purpose::Virtual(step) => virtual_memory::record(step, data.function_params, &call),
                _ => record_memory(self.purpose, &attachment.subscription.cupti, data, &call),
            }
        }
    }
}

/// # Safety
/// `data` is CUPTI's for a copy of this shape.
unsafe fn copy_details(shape: CopyShape, data: &CallbackData) -> CopyDetails {
    let site = scope::claim_transfer().and_then(|origin| origin.site).or_else(sycl::transfer_site);
    if shape == CopyShape::Other {
        return CopyDetails { site, ..CopyDetails::default() };
    }
    // SAFETY: the caller's promise.
    let copy = unsafe { &*data.function_params.cast::<CopyParams>() };
    CopyDetails {
        site,
        source_address: Some(copy.source),
        destination_address: Some(copy.destination),
        content_hash: (shape == CopyShape::FromHost)
            // SAFETY: the program keeps the source until the copy has ended.
            .then(|| unsafe { content::hash(copy.source as usize, copy.bytes) })
            .flatten(),
    }
}

/// # Safety
/// `data` is CUPTI's for a copy to the host that has finished.
unsafe fn hash_download(data: &CallbackData, correlation: u64) {
    // SAFETY: the caller's promise.
    let content_hash = unsafe {
        let copy = &*data.function_params.cast::<CopyParams>();
        content::hash(copy.destination as usize, copy.bytes)
    };
    if let Some(facts) = content_hash.and_then(|_| COPIES.take(correlation)) {
        COPIES.put(correlation, CopyDetails { content_hash, ..facts });
    }
}

/// # Safety
/// `data` is CUPTI's for a call with this purpose that has succeeded.
unsafe fn record_memory(purpose: Purpose, cupti: &Cupti, data: &CallbackData, call: &Call) {
    let parameters = data.function_params;
    // SAFETY: the purpose says which parameters these are, and the results have been written.
    let (kind, address, bytes) = unsafe {
        match purpose {
            Purpose::Allocate(kind) => {
                let given = &*parameters.cast::<AllocationParams>();
                (kind, given.address.as_ref().copied(), Some(given.bytes))
            }
            Purpose::AllocatePitched => {
                let given = &*parameters.cast::<PitchedAllocationParams>();
                let bytes = given.pitch.as_ref().map(|pitch| pitch * given.height);
                (MemoryKind::Device, given.address.as_ref().copied(), bytes)
            }
            Purpose::Release(kind) => (kind, Some(*parameters.cast::<u64>()), None),
            _ => return,
        }
    };
    // Programs free a null pointer just to start the runtime. A directive records its own.
    if address.is_none_or(|address| address == 0) || scope::is_allocating() {
        return;
    }
    recorder::emit(Memory {
        start_ns: call.start_ns,
        end_ns: call.end_ns,
        release: matches!(purpose, Purpose::Release(_)),
        thread: call.thread,
        // SAFETY: the context is the callback's.
        device: unsafe { cupti.device_of(data.context) }.and_then(devices::id),
        bytes,
        address,
        kind: Some(kind),
        correlation: call.correlation,
        ..Memory::default()
    });
}
