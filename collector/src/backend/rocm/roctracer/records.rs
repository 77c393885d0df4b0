//! Turns ROCtracer's records into launches and transfers.

use std::ffi::c_char;

use gpucollect_format::event::{Launch, Transfer};
use gpucollect_format::vocabulary::TransferKind;
use xxhash_rust::xxh3::xxh3_64;

use super::TRACER;
use super::api::*;
use super::requests::{COPIES, LAUNCHES};
use crate::backend::rocm::device_clock;
use crate::backend::rocm::gpus::{Gpu, unless_zero};
use crate::backend::rocm::kernels::{self, Name};
use crate::c_text::c_bytes;
use crate::table::Table;
use crate::{guard, recorder};

pub unsafe extern "C" fn delivered(begin: *const Record, end: *const Record, _: usize) {
    guard::shielded(|| {
        let gpus = &TRACER.get()?.gpus;
        let clock = device_clock();
        // SAFETY: records of one size lie from `begin` to `end`.
        let records = unsafe { std::slice::from_raw_parts(begin, end.offset_from_unsigned(begin)) };
        for record in records.iter().filter(|record| record.domain == DOMAIN_HIP_WORK) {
            let (gpu, span) = (gpus.get(record.node as u64), clock.span(record.start, record.end));
            match record.operation {
                // SAFETY: a dispatch has a name that is null or lasts until we return.
                OPERATION_DISPATCH => launch(
                    record,
                    unsafe { name(record.bytes_or_name as *const c_char) },
                    gpu,
                    span,
                ),
                OPERATION_COPY => transfer(record, gpu, span),
                _ => {}
            }
        }
        Some(())
    });
}

#[inline(always)]
unsafe fn name(text: *const c_char) -> Name {
    static NAMES: Table<u64, Name> = Table::new();
    // SAFETY: the caller's promise.
    let text = unsafe { c_bytes(text) }.filter(|text| !text.is_empty());
    text.map_or_else(kernels::unnamed, |text| {
        *NAMES.get_or_insert_with(xxh3_64(text), || kernels::define(text))
    })
}

#[inline(always)]
fn launch(
    record: &Record,
    name: Name,
    gpu: Option<&Gpu>,
    (start_ns, end_ns, untimed): (u64, u64, bool),
) {
    let call = LAUNCHES.get(record.correlation).filter(|_| !name.helper).unwrap_or_default();
    let launch = Launch {
        start_ns,
        end_ns,
        untimed,
        site: Some(name.site),
        thread: unless_zero(call.thread),
        device: gpu.map(|gpu| gpu.id),
        device_timed: true,
        queue: Some(record.queue),
        correlation: unless_zero(record.correlation),
        grid: unless_zero(call.grid),
        block: unless_zero(call.block),
        registers: call.resources.map(|resources| resources.registers),
        shared_bytes: call.resources.map(|resources| resources.shared_bytes),
        private_bytes: call.resources.map(|resources| resources.private_bytes),
        simd_width: gpu.and_then(|gpu| gpu.wavefront),
        in_graph: call.in_graph,
        ..Launch::default()
    };
    match call.under_origin {
        true => recorder::emit(name.under_origin(launch, record.correlation)),
        false => recorder::emit(launch),
    }
}

fn transfer(record: &Record, gpu: Option<&Gpu>, (start_ns, end_ns, untimed): (u64, u64, bool)) {
    let kind = match record.kind {
        kind if KINDS_TO_DEVICE.contains(&kind) => TransferKind::HostToDevice,
        kind if KINDS_TO_HOST.contains(&kind) => TransferKind::DeviceToHost,
        kind if KINDS_WITHIN_DEVICE.contains(&kind) => TransferKind::DeviceToDevice,
        KIND_FILL => TransferKind::Fill,
        _ => TransferKind::Unknown,
    };
    let seen = Transfer {
        start_ns,
        end_ns,
        untimed,
        kind: Some(kind),
        device: gpu.map(|gpu| gpu.id),
        // The runtime sets the size only for the kinds above.
        bytes: (kind != TransferKind::Unknown).then_some(record.bytes_or_name as u64),
        device_timed: true,
        queue: Some(record.queue),
        correlation: unless_zero(record.correlation),
        ..Transfer::default()
    };
    recorder::emit(COPIES.get(record.correlation).map_or(seen, |call| call.complete(seen)));
}
