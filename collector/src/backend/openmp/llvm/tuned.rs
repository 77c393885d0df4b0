//! Changes the teams and thread limit of an LLVM kernel.

use std::mem::transmute;
use std::sync::LazyLock;

use gpucollect_format::definition::SiteId;
use gpucollect_format::tuning::{Knobs, MOST_THREADS, Setting, SharedLoop};
use object::read::elf::ElfFile64;
use object::{Architecture, Endianness, Object, ObjectSection, ObjectSymbol};

use super::REGISTERED;
use crate::backend::interpose::{Binding, key};
use crate::backend::openmp::construct;
use crate::backend::openmp::llvm_abi::{self, Described, KernelArguments};
use crate::table::Table;
use crate::{libraries, tuning};

const NO_TEAMS: i32 = -1;

/// Only while the kernel is being launched, when its module is certain to be there.
pub fn setting(
    site: SiteId,
    address: usize,
    [teams, thread_limit]: [i32; 2],
    launch: Described,
) -> Option<&'static Setting> {
    (tuning::is_on() && launch.has_sizes).then_some(())?;
    let kernel = REGISTERED.get(&address);
    let mode = kernel.and_then(|kernel| {
        // SAFETY: it is the argument that `__tgt_register_lib` got.
        let images = unsafe {
            llvm_abi::images(kernel.descriptor, &libraries::containing(kernel.descriptor)?)
        };
        Some(of_kernel(&kernel.name, &images))
    });
    // A teams region has a trip count only if it is nothing but a `distribute` loop.
    let is_teams_loop = teams != NO_TEAMS && launch.trip_count.is_some();
    let (teams, threads) = match mode.filter(|_| is_teams_loop) {
        Some(Mode::Host) => (true, true),
        // `distribute simd` is compiled for one thread.
        Some(Mode::Spmd) => (true, thread_limit != 1),
        Some(Mode::Generic) => (true, false),
        Some(Mode::Other) | None => (false, false),
    };
    // The GPU plugins themselves hold the threads to what the kernel was compiled for.
    let knobs = Knobs::Openmp { teams, most_threads: if threads { MOST_THREADS } else { 0 } };
    let name = kernel.map(|kernel| kernel.name.as_str());
    tuning::setting_of_loop(
        tuning::Kernel { site, name, address, device: None, knobs },
        SharedLoop { teams, threads: mode == Some(Mode::Spmd) },
    )
}

/// For a GPU. Returns the teams and thread limit to call the runtime with.
///
/// # Safety
/// `setting` accepted these `arguments`, which the compiler builds on the stack for each launch.
pub unsafe fn rewrite(
    setting: &Setting,
    arguments: *mut KernelArguments,
    teams: i32,
    threads: i32,
) -> (i32, i32) {
    let teams = setting.gangs.map_or(teams, |teams| teams as i32);
    let threads = setting.vector.map_or(threads, |threads| threads as i32);
    // SAFETY: the caller's promise.
    unsafe {
        (*arguments).teams[0] = teams;
        (*arguments).thread_limit[0] = threads;
    }
    (teams, threads)
}

/// For the host device, whose kernel states its clauses to the host runtime itself, just before it
/// starts its teams. We state ours after it.
#[inline]
pub fn before_teams(binding: &Binding, ident: usize) {
    static FUNCTIONS: Table<usize, Option<(usize, usize)>> = Table::new();
    // SAFETY: the call only reads a system setting.
    static CORES: LazyLock<u64> =
        LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) } as u64);

    let launching = construct::with_current(|it| it.launching().copied()).flatten();
    let Some(origin) = launching.filter(|it| it.kernel.setting.is_some()).map(|it| it.origin())
    else {
        return;
    };
    let (teams, threads) = (origin.gangs.unwrap_or(0), origin.vector.unwrap_or(0));
    if teams.max(1) * u64::from(threads.max(1)) > *CORES {
        return notice_once!(
            "ignoring a tuning entry that wants more threads than this machine has cores"
        );
    }
    let functions = FUNCTIONS.get_or_insert_with(key(binding.next()), || {
        binding.sibling(c"__kmpc_global_thread_num").zip(binding.sibling(c"__kmpc_push_num_teams"))
    });
    let Some((thread_number, push_teams)) = *functions else { return };
    // SAFETY: these are the functions' signatures, and this is where the compiler calls them.
    unsafe {
        let thread = transmute::<usize, unsafe extern "C" fn(usize) -> i32>(thread_number)(ident);
        transmute::<usize, unsafe extern "C" fn(usize, i32, i32, i32)>(push_teams)(
            ident,
            thread,
            teams as i32,
            threads as i32,
        );
    }
}

/// LLVM's `OMPTgtExecModeFlags`, as far as they matter for changing a launch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// There is only code for the host device, which has no modes.
    Host,
    /// Every thread runs the region. A teams loop is then `distribute parallel for` or `simd`.
    Spmd,
    /// One thread of each team runs the region, and the others join in whatever is parallel.
    Generic,
    /// An unreadable image, or a mode such as "no loop", in which each thread takes one iteration.
    Other,
}

/// The least free among the images.
pub fn of_kernel(name: &str, images: &[&[u8]]) -> Mode {
    let modes = images.iter().map(|image| in_image(name, image).unwrap_or(Mode::Other));
    modes.max().unwrap_or(Mode::Other)
}

fn in_image(name: &str, image: &[u8]) -> Option<Mode> {
    let file = ElfFile64::<Endianness>::parse(image).ok()?;
    if matches!(file.architecture(), Architecture::X86_64 | Architecture::Aarch64) {
        return Some(Mode::Host);
    }
    let mode_in = |(suffix, offset): (&str, u64)| {
        let is_wanted = |symbol: &str| symbol.strip_prefix(name) == Some(suffix);
        let mut symbols = file.symbols().chain(file.dynamic_symbols());
        let symbol = symbols.find(|symbol| symbol.name().is_ok_and(is_wanted))?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        Some(match section.data_range(symbol.address() + offset, 1) {
            Ok(Some([2])) => Mode::Spmd,
            Ok(Some([1 | 3])) => Mode::Generic,
            _ => Mode::Other,
        })
    };
    [("_kernel_environment", 2), ("_exec_mode", 0)].into_iter().filter_map(mode_in).max()
}
