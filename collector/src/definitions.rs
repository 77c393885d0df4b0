//! Names the sites, devices and runtimes that events refer to.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use gpucollect_format::definition::{Definition, Device, DeviceId, Role, Runtime, Site, SiteId};
use gpucollect_format::vocabulary::{DeviceProperties, Model};
use xxhash_rust::xxh3::xxh3_64;

use crate::c_text::text;
use crate::journal::{ALL, add};
use crate::table::Table;

/// Bounds our memory under a program that makes up a new name for every step.
const MAX_NAMES: u32 = 50_000;

static SITES: AtomicU32 = AtomicU32::new(0);
static HAS_KERNELS: AtomicBool = AtomicBool::new(false);

/// Defines a new site; its `id` is filled in here. Cache the result, in a `Table` for instance.
#[cold]
pub fn site(site: Site) -> SiteId {
    let id = SiteId(SITES.fetch_add(1, Relaxed));
    if site.role == Some(Role::Kernel) {
        HAS_KERNELS.store(true, Relaxed);
    }
    add(Definition::Site(Site { id, ..site }));
    id
}

/// Once true, host parallel regions are no longer what the program is measured by.
#[inline]
pub fn has_kernels() -> bool {
    HAS_KERNELS.load(Relaxed)
}

/// The site that has only this name. It costs a hash of the name, so it can be called per event.
#[inline]
pub fn named(role: Role, model: Option<Model>, name: &[u8]) -> SiteId {
    static NAMED: Table<(u64, u8, u8), SiteId> = Table::new();
    static COUNT: AtomicU32 = AtomicU32::new(0);
    const OVERFLOW: &[u8] = b"(too many names)";

    let key = (xxh3_64(name), role as u8, model.map_or(u8::MAX, |model| model as u8));
    if let Some(&id) = NAMED.get(&key) {
        return id;
    }
    if COUNT.load(Relaxed) >= MAX_NAMES && name != OVERFLOW {
        warn_once!("more than {MAX_NAMES} different names; the rest share one row");
        return named(role, model, OVERFLOW);
    }
    COUNT.fetch_add(1, Relaxed);
    let id = site(Site { role: Some(role), model, name: Some(text(name)), ..Site::default() });
    *NAMED.insert(key, id)
}

/// A host call whose name is known when we are compiled.
pub struct NamedCall {
    model: Model,
    name: &'static str,
    /// The site's id plus one.
    defined: AtomicU32,
}

impl NamedCall {
    pub const fn new(model: Model, name: &'static str) -> Self {
        Self { model, name, defined: AtomicU32::new(0) }
    }

    #[inline]
    pub fn site(&self) -> SiteId {
        self.defined.load(Relaxed).checked_sub(1).map(SiteId).unwrap_or_else(|| {
            let id = named(Role::Call, Some(self.model), self.name.as_bytes());
            self.defined.store(id.0 + 1, Relaxed);
            id
        })
    }
}

/// Defines a new device. A report shows only the devices that events use.
#[cold]
pub fn device(properties: DeviceProperties) -> DeviceId {
    static DEVICES: AtomicU32 = AtomicU32::new(0);
    let id = DeviceId(DEVICES.fetch_add(1, Relaxed));
    describe_device(id, properties);
    id
}

/// Replaces what was said of a device.
pub fn describe_device(id: DeviceId, properties: DeviceProperties) {
    add(Definition::Device(Device { id, properties }));
}

/// Call this when a runtime is really used: its `reports_*` turn "not observed" into 0.
#[cold]
pub fn runtime(runtime: Runtime) {
    let definition = Definition::Runtime(runtime);
    if !ALL.newest_first().any(|known| *known == definition) {
        add(definition);
    }
}
