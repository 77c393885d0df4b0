//! The construct that this thread is executing, for the OMPT callbacks that fire inside it.

use std::cell::Cell;
use std::sync::OnceLock;

use gpucollect_format::definition::{DeviceId, Role, Site, SiteId};
use gpucollect_format::tuning::Setting;
use gpucollect_format::vocabulary::Model;

use super::clause;
use super::llvm_abi::{self, Described, Ident, Maps, Source};
use crate::backend::interpose::key;
use crate::c_text::{c_bytes, text};
use crate::local::Here;
use crate::scope::Origin;
use crate::shapes::{self, Key};
use crate::table::Table;
use crate::{definitions, libraries};

pub struct Construct {
    pub ident: *const Ident,
    pub work: Work,
    /// Where the program called from; the runtime now sees only us.
    pub return_address: usize,
    /// Taken only where the runtime may go on to load the device's code.
    pub entered_ns: Option<u64>,

    /// OMPT has reported the launch.
    pub submitted: Cell<bool>,
    /// The device, for a later launch of a kernel that a CPU runs itself. That needs no scope, and all
    /// its callbacks find what they need here.
    pub cpu: Cell<Option<DeviceId>>,
    /// While such a kernel runs.
    pub running_since_ns: Cell<Option<u64>>,
    pub granted: Granted,
}

/// The teams, and the threads of the largest team; 0 until one has begun.
pub struct Granted {
    teams: Cell<u32>,
    threads: Cell<u32>,
}

impl Granted {
    pub const fn new() -> Self {
        Self { teams: Cell::new(0), threads: Cell::new(0) }
    }

    pub fn note(&self, is_league: bool, size: u32) {
        let slot = if is_league { &self.teams } else { &self.threads };
        slot.set(slot.get().max(size));
    }

    #[inline(always)]
    pub fn key(&self) -> Key {
        shapes::key!(self.teams.get(), self.threads.get())
    }

    pub fn take(&self) -> (Option<u64>, Option<u32>) {
        let [teams, threads] =
            [&self.teams, &self.threads].map(|it| Some(it.take()).filter(|&size| size > 0));
        (teams.map(u64::from), threads)
    }
}

#[derive(Clone, Copy)]
pub enum Work {
    Kernel(Launching),
    Data(Maps),
}

/// A launch as the program asked for it.
#[derive(Clone, Copy)]
pub struct Launching {
    pub kernel: &'static Kernel,
    /// Read before the call, since the runtime changes the count of its arguments.
    pub described: Described,
    pub teams: i32,
    pub thread_limit: i32,
}

/// What is looked up at a kernel's first launch.
pub struct Kernel {
    pub site: SiteId,
    /// With it, the teams and threads come from a tuning file.
    pub setting: Option<&'static Setting>,
    pub is_intel: bool,
    pub is_verified: bool,
}

impl Launching {
    #[inline(always)]
    pub fn origin(&self) -> Origin {
        let Described { trip_count, nowait, .. } = self.described;
        Origin {
            site: self.kernel.site,
            gangs: clause(self.teams).map(u64::from),
            vector: clause(self.thread_limit),
            trip_count,
            is_directive: true,
            asynchronous: nowait,
            ..Origin::default()
        }
    }

    /// It settles the origin.
    #[inline(always)]
    pub fn key(&self) -> Key {
        let Described { trip_count, nowait, .. } = self.described;
        shapes::key!(
            self.kernel.site.0,
            self.teams,
            self.thread_limit,
            trip_count.unwrap_or(0),
            nowait
        )
    }
}

thread_local! {
    static CURRENT: Cell<*const Construct> = const { Cell::new(std::ptr::null()) };
}

#[inline(always)]
pub fn with_current<T>(read: impl FnOnce(&Construct) -> T) -> Option<T> {
    // SAFETY: the pointer is null except while `Construct::around` is on this thread's stack.
    Some(read(unsafe { CURRENT.get().as_ref() }?))
}

impl Construct {
    #[inline(always)]
    pub fn new(
        ident: *const Ident,
        work: Work,
        return_address: usize,
        entered_ns: Option<u64>,
    ) -> Self {
        Self {
            ident,
            work,
            return_address,
            entered_ns,
            submitted: Cell::new(false),
            cpu: Cell::new(None),
            running_since_ns: Cell::new(None),
            granted: Granted::new(),
        }
    }

    #[inline(always)]
    pub fn around<T>(&self, call: impl FnOnce() -> T) -> T {
        let current = CURRENT.here();
        let outer = current.replace(self);
        let result = call();
        current.set(outer);
        result
    }

    #[inline(always)]
    pub fn launching(&self) -> Option<&Launching> {
        match &self.work {
            Work::Kernel(launching) => Some(launching),
            Work::Data(_) => None,
        }
    }

    pub fn maps(&self) -> Option<Maps> {
        match self.work {
            Work::Kernel(launching) => launching.described.maps,
            Work::Data(maps) => Some(maps),
        }
    }

    /// This construct's line, and the variable that it maps at `host_address`.
    pub fn data_site(&self, host_address: usize) -> SiteId {
        static SITES: Table<(usize, usize), SiteId> = Table::new();
        // SAFETY: the maps are the arguments of the call that is still running.
        let name = self
            .maps()
            .and_then(|maps| unsafe { maps.name_at(host_address) })
            .unwrap_or(std::ptr::null());
        *SITES.get_or_insert_with((key(self.return_address), name as usize), || {
            // SAFETY: as above.
            let (Source { file, function, line }, name) =
                unsafe { (Source::from_ident(self.ident), c_bytes(name).map(text)) };
            definitions::site(Site {
                role: Some(Role::Data),
                model: Some(Model::Openmp),
                name: name.as_deref().and_then(llvm_abi::variable).map(Into::into),
                code: line.is_none().then(|| libraries::code_at(self.return_address - 1)).flatten(),
                file,
                line,
                function,
                ..Site::default()
            })
        })
    }
}

/// The outlined function that a host parallel region runs. OMPT gives only a return address, which
/// inlining and tail calls make ambiguous.
pub struct Fork {
    ident: usize,
    body: usize,
    site: OnceLock<SiteId>,
}

thread_local! {
    pub static STARTING_FORK: Cell<Option<&'static Fork>> = const { Cell::new(None) };
}

/// The region that this thread is about to start, if the program came through our hook.
pub fn take_fork() -> Option<&'static Fork> {
    STARTING_FORK.take()
}

impl Fork {
    pub fn new(ident: usize, body: usize) -> Self {
        Self { ident, body, site: OnceLock::new() }
    }

    /// Only while the region is starting, when its module is certain to be there.
    pub fn site(&self) -> SiteId {
        *self.site.get_or_init(|| {
            // SAFETY: it is the ident that the compiler passed.
            let Source { file, function, line } =
                unsafe { Source::from_ident(self.ident as *const Ident) };
            let (role, model, code) =
                (Some(Role::HostParallel), Some(Model::Openmp), libraries::code_at(self.body));
            definitions::site(Site { role, model, file, line, function, code, ..Site::default() })
        })
    }
}

pub fn site_of_call(return_address: usize, role: Role) -> SiteId {
    static SITES: Table<(usize, Role), SiteId> = Table::new();
    *SITES.get_or_insert_with((key(return_address), role), || {
        let code = libraries::code_at(return_address.saturating_sub(1));
        definitions::site(Site {
            role: Some(role),
            model: Some(Model::Openmp),
            code,
            ..Site::default()
        })
    })
}
