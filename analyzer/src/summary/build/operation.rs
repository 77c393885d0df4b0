//! A copy, allocation or release, packed small for sorting.

use super::rows::RowId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Upload,
    Download,
    Allocate,
    Release,
}

/// 0 stands for an address or hash that is not known.
#[derive(Clone, Copy)]
pub struct Operation {
    pub verb: Verb,
    pub row: RowId,
    pub device: u16,
    /// Inside the window. What lies outside still tells what the device holds.
    pub held: bool,
    pub duration_ns: u64,
    pub bytes: u64,
    pub host_address: u64,
    pub device_address: u64,
    pub hash: u64,
}

impl Operation {
    /// With no addresses or hash yet.
    pub fn new(
        verb: Verb,
        row: RowId,
        device: u16,
        held: bool,
        duration_ns: u64,
        bytes: u64,
    ) -> Self {
        Self {
            verb,
            row,
            device,
            held,
            duration_ns,
            bytes,
            host_address: 0,
            device_address: 0,
            hash: 0,
        }
    }

    pub fn pack(self, start_ns: u64) -> [u64; 7] {
        let tag = self.verb as u64
            | (u64::from(self.held) << 2)
            | (u64::from(self.device) << 3)
            | (u64::from(self.row.0) << 19);
        let Self { duration_ns, bytes, host_address, device_address, hash, .. } = self;
        [start_ns, tag, duration_ns, bytes, host_address, device_address, hash]
    }

    pub fn unpack(
        &[_, tag, duration_ns, bytes, host_address, device_address, hash]: &[u64; 7],
    ) -> Self {
        Self {
            verb: [Verb::Upload, Verb::Download, Verb::Allocate, Verb::Release][tag as usize & 3],
            held: tag & 4 != 0,
            device: (tag >> 3) as u16,
            row: RowId((tag >> 19) as u32),
            duration_ns,
            bytes,
            host_address,
            device_address,
            hash,
        }
    }
}
