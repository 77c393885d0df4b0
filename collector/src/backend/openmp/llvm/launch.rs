//! `__tgt_target_kernel`, through which every kernel is launched.

use std::mem::transmute;

use gpucollect_format::definition::{Role, Runtime, Site, SiteId};
use gpucollect_format::event::Launch;
use gpucollect_format::vocabulary::{CallKind, Model};
use linkme::distributed_slice;

use super::{REGISTERED, list, tuned, verified};
use crate::backend::openmp::construct::{Construct, Kernel, Launching, Work};
use crate::backend::openmp::llvm_abi::{Ident, KernelArguments, Source};
use crate::backend::openmp::{TARGET, is_enabled, ompt};
use crate::binding::{Binding, ENTRY_POINTS, EntryPoint, Frame, key};
use crate::guard::shielded;
use crate::scope::{self, Origin};
use crate::table::Table;
use crate::{definitions, footprint, libraries, recorder, tuning, verify};

/// `(ident, device, teams, thread_limit, host_address, arguments)`
type TargetKernel = unsafe extern "C-unwind" fn(usize, usize, i32, i32, usize, usize) -> i32;

#[distributed_slice(ENTRY_POINTS)]
static TARGET_KERNEL: EntryPoint = EntryPoint {
    name: c"__tgt_target_kernel",
    hook: target_kernel,
    is_looked_up: false,
    member: 0,
};

/// By the address that stands for each on the host.
static KERNELS: Table<usize, Option<Kernel>> = Table::new();

/// It makes the call itself, which saves handing what it knows to a wrapper.
extern "C-unwind" fn target_kernel(binding: &'static Binding, frame: Frame) -> usize {
    // SAFETY: it is the frame of a call of that function.
    unsafe {
        match KERNELS.get(&key(frame.argument(4))) {
            Some(Some(kernel))
                if kernel.setting.is_none() && !kernel.is_verified && ompt::reports_launches() =>
            {
                let construct = construct(frame, launching(kernel, frame), None);
                let failure = construct.around(|| call(binding, frame));
                if !construct.submitted.get() {
                    finish_unreported(&construct, true, failure != 0);
                }
                frame.return_value(failure as usize)
            }
            known => unusual_launch(binding, frame, known.is_none()),
        }
    }
}

/// A kernel's first, or one that is tuned, verified or hidden from OMPT.
#[inline(never)]
unsafe fn unusual_launch(binding: &Binding, frame: Frame, is_first: bool) -> usize {
    // SAFETY: it is the frame of a call of that function, and the setting was looked up for it.
    unsafe {
        let define = || first_launch(binding, frame);
        let Some(Some(kernel)) =
            shielded(|| KERNELS.get_or_insert_with(key(frame.argument(4)), define))
        else {
            return binding.next();
        };
        let (asked, arguments) = (launching(kernel, frame), frame.argument(5) as *mut _);
        if let Some(setting) = kernel.setting {
            let (teams, thread_limit) =
                tuned::rewrite(setting, arguments, asked.teams, asked.thread_limit);
            frame.set_argument::<2>(teams as usize);
            frame.set_argument::<3>(thread_limit as usize);
        }
        let launch = || {
            let (launching, is_reported) = (launching(kernel, frame), ompt::reports_launches());
            let entered_ns = (is_first || !is_reported).then(|| shielded(recorder::now)).flatten();
            let construct = construct(frame, launching, entered_ns);
            if !is_reported {
                shielded(|| scope::enter_kernel(launching.origin()));
            }
            let failure = construct.around(|| call(binding, frame));
            if !is_reported || !construct.submitted.get() {
                finish_unreported(&construct, is_reported, failure != 0);
            }
            failure
        };
        let runtime = (binding.next(), frame.argument(1) as i64);
        let failure = if kernel.is_verified {
            verified::kernel(asked, runtime, arguments, launch)
        } else {
            launch()
        };
        frame.return_value(failure as usize)
    }
}

#[inline(always)]
unsafe fn launching(kernel: &'static Kernel, frame: Frame) -> Launching {
    // SAFETY: the function has these arguments, which are the compiler's.
    unsafe {
        let described = KernelArguments::describe(frame.argument(5) as *const _, kernel.is_intel);
        let (teams, thread_limit) = (frame.argument(2) as i32, frame.argument(3) as i32);
        Launching { kernel, described, teams, thread_limit }
    }
}

#[inline(always)]
unsafe fn construct(frame: Frame, launching: Launching, entered_ns: Option<u64>) -> Construct {
    // SAFETY: the function has this argument.
    let ident = unsafe { frame.argument(0) } as *const Ident;
    Construct::new(ident, Work::Kernel(launching), frame.return_address(), entered_ns)
}

#[inline(always)]
unsafe fn call(binding: &Binding, frame: Frame) -> i32 {
    // SAFETY: it is the function that was called, called as we were.
    unsafe {
        let (next, at) =
            (transmute::<usize, TargetKernel>(binding.next()), |index| frame.argument(index));
        next(at(0), at(1), at(2) as i32, at(3) as i32, at(4), at(5))
    }
}

/// `None` while this back end is off.
unsafe fn first_launch(binding: &Binding, frame: Frame) -> Option<Kernel> {
    is_enabled().then_some(())?;
    let is_intel = binding.sibling(c"__tgt_push_code_location").is_some();
    // SAFETY: the function has these arguments.
    unsafe {
        let [ident, address, arguments] = [0, 4, 5].map(|index| frame.argument(index));
        let site = kernel_site(address, Source::from_ident(ident as *const Ident));
        let launch = KernelArguments::describe(arguments as *const _, is_intel);
        definitions::variables(site, launch.maps.map(|maps| maps.variables()).unwrap_or_default());
        footprint::define(site, launch.maps.into_iter().flat_map(|maps| list::items(maps)));
        let clauses = [2, 3].map(|index| frame.argument(index) as i32);
        Some(Kernel {
            site,
            setting: tuned::setting(site, address, clauses, launch),
            is_intel,
            is_verified: verify::is_on(),
        })
    }
}

fn kernel_site(address: usize, Source { file, function, line }: Source) -> SiteId {
    let name = REGISTERED.get(&address).map(|kernel| kernel.name.clone());
    // Without `-g`, the name still ends in the line: `…_axpy_l9`.
    let line = line.or_else(|| name.as_ref()?.rsplit_once("_l")?.1.split('_').next()?.parse().ok());
    // `tune` compares the module's date with the source's before it reads the source.
    let code = (name.is_none() || tuning::is_on()).then(|| libraries::code_at(address)).flatten();
    definitions::site(Site {
        role: Some(Role::Kernel),
        model: Some(Model::Openmp),
        name,
        file,
        line,
        function,
        code,
        ..Site::default()
    })
}

/// A launch that OMPT said nothing of: it falls back to the host, or OMPT does not reach us.
#[cold]
#[inline(never)]
fn finish_unreported(construct: &Construct, is_reported: bool, falls_back: bool) {
    let origin = construct.launching().map(|launching| launching.origin());
    shielded(|| origin.map(|origin| record_unreported(construct, origin, is_reported, falls_back)));
}

fn record_unreported(construct: &Construct, origin: Origin, is_reported: bool, falls_back: bool) {
    let unclaimed = if is_reported { Some(origin) } else { scope::close_kernel() };
    if construct.submitted.get() {
        return;
    }
    let end_ns = recorder::now();
    let start_ns = construct.entered_ns.unwrap_or(end_ns);
    let launch = Launch {
        start_ns,
        end_ns,
        site: Some(origin.site),
        thread: recorder::thread(),
        ..Launch::default()
    };
    if falls_back {
        // The program runs its host version once we have returned.
        let launch = origin.stamp(Launch { start_ns: end_ns, host_fallback: true, ..launch });
        return ompt::parallel::time_fallback(launch);
    }
    warn_once!(
        "{}, so OpenMP transfers are not observed and kernel times include them",
        ompt::why_silent()
    );
    static RUNTIME: std::sync::Once = std::sync::Once::new();
    RUNTIME.call_once(|| {
        definitions::runtime(Runtime { name: "LLVM OpenMP offload".into(), ..Runtime::default() })
    });
    match unclaimed {
        Some(origin) => recorder::emit(
            origin.stamp(Launch { untimed: construct.entered_ns.is_none(), ..launch }),
        ),
        None => scope::emit_call(CallKind::Launch, &TARGET, start_ns, end_ns),
    }
}
