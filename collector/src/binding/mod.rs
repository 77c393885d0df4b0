//! Binds callers to our hooks as each library loads. See docs/architecture.md.
//!
//! We export no runtime's functions. The loader resolves every import as it would without us, and
//! we then put a stub between that import and its definition.

mod imports;
mod lookup;
mod stub;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use linkme::distributed_slice;

use crate::elf::{self, Image};
use crate::{guard, libraries};
use imports::Filter;
pub use stub::{Binding, EntryPoint, Frame, Hook};

/// The runtimes' functions, which `interpose!` adds.
#[distributed_slice]
pub static ENTRY_POINTS: [EntryPoint];

/// The C library's.
#[distributed_slice]
pub static PROCESS_ENTRY_POINTS: [EntryPoint];

/// Entry points that are too many to list in every process: they are made when a name asks for one.
pub struct Family {
    /// The first four bytes of its names.
    pub starts: &'static [&'static std::ffi::CStr],
    /// A library that has the family has one of these.
    pub members: &'static [&'static std::ffi::CStr],
    pub find: fn(name: &[u8]) -> Option<&'static EntryPoint>,
}

#[distributed_slice]
pub static FAMILIES: [Family];

fn in_family(name: &[u8]) -> Option<&'static EntryPoint> {
    let has =
        |family: &&Family| family.starts.iter().any(|start| name.starts_with(start.to_bytes()));
    (FAMILIES.iter().find(has)?.find)(name)
}

/// What `dlsym(RTLD_DEFAULT, name)` gives the caller at an address, if not what the loader would.
pub type Answer = fn(name: &[u8], caller: usize) -> Option<usize>;

/// For runtimes that look for a tool by a function whose export would mislead others.
#[distributed_slice]
pub static DEFAULT_ANSWERS: [Answer];

static IS_OFF: AtomicBool = AtomicBool::new(false);
/// The loader's count of loads when we last bound, and of unloads when we last freed bindings.
static LOADS: AtomicU64 = AtomicU64::new(0);
static UNLOADS: AtomicU64 = AtomicU64::new(0);
/// Its count of unloads when we last bound a caller of a runtime.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

fn entry_points() -> impl Iterator<Item = &'static EntryPoint> {
    ENTRY_POINTS.iter().chain(PROCESS_ENTRY_POINTS)
}

/// A table key for an address in a library. It changes when another may have taken that address.
#[inline(always)]
pub fn key(address: usize) -> usize {
    address ^ GENERATION.load(Relaxed).rotate_right(16)
}

/// For the constructor. Usually an earlier library's has already had everything bound.
pub fn start(is_wanted: bool) {
    IS_OFF.store(!is_wanted, Relaxed);
    if is_wanted && LOADS.load(Relaxed) == 0 {
        bind_new_libraries(|_| true);
    }
}

/// Each library's `_init` calls this if anyone defines it, which only a program built for gprof
/// does. That is after the loader has relocated the library, and before its constructors.
#[cfg(not(test))]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn __gmon_start__() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("endbr64", "mov rdi, [rsp]", "jmp {}", sym library_starts);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("mov x0, x30", "b {}", sym library_starts);
}

#[cfg_attr(test, allow(dead_code))]
extern "C" fn library_starts(caller: usize) {
    guard::shielded(|| {
        // Our own call comes just before our constructor, which knows whether we are wanted.
        if IS_OFF.load(Relaxed) || loads() == LOADS.load(Relaxed) || libraries::is_own(caller) {
            return;
        }
        // In `dlopen` the loader holds its lock, so no other thread's library is half loaded.
        // While the program starts it holds none, and a constructor may have started a thread.
        let is_first = LOADS.load(Relaxed) == 0;
        let at_start = libraries::loaded_at_start();
        if is_first || libraries::position(caller).is_some_and(|position| position >= at_start) {
            crate::stack::with_room(|| bind_new_libraries(|_| true));
        }
    });
}

fn loads() -> u64 {
    elf::find_map(|image| Some(image.loads_and_unloads().0)).unwrap_or(0)
}

/// `are_whole` is asked, with the count of loads, whether every library has been relocated.
fn bind_new_libraries(are_whole: impl Fn(u64) -> bool) {
    with_list_locked(|(loads, unloads)| {
        if !are_whole(loads) {
            return;
        }
        if UNLOADS.swap(unloads, Relaxed) != unloads {
            Binding::free_unused();
        }
        let filter = Filter::new();
        for_each_since(LOADS.swap(loads, Relaxed), |image| {
            let mut patcher = elf::Patcher::new(image);
            imports::each_unbound(image, &filter, |import| {
                let is_bound = import.bind(&mut patcher).is_some();
                if import.is_runtime() {
                    GENERATION.store(unloads as usize, Relaxed);
                    if !is_bound {
                        warn_unbound(image, import.entry_point, "could not be changed in memory");
                    }
                }
            });
        });
    });
}

/// For exit. A library that has no `_init`, and that nobody looked a function up in, escapes us.
pub fn warn_of_missed_libraries() {
    if IS_OFF.load(Relaxed) || loads() == LOADS.load(Relaxed) {
        return;
    }
    let filter = Filter::new();
    for_each_since(LOADS.load(Relaxed), |image| {
        imports::each_unbound(image, &filter, |import| {
            if import.is_runtime() {
                warn_unbound(image, import.entry_point, "was loaded without our being told");
            }
        });
    });
}

fn warn_unbound(image: Image, entry_point: &EntryPoint, cause: &str) {
    let library = if image.path().is_empty() { b"the program" } else { image.path() };
    let (library, name) = (library.escape_ascii(), entry_point.name.to_string_lossy());
    warn_once!("calls of {name} from {library} are not recorded: it {cause}");
}

/// Keeps libraries from coming and going, and other threads from binding.
fn with_list_locked<T>(work: impl FnOnce((u64, u64)) -> T) -> Option<T> {
    let mut work = Some(work);
    elf::find_map(|image| Some(work.take()?(image.loads_and_unloads())))
}

/// The loader adds at the end of its list, so these are at most the last few. No collector is one.
fn for_each_since(earlier_loads: u64, mut visit: impl FnMut(Image)) {
    with_list_locked(|(loads, _)| {
        let mut left = 0;
        elf::for_each(|_| left += 1);
        elf::for_each(|image| {
            if left <= loads - earlier_loads && !libraries::is_collector_image(image) {
                visit(image);
            }
            left -= 1;
        });
    });
}
