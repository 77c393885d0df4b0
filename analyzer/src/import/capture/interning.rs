//! Turns the names in a file into ids, looking at each name once.

use super::Capture;
use crate::import::naming;
use crate::trace::{Call, CallKind, Event, Kernel, KernelId, Region, Site, SiteId, Time, Track};

impl Capture<'_> {
    pub fn kernel(&mut self, name: &str) -> KernelId {
        if let Some(&id) = self.kernels.get(name) {
            return id;
        }
        let id = self.define_kernel(naming::kernel(name, self.origin.model));
        self.kernels.insert(name.to_owned(), id);
        id
    }

    pub fn define_kernel(&mut self, kernel: Kernel) -> KernelId {
        self.feed.catalog.kernel(kernel)
    }

    pub fn site(&mut self, site: Site) -> SiteId {
        self.feed.catalog.site(site)
    }

    /// A call of the runtime function `name`.
    pub fn call(&mut self, name: &str, time: Time, track: Track) -> Event {
        let (site, kind) = self.calls.get(name).copied().unwrap_or_else(|| {
            let (site, kind) = naming::call(name);
            let known = (self.site(site), kind);
            self.calls.insert(name.to_owned(), known);
            known
        });
        let is_for_device = || ["DeviceSync", "CtxSync"].iter().any(|it| name.contains(it));
        if let (CallKind::Wait, Time::At(span)) = (kind, time)
            && is_for_device()
        {
            self.open_process();
            self.timestamps.note_device_wait(span);
        }
        Event::Call(Call { kind, site, time, track })
    }

    pub fn region(&mut self, name: &str, time: Time, thread: Option<u32>) -> Event {
        let site = self.site(Site { name: Some(naming::range(name).into()), ..Site::default() });
        Event::Region(Region { site, time, thread })
    }
}
