//! Copies and allocations, set aside to be audited in order of time.

use std::io::Result;

use super::audit::{Audit, Auditor};
use super::operation::{Operation, Verb};
use super::rows::RowId;
use super::sorter::Sorter;
use crate::trace::{Memory, Time, Transfer, TransferKind};

#[derive(Default)]
pub struct Ledger(Sorter<7>);

/// The part of a row's time that no kernel hid.
type Exposure<'a> = &'a dyn Fn(RowId, u64) -> u64;

impl Ledger {
    pub fn transfer(&mut self, transfer: &Transfer, device: u16, row: RowId, held: bool) {
        let (source, destination) = (transfer.source_address, transfer.destination_address);
        let (verb, host_address, device_address) = match transfer.kind {
            TransferKind::HostToDevice => (Verb::Upload, source, destination),
            TransferKind::DeviceToHost => (Verb::Download, destination, source),
            _ => return,
        };
        let (Time::At(span), Some(bytes), Some(host_address)) =
            (transfer.time, transfer.bytes, host_address)
        else {
            return;
        };
        let operation = Operation {
            host_address,
            device_address: device_address.unwrap_or(0),
            hash: transfer.content_hash.map_or(0, |hash| hash.max(1)),
            ..Operation::new(verb, row, device, held, span.duration_ns(), bytes)
        };
        self.0.push(operation.pack(span.start_ns));
    }

    /// `device` is given for an allocation of a device's memory.
    pub fn memory(&mut self, memory: &Memory, device: Option<u16>, row: RowId, held: bool) {
        let Some((span, device_address)) = memory.time.span().zip(memory.address) else { return };
        let (verb, device, bytes, at_ns) = match (memory.release, device, memory.bytes) {
            (true, ..) => (Verb::Release, 0, 0, span.start_ns),
            // An address is only taken once the call returns, and may be released until then.
            (false, Some(device), Some(bytes)) => (Verb::Allocate, device, bytes, span.end_ns),
            _ => return,
        };
        let operation = Operation {
            host_address: memory.host_address.unwrap_or(0),
            device_address,
            ..Operation::new(verb, row, device, held, span.duration_ns(), bytes)
        };
        self.0.push(operation.pack(at_ns));
    }

    pub fn audit(self, exposure: Exposure) -> Result<Audit> {
        let mut auditor = Auditor::default();
        self.0.drain(|record| {
            let mut operation = Operation::unpack(record);
            operation.duration_ns = exposure(operation.row, operation.duration_ns);
            auditor.take(operation);
        })?;
        Ok(auditor.finish())
    }
}
