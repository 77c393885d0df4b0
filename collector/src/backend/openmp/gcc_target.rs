//! GCC's target constructs. libgomp has no OMPT, so we time its entry points.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::transmute;
use std::sync::OnceLock;

use gpucollect_digest::log::Ending;
use gpucollect_format::definition::{DeviceId, Role, SiteId};
use gpucollect_format::event::Launch;
use gpucollect_format::tuning::{Knobs, MOST_THREADS, Setting};
use gpucollect_format::vocabulary::{CallKind, DeviceProperties, Model};

use super::{TARGET, clause, is_enabled};
use crate::backend::gcc::{self, Query, images};
use crate::backend::interpose::{self, Binding, Frame, key};
use crate::definitions::{self, NamedCall};
use crate::guard::shielded;
use crate::scope::{self, Origin, TransferOrigin};
use crate::table::Table;
use crate::{recorder, tuning, verify};

const DEFAULT_DEVICE: c_int = -1;
const NOWAIT: u32 = 1;

static STARTUP: NamedCall = NamedCall::new(Model::Openmp, "omp device start-up");

type TargetExt =
    unsafe extern "C-unwind" fn(c_int, usize, usize, usize, usize, usize, u32, usize, *const isize);

struct Region {
    site: SiteId,
    has_device_code: bool,
    setting: Option<&'static Setting>,
    devices: OnceLock<c_int>,
    count_devices: Option<Query>,
    default_device: Option<Query>,
    nesting_level: Option<Query>,
}

wrap!([GOMP_target_ext] => target);

unsafe extern "C-unwind" fn target(
    device: c_int,
    function: usize,
    count: usize,
    addresses: usize,
    sizes: usize,
    kinds: usize,
    flags: u32,
    depend: usize,
    arguments: *const isize,
) {
    static REGIONS: Table<usize, Option<Region>> = Table::new();
    // SAFETY: only `wrap!` sends calls here.
    let binding = unsafe { interpose::called() };
    let mut tuned = [0; TUNED_WORDS];
    let mut arguments = arguments;
    // SAFETY: these are the arguments that the compiler passed.
    let begun = shielded(|| unsafe {
        let region = REGIONS
            .get_or_insert_with(key(function), || {
                Region::look_up(function, binding, arguments).inspect(|region| {
                    gcc::list::define_footprint(region.site, [count, addresses, sizes, kinds])
                })
            })
            .as_ref()?;
        if let Some(setting) = region.setting {
            arguments = with_setting(setting, arguments, &mut tuned).unwrap_or(arguments);
        }
        Some((region, region.begin(device, flags, arguments)))
    })
    .flatten();
    let outer =
        CURRENT.replace(begun.filter(|(_, launch)| launch.host_fallback).map(|(region, _)| {
            Fallback {
                tuned_limit: region.setting.and_then(|setting| setting.vector),
                threads: None,
            }
        }));
    let verified = begun.filter(|_| verify::is_on()).and_then(|(region, launch)| {
        if launch.enqueue_only {
            shielded(|| verify::skip("`nowait` regions that GCC defers"));
            return None;
        }
        let (list, on_device) = ([count, addresses, sizes, kinds], !launch.host_fallback);
        let device = on_device.then_some(device);
        // SAFETY: that is this call's list.
        let begin = || unsafe { gcc::verified::begin_target(binding, region.site, list, device) };
        Some((shielded(begin)?, on_device))
    });
    // SAFETY: it is the runtime's own `GOMP_target_ext`, called as we were.
    unsafe {
        let next = transmute::<usize, TargetExt>(binding.next());
        next(device, function, count, addresses, sizes, kinds, flags, depend, arguments);
    }
    let vector = CURRENT.replace(outer).and_then(|fallback| fallback.threads);
    if let Some((_, launch)) = begun {
        shielded(|| {
            scope::close_transfer();
            scope::leave_kernel(Launch { end_ns: recorder::now(), vector, ..launch }, &TARGET);
        });
    }
    if let Some((launch, on_device)) = verified {
        shielded(|| launch.end(Ending { on_device, is_late: false }));
    }
}

impl Region {
    unsafe fn look_up(function: usize, binding: &Binding, arguments: *const isize) -> Option<Self> {
        is_enabled().then_some(())?;
        gcc::define_runtime("GCC OpenMP", binding);
        let query = |name| gcc::query(binding, name);
        let site = gcc::outlined_site(function, Role::Kernel, Model::Openmp);
        // SAFETY: the caller passes the compiler's list.
        let knobs = unsafe { knobs(arguments) };
        let name = images::kernel(function).and_then(|kernel| kernel.name.as_deref());
        Some(Self {
            setting: tuning::setting(tuning::Kernel {
                site,
                name,
                address: function,
                device: None,
                knobs,
            }),
            site,
            has_device_code: images::kernel(function).is_some(),
            devices: OnceLock::new(),
            count_devices: query(c"omp_get_num_devices"),
            default_device: query(c"omp_get_default_device"),
            nesting_level: query(c"omp_get_level"),
        })
    }

    unsafe fn begin(&self, device: c_int, flags: u32, arguments: *const isize) -> Launch {
        // SAFETY: the routines take no arguments and may be called wherever a target construct may.
        let ask = |query: Option<Query>| query.map_or(0, |query| unsafe { query() });
        let device = if device == DEFAULT_DEVICE { ask(self.default_device) } else { device };
        // Counting loads the device plugins, which the launch itself would do next.
        let devices = || *self.devices.get_or_init(|| timed_startup(|| ask(self.count_devices)));
        let on_device = self.has_device_code && device >= 0 && device < devices();
        // SAFETY: the caller passes the compiler's list.
        let (gangs, vector) = unsafe { teams_and_threads(arguments) };
        let asynchronous = flags & NOWAIT != 0;
        scope::enter_kernel(Origin {
            site: self.site,
            gangs,
            vector,
            asynchronous,
            ..Origin::default()
        });
        scope::enter_transfer(TransferOrigin {
            site: Some(self.site),
            ..TransferOrigin::default()
        });
        Launch {
            site: Some(self.site),
            thread: recorder::thread(),
            device: on_device.then(|| device_id(device)),
            host_fallback: !on_device,
            // Outside a parallel region there is no one to defer the task to.
            enqueue_only: asynchronous && ask(self.nesting_level) > 0,
            start_ns: recorder::now(),
            ..Launch::default()
        }
    }
}

fn timed_startup(work: impl FnOnce() -> c_int) -> c_int {
    static FIRST: std::sync::Once = std::sync::Once::new();
    let (start_ns, result) = (recorder::now(), work());
    FIRST.call_once(|| scope::emit_call(CallKind::Startup, &STARTUP, start_ns, recorder::now()));
    result
}

fn device_id(number: c_int) -> DeviceId {
    static DEVICES: Table<c_int, DeviceId> = Table::new();
    let define =
        || definitions::device(DeviceProperties { ordinal: Some(number as u32), ..<_>::default() });
    *DEVICES.get_or_insert_with(number, define)
}

/// The ids of launch arguments that are for every kind of device.
const TEAMS: isize = 1 << 8;
const THREAD_LIMIT: isize = 2 << 8;
/// Otherwise the value is in the id's word, above its 16 bits.
const VALUE_FOLLOWS: isize = 0x80;
/// From GCC 13 on, the teams of a region with no teams construct. GCC 12 asks for one team.
const NO_TEAMS: isize = -2;
pub const TUNED_WORDS: usize = 13;

/// Each id, with its value.
///
/// # Safety
/// `arguments` is null or a list of launch arguments that ends in 0.
unsafe fn parse(mut arguments: *const isize) -> impl Iterator<Item = (isize, isize)> {
    let mut take = move || {
        // SAFETY: the caller's promise; we stop at the 0.
        let word = unsafe { arguments.as_ref() }.copied().unwrap_or(0);
        arguments = arguments.wrapping_add(1);
        word
    };
    let next = move || {
        let word = Some(take()).filter(|&word| word != 0)?;
        Some((
            word & 0xffff & !VALUE_FOLLOWS,
            if word & VALUE_FOLLOWS != 0 { take() } else { word >> 16 },
        ))
    };
    std::iter::from_fn(next).fuse()
}

/// # Safety
/// As for `parse`.
pub unsafe fn teams_and_threads(arguments: *const isize) -> (Option<u64>, Option<u32>) {
    // SAFETY: the caller's promise.
    let value =
        |wanted| clause(unsafe { parse(arguments) }.find(|&(id, _)| id == wanted)?.1 as i32);
    (value(TEAMS).map(u64::from), value(THREAD_LIMIT))
}

/// What the launch does not rule out. It never tells whether the region is a loop.
///
/// # Safety
/// As for `parse`.
pub unsafe fn knobs(arguments: *const isize) -> Knobs {
    // SAFETY: the caller's promise.
    match unsafe { parse(arguments) }.find(|&(id, _)| id == TEAMS).map(|(_, teams)| teams) {
        None | Some(NO_TEAMS) => Knobs::Openmp { teams: false, most_threads: 0 },
        Some(teams) => Knobs::Openmp { teams: teams != 1, most_threads: MOST_THREADS },
    }
}

/// A copy of `arguments` in `room`, with the setting's values. `None` if they do not fit.
///
/// # Safety
/// As for `parse`.
pub unsafe fn with_setting(
    setting: &Setting,
    arguments: *const isize,
    room: &mut [isize],
) -> Option<*const isize> {
    // SAFETY: the caller's promise.
    for (index, (id, value)) in unsafe { parse(arguments) }.enumerate() {
        let tuned = match id {
            TEAMS => setting.gangs,
            THREAD_LIMIT => setting.vector,
            _ => None,
        };
        let value = tuned.map_or(value, |value| value as isize);
        room.get_mut(2 * index..2 * index + 3)?.copy_from_slice(&[id | VALUE_FOLLOWS, value, 0]);
    }
    Some(room.as_ptr())
}

#[derive(Clone, Copy, Default)]
pub struct Fallback {
    pub tuned_limit: Option<u32>,
    /// The threads of its largest team.
    pub threads: Option<u32>,
}

thread_local! {
    pub static CURRENT: Cell<Option<Fallback>> = const { Cell::new(None) };
}

/// Whether this thread is in such a region, which the team then belongs to.
pub fn take_team(threads: Option<u32>) -> bool {
    let fallback = CURRENT
        .get()
        .map(|fallback| Fallback { threads: fallback.threads.max(threads), ..fallback });
    CURRENT.set(fallback);
    fallback.is_some()
}

interpose!(before_teams: GOMP_teams4);

/// `(fewest_teams, most_teams, thread_limit, is_first)`: the region states its clause once more.
unsafe fn before_teams(binding: &Binding, frame: Frame) -> usize {
    if let Some(limit) = CURRENT.get().and_then(|fallback| fallback.tuned_limit) {
        frame.set_argument::<2>(limit as usize);
    }
    binding.next()
}
