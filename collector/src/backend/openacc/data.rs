//! Data constructs, copies, mappings and waits.

use std::cell::Cell;

use gpucollect_format::definition::{Role, SiteId};
use gpucollect_format::event::{Call, Memory, Transfer};
use gpucollect_format::vocabulary::{CallKind, Model, TransferKind};

use super::abi::{HOST, Info, event};
use super::{compute, places};
use crate::definitions::NamedCall;
use crate::scope::{self, TransferOrigin};
use crate::{content, recorder, verify};

static STARTUP: NamedCall = NamedCall::new(Model::Openacc, "acc device start-up");
static ENTER_DATA: NamedCall = NamedCall::new(Model::Openacc, "acc enter data");
static EXIT_DATA: NamedCall = NamedCall::new(Model::Openacc, "acc exit data");
static UPDATE: NamedCall = NamedCall::new(Model::Openacc, "acc update");
pub static WAIT: NamedCall = NamedCall::new(Model::Openacc, "acc wait");

thread_local! {
    /// The line of the data construct that GCC is about to report.
    static ANNOUNCED: Cell<Option<SiteId>> = const { Cell::new(None) };
    static CONSTRUCT_NS: Cell<u64> = const { Cell::new(0) };
    static COPY_NS: Cell<u64> = const { Cell::new(0) };
    static CALL_NS: Cell<Option<u64>> = const { Cell::new(None) };
}

pub fn announce(site: SiteId) {
    ANNOUNCED.set(Some(site));
}

pub fn begin_construct(info: &Info) {
    // GCC reports no copies, but a device's back end does, and these give them their line.
    if info.is_from_gcc() {
        let site = ANNOUNCED.take().or_else(compute::announced_site);
        scope::enter_transfer(TransferOrigin { site, ..TransferOrigin::default() });
    } else {
        scope::set_allocating(true);
    }
    CONSTRUCT_NS.set(recorder::now());
}

pub fn end_construct(info: &Info, event: i32) {
    if info.is_from_gcc() {
        scope::close_transfer();
    } else {
        scope::set_allocating(false);
    }
    let call = match event {
        event::ENTER_DATA_END => &ENTER_DATA,
        event::EXIT_DATA_END => &EXIT_DATA,
        _ => &UPDATE,
    };
    emit_call(info, CallKind::Transfer, call, CONSTRUCT_NS.get());
}

pub fn copying(info: &Info) {
    let [bytes, host_address, _] = info.values();
    let uploaded = host_address.zip(bytes).filter(|_| info.event() == Some(event::UPLOAD_START));
    // SAFETY: it is the host memory that the runtime is about to copy from.
    let content_hash = uploaded
        .and_then(|(address, bytes)| unsafe { content::hash(address as usize, bytes as usize) });
    scope::enter_transfer(TransferOrigin {
        site: Some(places::site(info, Role::Data, info.name())),
        direction: None,
        host_address,
        content_hash,
    });
    COPY_NS.set(recorder::now());
}

pub fn copied(info: &Info, is_upload: bool) {
    let end_ns = recorder::now();
    let [bytes, host, device] = info.values();
    if let Some((host, bytes)) = host.zip(bytes).filter(|_| !is_upload && verify::is_on()) {
        verify::copies::enqueued(
            queue(info).unwrap_or(u64::MAX) as usize,
            host as usize,
            bytes as usize,
        );
    }
    let Some(origin) = scope::close_transfer() else { return };
    let (kind, source_address, destination_address) = if is_upload {
        (TransferKind::HostToDevice, host, device)
    } else {
        (TransferKind::DeviceToHost, device, host)
    };
    recorder::emit(Transfer {
        start_ns: COPY_NS.get(),
        end_ns,
        kind: Some(kind),
        site: origin.site,
        thread: recorder::thread(),
        device: places::device(info),
        queue: queue(info),
        bytes,
        source_address,
        destination_address,
        content_hash: origin.content_hash,
        enqueue_only: true,
        ..Transfer::default()
    });
}

/// A variable got or lost its place on the device. The event has no duration.
pub fn mapped(info: &Info, release: bool) {
    let [bytes, host_address, address] = info.values();
    recorder::emit(Memory {
        start_ns: recorder::now(),
        untimed: true,
        release,
        site: Some(places::site(info, Role::Data, info.name())),
        thread: recorder::thread(),
        device: places::device(info),
        bytes,
        address,
        host_address,
        ..Memory::default()
    });
}

pub fn begin_call() {
    CALL_NS.set(Some(recorder::now()));
}

pub fn end_startup(info: &Info) {
    if let Some(start_ns) = CALL_NS.take() {
        emit_call(info, CallKind::Startup, &STARTUP, start_ns);
    }
}

pub fn end_wait(info: &Info) {
    if verify::is_on() {
        verify::copies::waited_for(Some(queue(info).unwrap_or(u64::MAX) as usize));
    }
    CALL_NS
        .take()
        .into_iter()
        .for_each(|start_ns| emit_call(info, CallKind::Wait, &WAIT, start_ns));
}

fn emit_call(info: &Info, kind: CallKind, call: &NamedCall, start_ns: u64) {
    // On the host a data construct moves nothing.
    let kind = if kind == CallKind::Transfer && info.device_type() == Some(HOST) {
        CallKind::Other
    } else {
        kind
    };
    let (kind, site, thread) = (Some(kind), Some(call.site()), recorder::thread());
    recorder::emit(Call {
        start_ns,
        end_ns: recorder::now(),
        kind,
        site,
        thread,
        queue: queue(info),
        ..Call::default()
    });
}

fn queue(info: &Info) -> Option<u64> {
    info.queue()?.try_into().ok()
}
