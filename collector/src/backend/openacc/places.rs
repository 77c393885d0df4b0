//! The sites, devices and runtime that OpenACC events name.

use std::sync::Once;

use gpucollect_format::definition::{DeviceId, Role, Runtime, Site, SiteId};
use gpucollect_format::vocabulary::{DeviceProperties, Model, Vendor};
use xxhash_rust::xxh3::xxh3_64;

use super::abi::{HOST, Info};
use crate::c_text::text;
use crate::definitions;
use crate::libraries;
use crate::table::Table;

/// A site at the event's source position. `name` is its kernel's or its variable's.
pub fn site(info: &Info, role: Role, name: Option<&[u8]>) -> SiteId {
    static SITES: Table<(Role, u64, u64, Option<u32>), SiteId> = Table::new();
    let hash = |text: Option<&[u8]>| text.map_or(0, xxh3_64);
    *SITES.get_or_insert_with((role, hash(name), hash(info.file()), info.line()), || {
        define_runtime(info);
        let (function, line) = (info.function().map(text), info.line());
        let by_position = || match (&function, line) {
            (Some(function), Some(line)) => format!("{function}:{line}"),
            _ => {
                warn_once!(
                    "this OpenACC runtime does not say which construct ran, so they share one row"
                );
                "(OpenACC compute constructs)".into()
            }
        };
        let name = name.map(text).or_else(|| (role == Role::Kernel).then(by_position));
        let (role, model, file) = (Some(role), Some(Model::Openacc), info.file().map(text));
        definitions::site(Site { role, model, name, file, line, function, ..Site::default() })
    })
}

/// `None` for the host.
pub fn device(info: &Info) -> Option<DeviceId> {
    static DEVICES: Table<(u32, Option<i32>), DeviceId> = Table::new();
    let kind = info.device_type().filter(|&kind| kind != HOST)?;
    Some(*DEVICES.get_or_insert_with((kind, info.device_number()), || {
        let vendor = match (info.is_from_gcc(), kind) {
            (true, 5) | (false, 4) => Some(Vendor::Nvidia),
            (true, 8) => Some(Vendor::Amd),
            _ => None,
        };
        let ordinal = info.device_number().and_then(|number| number.try_into().ok());
        definitions::device(DeviceProperties { vendor, ordinal, ..DeviceProperties::default() })
    }))
}

fn define_runtime(info: &Info) {
    static DEFINED: Once = Once::new();
    DEFINED.call_once(|| {
        let known = [
            ("libcrayacc", "Cray OpenACC"),
            ("libacchost", "NVHPC OpenACC"),
            ("libgomp", "GCC OpenACC"),
        ];
        let reports = !info.is_from_gcc();
        let candidates = if reports { &known[..2] } else { &known[2..] };
        let loaded = candidates
            .iter()
            .find_map(|&(file, name)| Some((name, libraries::find(file)?.file()?)));
        let name = loaded
            .as_ref()
            .map_or(if reports { "OpenACC" } else { "GCC OpenACC" }, |(name, _)| name);
        let version = loaded
            .as_ref()
            .and_then(|(_, file)| Some(file.file_name()?.to_string_lossy().into_owned()));
        definitions::runtime(Runtime {
            name: name.into(),
            version,
            reports_transfers: reports,
            reports_allocations: reports,
        });
    });
}
