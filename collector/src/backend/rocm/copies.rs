//! What the calling thread knows of a copy, which the device's records lack.

use gpucollect_format::definition::SiteId;
use gpucollect_format::event::Transfer;
use gpucollect_format::vocabulary::TransferKind;

use super::allocations;
use super::arguments::{Arguments, CopyRequest};
use super::functions::CopyForm;
use crate::backend::sycl;
use crate::{config, content, recorder, scope, verify};

#[derive(Debug, Clone, Copy, Default)]
pub struct CopyCall {
    pub request: CopyRequest,
    site: Option<SiteId>,
    thread: Option<u32>,
    pub content_hash: Option<u64>,
}

impl CopyCall {
    pub fn new(mut request: CopyRequest) -> Self {
        if request.kind == TransferKind::Unknown {
            request.kind = allocations::direction(request.source, request.destination);
        }
        let origin = scope::claim_transfer().unwrap_or_default();
        let site = origin.site.or_else(sycl::transfer_site);
        Self { request, site, thread: recorder::thread(), content_hash: origin.content_hash }
    }

    /// For after the call has succeeded.
    pub fn hashed(self, form: CopyForm) -> Self {
        let CopyRequest { kind, bytes, source, destination } = self.request;
        // HIP ignores a direction that is wrong, so the addresses have to bear it out.
        let is_on_host = || {
            form.leaves_bytes_on_host(kind) && allocations::direction(source, destination) == kind
        };
        if kind == TransferKind::DeviceToHost && verify::is_on() && !scope::is_any_open() {
            match is_on_host() {
                true => verify::copies::arrived(destination as usize, bytes as usize, None, true),
                false => verify::copies::skip_asynchronous(),
            }
        }
        let on_host = config::get().hash_transfers && is_on_host();
        let address = match kind {
            TransferKind::HostToDevice if on_host => source,
            TransferKind::DeviceToHost if on_host => destination,
            _ => return self,
        };
        // SAFETY: the runtime has just read or written this range of host memory.
        Self { content_hash: unsafe { content::hash(address as usize, bytes as usize) }, ..self }
    }

    pub fn from_arguments(form: CopyForm, arguments: Arguments) -> Self {
        Self::new(arguments.copy(form))
    }

    /// `seen`, with what the call adds. The runtime reports a copy of pinned memory as one within
    /// the device, so the call has the say on the direction, unless two devices took part.
    pub fn complete(self, seen: Transfer) -> Transfer {
        let CopyRequest { kind, bytes, source, destination } = self.request;
        let known = |value: u64| (value != 0).then_some(value);
        let overruled = kind == TransferKind::Unknown || seen.kind == Some(TransferKind::Peer);
        Transfer {
            kind: seen.kind.filter(|_| overruled).or(Some(kind)),
            site: self.site,
            thread: self.thread,
            bytes: seen.bytes.or(known(bytes)),
            source_address: known(source).or(seen.source_address),
            destination_address: known(destination).or(seen.destination_address),
            content_hash: self.content_hash,
            ..seen
        }
    }
}
