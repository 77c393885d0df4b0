//! The devices of an OMPT runtime, by their OpenMP number.

use std::ffi::c_int;

use gpucollect_format::definition::DeviceId;
use gpucollect_format::vocabulary::{DeviceProperties, Vendor};

use crate::c_text::text;
use crate::definitions;
use crate::table::Table;

pub struct Device {
    /// `None` if we cannot tell which device it is. Its own back end then has the allocations too.
    pub id: Option<DeviceId>,
    /// A CPU runs a kernel or a copy inside the call; a GPU's call only enqueues it.
    pub is_cpu: bool,
}

static DEVICES: Table<c_int, Device> = Table::new();

#[inline(always)]
pub fn get(number: c_int) -> &'static Device {
    DEVICES.get_or_insert_with(number, || define(number, None))
}

/// If the runtime announced this number, as it does not for the host.
#[inline(always)]
pub fn known(number: c_int) -> Option<&'static Device> {
    DEVICES.get(&number)
}

pub fn is_cpu(number: c_int) -> bool {
    known(number).is_some_and(|device| device.is_cpu)
}

pub fn describe(number: c_int, kind: Option<&[u8]>) {
    DEVICES.insert(number, define(number, kind.map(text)));
}

fn define(number: c_int, kind: Option<String>) -> Device {
    let vendor = match kind.as_deref().unwrap_or_default() {
        kind if kind.starts_with("sm_") => Some(Vendor::Nvidia),
        kind if kind.starts_with("gfx") => Some(Vendor::Amd),
        kind if kind.starts_with("generic-") => Some(Vendor::Cpu),
        _ => None,
    };
    // Intel's runtime neither names its devices nor counts them as OpenCL or Level Zero does.
    let is_unidentified = vendor.is_none() && super::is_intel();
    super::define_runtime(true, !is_unidentified);
    if is_unidentified {
        return Device { id: None, is_cpu: false };
    }
    let (name, architecture) = match vendor {
        Some(Vendor::Cpu) => (Some("OpenMP host device".into()), None),
        Some(_) => (None, kind),
        None => (kind, None),
    };
    let ordinal = number.try_into().ok();
    // SAFETY: the call only reads a system setting. The thread's affinity may be one core by now.
    let cores = || unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.try_into().ok();
    let compute_units = (vendor == Some(Vendor::Cpu)).then(cores).flatten();
    let id = definitions::device(DeviceProperties {
        name,
        vendor,
        architecture,
        ordinal,
        compute_units,
        ..<_>::default()
    });
    Device { id: Some(id), is_cpu: vendor == Some(Vendor::Cpu) }
}
