//! Turns kernel records into launches.

use std::ffi::c_char;

use gpucollect_format::definition::{Role, SiteId};
use gpucollect_format::event::Launch;

use gpucollect_format::vocabulary::Model;

use super::abi::Kernel;
use super::calls::LAUNCHES;
use super::devices;
use crate::backend::sycl;
use crate::c_text::c_bytes;
use crate::definitions;
use crate::recorder;

const SET_BITS: u32 = 6;

/// LLVM runs a module's constructors and destructors as kernels.
const HELPER_PREFIX: &[u8] = b"nvptx$device$";

/// The kernels seen in one buffer. Records of a kernel share their name's address, which is sure
/// to hold only that long.
///
/// Two names that fall into one set both stay, or each would be hashed again every time.
pub struct Kernels([[Option<(*const c_char, SiteId)>; 2]; 1 << SET_BITS]);

impl Kernels {
    pub fn new() -> Self {
        Self([[None; 2]; _])
    }

    /// # Safety
    /// The record's name is null or a C string.
    #[inline(always)]
    pub unsafe fn record(
        &mut self,
        kernel: &Kernel,
        correlation: u32,
        (start_ns, end_ns, untimed): (u64, u64, bool),
    ) {
        let name = kernel.name;
        let set = name.addr().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SET_BITS);
        let [first, second] = &mut self.0[set];
        let is_first = first.is_none_or(|(seen, _)| seen == name);
        let site = match if is_first { first } else { second } {
            Some((seen, site)) if *seen == name => *site,
            // SAFETY: the caller's promise.
            slot => slot.insert((name, unsafe { site(name) })).1,
        };
        let launch = Launch {
            start_ns,
            end_ns,
            untimed,
            site: Some(site),
            device: devices::id(kernel.device_id),
            device_timed: true,
            queue: Some(kernel.stream_id.into()),
            correlation: Some(correlation.into()),
            grid: Some(kernel.grid),
            block: Some(kernel.block),
            registers: Some(kernel.registers_per_thread.into()),
            shared_bytes: Some(
                kernel.static_shared_memory.saturating_add(kernel.dynamic_shared_memory),
            ),
            private_bytes: Some(kernel.local_memory_per_thread),
            in_graph: kernel.graph_id != 0,
            ..Launch::default()
        };
        match LAUNCHES.get(correlation.into()) {
            None => recorder::emit(launch),
            Some(origin) => recorder::emit(origin.stamp(launch)),
        }
    }
}

/// # Safety
/// `name` is null or a C string.
#[inline(never)]
unsafe fn site(name: *const c_char) -> SiteId {
    // SAFETY: the caller's promise.
    let name = unsafe { c_bytes(name) }.unwrap_or(b"(unnamed)");
    let role = if name.starts_with(HELPER_PREFIX) { Role::HelperKernel } else { Role::Kernel };
    sycl::kernel_site(name).unwrap_or_else(|| definitions::named(role, Some(Model::Cuda), name))
}
