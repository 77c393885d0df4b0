//! The construct that this thread is executing, for the OMPT callbacks that fire inside it.

use std::cell::Cell;

use gpucollect_format::definition::{Role, Site, SiteId};
use gpucollect_format::vocabulary::Model;

use super::abi::{self, Ident, Maps, Source};
use crate::backend::interpose::key;
use crate::c_text::{c_bytes, text};
use crate::definitions;
use crate::local::Here;
use crate::scope::Origin;
use crate::table::Table;

pub struct Construct {
    pub ident: *const Ident,
    pub maps: Option<Maps>,
    /// `None` for a data construct.
    pub origin: Option<Origin>,
    /// Where the program called from; the runtime now sees only us.
    pub return_address: usize,
    /// Taken only where the runtime may go on to load the device's code.
    pub entered_ns: Option<u64>,
    /// The origin's teams and threads come from a tuning file.
    pub is_tuned: bool,
    /// OMPT has reported the launch.
    pub submitted: Cell<bool>,
}

thread_local! {
    static CURRENT: Cell<*const Construct> = const { Cell::new(std::ptr::null()) };
}

#[inline(always)]
pub fn with_current<T>(read: impl FnOnce(&Construct) -> T) -> Option<T> {
    // SAFETY: the pointer is null except while `Construct::around` is on this thread's stack.
    unsafe { CURRENT.get().as_ref() }.map(read)
}

impl Construct {
    #[inline(always)]
    pub fn around<T>(&self, call: impl FnOnce() -> T) -> T {
        let current = CURRENT.here();
        let outer = current.replace(self);
        let result = call();
        current.set(outer);
        result
    }

    /// This construct's line, and the variable that it maps at `host_address`.
    pub fn data_site(&self, host_address: usize) -> SiteId {
        static SITES: Table<(usize, usize), SiteId> = Table::new();
        // SAFETY: the maps are the arguments of the call that is still running.
        let name = self
            .maps
            .and_then(|maps| unsafe { maps.name_at(host_address) })
            .unwrap_or(std::ptr::null());
        *SITES.get_or_insert_with((key(self.return_address), name as usize), || {
            // SAFETY: as above.
            let (Source { file, function, line }, name) =
                unsafe { (Source::of(self.ident), c_bytes(name).map(text)) };
            definitions::site(Site {
                role: Some(Role::Data),
                model: Some(Model::Openmp),
                name: name.as_deref().and_then(abi::variable).map(Into::into),
                code: line
                    .is_none()
                    .then(|| crate::libraries::code_at(self.return_address - 1))
                    .flatten(),
                file,
                line,
                function,
                ..Site::default()
            })
        })
    }
}
