//! The devices of an OMPT runtime, by their OpenMP number.

use std::ffi::c_int;

use gpucollect_format::definition::DeviceId;
use gpucollect_format::vocabulary::{DeviceProperties, Vendor};

use crate::c_text::text;
use crate::definitions;
use crate::table::Table;

pub struct Device {
    pub id: DeviceId,
    /// A CPU runs a kernel or a copy inside the call; a GPU's call only enqueues it.
    pub is_cpu: bool,
}

static DEVICES: Table<c_int, Device> = Table::new();

#[inline(always)]
pub fn get(number: c_int) -> &'static Device {
    DEVICES.get_or_insert_with(number, || define(number, None))
}

/// Whether the runtime announced this number, as it does not for the host.
pub fn is_known(number: c_int) -> bool {
    DEVICES.get(&number).is_some()
}

pub fn describe(number: c_int, kind: Option<&[u8]>) {
    DEVICES.insert(number, define(number, kind.map(text)));
}

fn define(number: c_int, kind: Option<String>) -> Device {
    super::define_runtime(true);
    let vendor = match kind.as_deref().unwrap_or_default() {
        kind if kind.starts_with("sm_") => Some(Vendor::Nvidia),
        kind if kind.starts_with("gfx") => Some(Vendor::Amd),
        kind if kind.starts_with("generic-") => Some(Vendor::Cpu),
        _ => None,
    };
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
    Device { id, is_cpu: vendor == Some(Vendor::Cpu) }
}
