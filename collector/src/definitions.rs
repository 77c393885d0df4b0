//! Names the sites, devices and runtimes that events refer to.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use gpucollect_format::definition::{
    Definition, Device, DeviceId, Launched, Role, Runtime, Site, SiteId, Variables,
};
use gpucollect_format::event::Call;
use gpucollect_format::vocabulary::{CallKind, DeviceProperties, Model};
use xxhash_rust::xxh3::xxh3_64;

use crate::c_text::text;
use crate::journal::{ALL, add};
use crate::table::Table;
use crate::{callers, stack};

static SITES: AtomicU32 = AtomicU32::new(0);
static SEES_DEVICE_DATA: AtomicBool = AtomicBool::new(false);

/// Defines a new site; its `id` is filled in here. Cache the result, in a `Table` for instance.
#[cold]
pub fn site(site: Site) -> SiteId {
    let id = SiteId(SITES.fetch_add(1, Relaxed));

    // The kernels of CUDA and HIP get their sites from a runtime's thread, after the launch.
    let is_launching = matches!(site.role, Some(Role::Kernel | Role::HostParallel))
        && !matches!(site.model, Some(Model::Cuda | Model::Hip));
    add(Definition::Site(Site { id, ..site }));
    if is_launching {
        callers::take(Launched::Site(id));
    }
    id
}

/// Names the arrays of the kernel at `site`.
#[cold]
pub fn variables(site: SiteId, names: Vec<String>) {
    if !names.is_empty() {
        add(Definition::Variables(Variables { site, names }));
    }
}

/// The site that has only this name. It costs a hash of the name, so it can be called per event.
#[inline]
pub fn named(role: Role, model: Option<Model>, name: &[u8]) -> SiteId {
    static NAMES: [[Names; 16]; 8] = [const { [const { Names::new() }; 16] }; 8];
    let names = &NAMES[role as usize][model.map_or(0, |model| model as usize + 1)];
    names.known(name).unwrap_or_else(|| stack::with_room(|| names.add(role, model, name)))
}

/// The names of one role in one model. Each such kind has room of its own, so a program that makes
/// up a label for every step takes none from its kernels, and our memory stays bounded.
struct Names {
    sites: Table<u64, SiteId>,
    count: AtomicUsize,
    bytes: AtomicUsize,
    spares_used: AtomicUsize,
}

impl Names {
    const MOST: usize = 50_000;
    const MOST_KERNEL_BYTES: usize = 128 << 20;
    const MOST_LABEL_BYTES: usize = 8 << 20;
    /// For the names past those limits, shortened so that many are the same.
    const SPARES: usize = 1000;
    const SHORTENED_BYTES: usize = 256;
    const OVERFLOW: &[u8] = b"(too many names)";

    const fn new() -> Self {
        Self {
            sites: Table::new(),
            count: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
            spares_used: AtomicUsize::new(0),
        }
    }

    #[inline(always)]
    fn known(&self, name: &[u8]) -> Option<SiteId> {
        self.sites.get(&xxh3_64(name)).copied()
    }

    #[cold]
    fn add(&self, role: Role, model: Option<Model>, name: &[u8]) -> SiteId {
        let define = |name| {
            let id =
                site(Site { role: Some(role), model, name: Some(text(name)), ..Site::default() });
            *self.sites.insert(xxh3_64(name), id)
        };
        let is_kernel = role == Role::Kernel;
        let most_bytes = if is_kernel { Self::MOST_KERNEL_BYTES } else { Self::MOST_LABEL_BYTES };
        if self.count.load(Relaxed) < Self::MOST && self.bytes.load(Relaxed) < most_bytes {
            self.count.fetch_add(1, Relaxed);
            self.bytes.fetch_add(name.len(), Relaxed);
            return define(name);
        }
        if is_kernel {
            warn_once!("too many different kernel names, so later kernels share rows");
        } else {
            notice_once!("too many different labels, so later ones share rows");
        }
        let mut room = [0; Self::SHORTENED_BYTES];
        let shortened = without_numbers(name, &mut room);
        self.known(shortened).unwrap_or_else(|| {
            if self.spares_used.fetch_add(1, Relaxed) < Self::SPARES {
                return define(shortened);
            }
            self.known(Self::OVERFLOW).unwrap_or_else(|| define(Self::OVERFLOW))
        })
    }
}

/// `step 12` becomes `step #`. It is cut where the room ends.
fn without_numbers<'a>(name: &[u8], room: &'a mut [u8]) -> &'a [u8] {
    let pieces = name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let bytes = pieces.map(|piece| if piece[0].is_ascii_digit() { b'#' } else { piece[0] });
    let length = room.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
    &room[..length]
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

    #[inline(always)]
    pub fn event(&self, kind: CallKind, start_ns: u64, end_ns: u64) -> Call {
        Call { start_ns, end_ns, kind: Some(kind), site: Some(self.site()), ..Call::default() }
    }

    #[inline]
    pub fn site(&self) -> SiteId {
        self.defined.load(Relaxed).checked_sub(1).map(SiteId).unwrap_or_else(|| {
            let id = stack::with_room(|| named(Role::Call, Some(self.model), self.name.as_bytes()));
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

/// Whether the trace can have copies or allocations yet.
#[inline(always)]
pub fn sees_device_data() -> bool {
    SEES_DEVICE_DATA.load(Relaxed)
}

/// Call this when a runtime is really used: its `reports_*` turn "not observed" into 0.
#[cold]
pub fn runtime(runtime: Runtime) {
    SEES_DEVICE_DATA.fetch_or(runtime.reports_transfers || runtime.reports_allocations, Relaxed);
    let definition = Definition::Runtime(runtime);
    if !ALL.newest_first().any(|known| *known == definition) {
        add(definition);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn long_names_with_no_numbers_in_them_are_bounded_too() {
        let names = Names::new();
        let add = |step: usize| {
            let letters = format!("{step:b}").replace('0', "o").replace('1', "i");
            names.add(Role::Region, None, format!("{letters:<8192}").as_bytes())
        };
        let sites: HashSet<_> = (0..5000).map(add).collect();
        assert_eq!(sites.len(), Names::MOST_LABEL_BYTES / 8192 + Names::SPARES + 1);
    }
}
