//! LLVM's entry points, for what OMPT lacks: names, lines, thread limits and trip counts.

mod alias;
mod fork;
mod tuned;
mod verified;

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::mem::transmute;

use gpucollect_format::definition::{Role, Runtime, Site, SiteId};
use gpucollect_format::event::Launch;

use gpucollect_format::vocabulary::{CallKind, Model};

use super::construct::{Construct, Kernel, Launching, Work};
use super::llvm_abi::{self, Ident, KernelArguments, Maps, Source};
use super::{TARGET, is_enabled, ompt};
use crate::backend::interpose::{Binding, Frame, key};
use crate::guard::shielded;
use crate::scope::{self, Origin};
use crate::table::Table;
use crate::{definitions, footprint, libraries, recorder, tuning, verify};

type TargetKernel =
    unsafe extern "C-unwind" fn(*const Ident, i64, i32, i32, usize, *const KernelArguments) -> i32;
/// The `nowait` forms have four more arguments than the others, which ignore them.
type DataConstruct = unsafe extern "C-unwind" fn(
    *const Ident,
    i64,
    i32,
    usize,
    *const usize,
    *const usize,
    *const u64,
    *const *const c_char,
    usize,
    usize,
    usize,
    usize,
    usize,
);

/// By the address that stands for a kernel on the host.
static REGISTERED: Table<usize, Registered> = Table::new();

struct Registered {
    name: String,
    descriptor: usize,
}

/// What a hook hands to the wrapper that it sends the call to.
#[derive(Clone, Copy)]
struct Call {
    next: usize,
    /// Of a data construct's function.
    name: &'static CStr,
    return_address: usize,
    kernel: Option<&'static Kernel>,
    is_first: bool,
}

thread_local! {
    static CALL: Cell<Call> = const { Cell::new(Call { next: 0, name: c"", return_address: 0, kernel: None, is_first: false }) };
}

interpose!(register: __tgt_register_lib);
interpose!(before_kernel: __tgt_target_kernel);
interpose!(before_data:
    __tgt_target_data_begin_mapper,
    __tgt_target_data_end_mapper,
    __tgt_target_data_update_mapper,
    __tgt_target_data_begin_nowait_mapper,
    __tgt_target_data_end_nowait_mapper,
    __tgt_target_data_update_nowait_mapper
);

unsafe fn register(binding: &Binding, frame: Frame) -> usize {
    // SAFETY: the one argument is the image's descriptor.
    let descriptor = unsafe { frame.argument(0) };
    if let Some(module) = libraries::containing(descriptor) {
        // SAFETY: as above.
        let entries = unsafe { llvm_abi::entries(descriptor, &module) };
        let (kernels, globals): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.2 == 0);
        for (address, name, _) in kernels {
            REGISTERED.insert(address, Registered { name, descriptor });
        }
        if verify::is_on() {
            verified::declare(globals.into_iter());
        }
    }
    if is_enabled() {
        alias::introduce_libomp();
    }
    binding.next()
}

/// `(ident, device, teams, thread_limit, host_address, arguments)`
#[inline(always)]
unsafe fn before_kernel(binding: &Binding, frame: Frame) -> usize {
    static KERNELS: Table<usize, Option<Kernel>> = Table::new();
    // SAFETY: the function has these arguments.
    let address = unsafe { frame.argument(4) };
    let (next, known) = (binding.next(), KERNELS.get(&key(address)));
    let kernel = known.unwrap_or_else(|| {
        // SAFETY: as above.
        KERNELS.get_or_insert_with(key(address), move || unsafe { first_launch(binding, frame) })
    });
    let Some(kernel) = kernel else { return next };
    let (return_address, is_first) = (frame.return_address(), known.is_none());
    CALL.set(Call { next, name: c"", return_address, kernel: Some(kernel), is_first });
    (if kernel.is_verified { verified_kernel as TargetKernel } else { target_kernel }) as usize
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
        footprint::define(site, launch.maps.into_iter().flat_map(|maps| verified::items(maps)));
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

unsafe extern "C-unwind" fn target_kernel(
    ident: *const Ident,
    device: i64,
    teams: i32,
    thread_limit: i32,
    address: usize,
    arguments: *const KernelArguments,
) -> i32 {
    let Call { next, return_address, kernel, is_first, .. } = CALL.get();
    // SAFETY: only `before_kernel` sends calls here, and it has set the kernel.
    let kernel = unsafe { kernel.unwrap_unchecked() };
    let (teams, thread_limit) = match kernel.setting {
        // SAFETY: the setting was looked up for this kernel's arguments.
        Some(setting) => unsafe {
            tuned::rewrite(setting, arguments.cast_mut(), teams, thread_limit)
        },
        None => (teams, thread_limit),
    };
    // SAFETY: they are what the compiler passed.
    let described = unsafe { KernelArguments::describe(arguments, kernel.is_intel) };
    let launching = Launching { kernel, described, teams, thread_limit };
    let is_reported = ompt::reports_launches();
    let entered_ns = (is_first || !is_reported).then(|| shielded(recorder::now)).flatten();
    let construct = Construct {
        ident,
        work: Work::Kernel(launching),
        return_address,
        entered_ns,
        submitted: Cell::new(false),
    };
    if !is_reported {
        shielded(|| scope::enter_kernel(launching.origin()));
    }
    // SAFETY: it is the function that was called, called as we were.
    let failure = construct.around(|| unsafe {
        transmute::<usize, TargetKernel>(next)(
            ident,
            device,
            teams,
            thread_limit,
            address,
            arguments,
        )
    });
    if !is_reported || !construct.submitted.get() {
        shielded(|| finish_unreported(&construct, launching.origin(), is_reported, failure != 0));
    }
    failure
}

unsafe extern "C-unwind" fn verified_kernel(
    ident: *const Ident,
    device: i64,
    teams: i32,
    thread_limit: i32,
    address: usize,
    arguments: *const KernelArguments,
) -> i32 {
    let call = CALL.get();
    // SAFETY: only `before_kernel` sends calls here, with the compiler's arguments.
    unsafe {
        let kernel = call.kernel.unwrap_unchecked();
        let described = KernelArguments::describe(arguments, kernel.is_intel);
        let launching = Launching { kernel, described, teams, thread_limit };
        verified::kernel(launching, (call.next, device), arguments.cast_mut(), || {
            target_kernel(ident, device, teams, thread_limit, address, arguments)
        })
    }
}

/// A launch that OMPT said nothing of: it falls back to the host, or OMPT does not reach us.
#[cold]
fn finish_unreported(construct: &Construct, origin: Origin, is_reported: bool, falls_back: bool) {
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

unsafe fn before_data(binding: &Binding, frame: Frame) -> usize {
    let next = binding.next();
    if !is_enabled() {
        return next;
    }
    CALL.set(Call {
        next,
        name: binding.name(),
        return_address: frame.return_address(),
        ..CALL.get()
    });
    data_construct as *const () as usize
}

unsafe extern "C-unwind" fn data_construct(
    ident: *const Ident,
    device: i64,
    count: i32,
    bases: usize,
    addresses: *const usize,
    sizes: *const usize,
    types: *const u64,
    names: *const *const c_char,
    mappers: usize,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
) {
    let Call { next, name, return_address, .. } = CALL.get();
    let maps = Maps { count: count.max(0) as usize, addresses, sizes, types, names };
    if name.to_bytes().starts_with(b"__tgt_target_data_begin") {
        // SAFETY: the arrays have `count` elements.
        let array = |index| unsafe { (*addresses.add(index), *sizes.add(index)) };
        let arrays = (0..maps.count).map(array).filter(|&(_, bytes)| bytes > 0);
        arrays.for_each(|(address, bytes)| footprint::SIZES.put(address, bytes));
    }
    let entered_ns = shielded(recorder::now);
    let construct = Construct {
        ident,
        work: Work::Data(maps),
        return_address,
        entered_ns,
        submitted: Cell::new(false),
    };
    let call = || {
        // SAFETY: it is the function that was called, called as we were.
        construct.around(|| unsafe {
            transmute::<usize, DataConstruct>(next)(
                ident, device, count, bases, addresses, sizes, types, names, mappers, a, b, c, d,
            );
        })
    };
    match verify::is_on() {
        // SAFETY: the maps are this call's.
        true => unsafe { verified::data(name.to_bytes(), maps, (next, device), call) },
        false => call(),
    }
}
