//! GCC's events have no kernel, line, clauses or waits. Its entry points do.

use std::cell::Cell;
use std::mem::transmute;

use gpucollect_format::definition::Role;
use gpucollect_format::tuning::Setting;
use gpucollect_format::vocabulary::{CallKind, Model};

use super::abi::GCC_ASYNC_NO_VALUE;
use super::compute::{self, Clauses};
use super::{data, tuned};
use crate::backend::gcc::{self, images};
use crate::backend::interpose::{Binding, Frame, key};
use crate::guard::shielded;
use crate::table::Table;
use crate::{config, recorder, scope, verify};

/// A launch tag is `code << 28 | operand`, and may be followed by values.
const SIZES: u32 = 1;
const ASYNC: u32 = 2;
const WAITS: u32 = 3;
const VALUE_FOLLOWS: u32 = 0xffff;
const FIRST_TAG: usize = 6;

/// `GOACC_wait(async, count, queues…)` is variadic, so a wrapper can pass on only so many.
const WAIT_WORDS: usize = 12;
type Wait = unsafe extern "C-unwind" fn(usize, usize, ...);

struct Region {
    /// `None` while this back end is off.
    compiled: Option<Clauses>,
    setting: Option<&'static Setting>,
    is_verified: bool,
}

interpose!(before_compute: GOACC_parallel_keyed);
interpose!(before_data: GOACC_data_start, GOACC_update, GOACC_enter_data, GOACC_exit_data, GOACC_enter_exit_data);
interpose!(before_wait: GOACC_wait);

fn is_enabled() -> bool {
    config::get().enables(Model::Openacc)
}

/// `(flags, function, count, addresses, sizes, kinds, tags…)`
#[inline(always)]
unsafe fn before_compute(binding: &'static Binding, frame: Frame) -> usize {
    static REGIONS: Table<usize, Region> = Table::new();
    // SAFETY: the function has this argument.
    let function = unsafe { frame.argument(1) };
    let region = REGIONS.get_or_insert_with(key(function), || {
        let compiled = is_enabled().then(|| compiled_clauses(function, binding));
        let setting = compiled.and_then(|compiled| {
            // SAFETY: the function has these arguments.
            unsafe {
                gcc::list::define_footprint(
                    compiled.site,
                    [2, 3, 4, 5].map(|at| frame.argument(at)),
                )
            };
            // SAFETY: tags follow the fixed arguments, up to a 0.
            let tags = unsafe { Tags::read(compiled, frame) };
            tuned::setting(compiled.site, function, tags.passed)
        });
        Region { compiled, setting, is_verified: verify::is_on() }
    });
    let next = binding.next();
    let Some(compiled) = &region.compiled else { return next };
    // SAFETY: tags follow the fixed arguments, up to a 0.
    unsafe {
        if region.is_verified {
            gcc::verified::begin_compute(
                binding,
                compiled.site,
                [2, 3, 4, 5].map(|at| frame.argument(at)),
            );
            return gcc::verified::followed_by_reading(before_tagged(
                next, region, *compiled, frame,
            ));
        }
        if frame.argument(FIRST_TAG) as u32 != 0 || region.setting.is_some() {
            return before_tagged(next, region, *compiled, frame);
        }
    }
    compute::announce(*compiled);
    next
}

#[inline(never)]
unsafe fn before_tagged(next: usize, region: &Region, compiled: Clauses, frame: Frame) -> usize {
    // SAFETY: the caller's promise, and `words` counts the arguments that were just read.
    unsafe {
        let Tags { mut clauses, words, .. } = Tags::read(compiled, frame);
        let redirected = region.setting.zip(words).and_then(|(setting, words)| {
            let launch = tuned::redirect(next, frame, words, SIZES << 28, setting)?;
            clauses.sizes[0] = setting.gangs.unwrap_or(clauses.sizes[0]);
            clauses.sizes[1] = setting.workers.unwrap_or(clauses.sizes[1]);
            Some(launch)
        });
        compute::announce(clauses);
        redirected.unwrap_or(next)
    }
}

fn compiled_clauses(function: usize, binding: &Binding) -> Clauses {
    gcc::define_runtime("GCC OpenACC", binding);
    let sizes = images::kernel(function).map_or([0; 3], |kernel| kernel.sizes.map(u32::from));
    Clauses { site: gcc::outlined_site(function, Role::Kernel, Model::Openacc), sizes, queue: None }
}

struct Tags {
    clauses: Clauses,
    /// The sizes that the program computes itself.
    passed: [bool; 3],
    /// How many arguments come before the end tag, unless a tag is unknown.
    words: Option<usize>,
}

impl Tags {
    unsafe fn read(mut clauses: Clauses, frame: Frame) -> Self {
        let (mut index, mut passed) = (FIRST_TAG, [false; 3]);
        let mut take = || {
            index += 1;
            // SAFETY: the caller's promise; we stop at the end tag, or at one that we do not know.
            unsafe { frame.argument(index - 1) as u32 }
        };
        loop {
            let tag = take();
            let operand = tag & 0xffff;
            match tag >> 28 {
                SIZES => {
                    for axis in (0..3).filter(|axis| operand >> axis & 1 != 0) {
                        let size = (take() as i32).max(0) as u32;
                        passed[axis] = true;
                        // A compiled-in size wins.
                        if clauses.sizes[axis] == 0 {
                            clauses.sizes[axis] = size;
                        }
                    }
                }
                ASYNC => {
                    let queue =
                        if operand == VALUE_FOLLOWS { take() as i32 } else { operand as i32 };
                    clauses.queue = Some(queue.into()).filter(|&queue| queue >= GCC_ASYNC_NO_VALUE);
                }
                WAITS => (0..operand).for_each(|_| _ = take()),
                _ => return Self { clauses, passed, words: (tag == 0).then_some(index - 1) },
            }
        }
    }
}

/// `(flags, count, addresses, sizes, kinds, …)`
unsafe fn before_data(binding: &'static Binding, frame: Frame) -> usize {
    if is_enabled() {
        data::announce(gcc::data_site(frame.return_address(), Model::Openacc));
        // SAFETY: the function has these arguments.
        let list = [1, 2, 3, 4].map(|at| unsafe { frame.argument(at) });
        // SAFETY: that is the call's list.
        let construct = unsafe { gcc::list::DataConstruct::of_call(binding.name(), list, 0) };
        // SAFETY: as above.
        unsafe { gcc::list::note_sizes(construct, list) };
        if verify::is_on() {
            // SAFETY: as above.
            unsafe { gcc::verified::begin_data(binding, construct, list) };
            return gcc::verified::followed_by_reading(binding.next());
        }
    }
    binding.next()
}

thread_local! {
    static NEXT_WAIT: Cell<usize> = const { Cell::new(0) };
}

unsafe fn before_wait(binding: &Binding, frame: Frame) -> usize {
    let next = binding.next();
    // SAFETY: the second argument counts those that follow.
    if !is_enabled() || unsafe { frame.argument(1) } as u32 as usize > WAIT_WORDS - 2 {
        return next;
    }
    NEXT_WAIT.set(next);
    wait as *const () as usize
}

unsafe extern "C-unwind" fn wait(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
    i: usize,
    j: usize,
    k: usize,
    l: usize,
) {
    let start_ns = shielded(recorder::now);
    // SAFETY: it is the function that was called, which ignores the words past its count.
    unsafe { transmute::<usize, Wait>(NEXT_WAIT.get())(a, b, c, d, e, f, g, h, i, j, k, l) };
    shielded(|| {
        start_ns.map(|start_ns| {
            scope::emit_call(CallKind::Wait, &data::WAIT, start_ns, recorder::now())
        })
    });
}
