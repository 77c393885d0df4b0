//! A runtime takes only the first OMPT tool that it finds, which is us. So we start the one that
//! it would have found next, and share the events that we both want.

use std::ffi::{CStr, c_char, c_int};
use std::mem::{transmute, transmute_copy};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU64, AtomicUsize, Ordering::Relaxed};

use libloading::os::unix::{Library, RTLD_LAZY};

use super::abi::{self, Lookup, SetCallback, StartTool, Tool, event};
use crate::libraries;

static TOOL: AtomicPtr<Tool> = AtomicPtr::new(null_mut());
static LOOKUP: OnceLock<Lookup> = OnceLock::new();
/// The runtime's answer for each event that we registered, else 0.
static OURS: [AtomicI32; event::COUNT] = [const { AtomicI32::new(0) }; _];
static THEIRS: [AtomicUsize; event::COUNT] = [const { AtomicUsize::new(0) }; _];

/// Finds and starts the next tool, as the standard tells a runtime to. Null if there is none.
///
/// # Safety
/// The arguments are those of `ompt_start_tool`.
pub unsafe fn start(omp_version: u32, version: *const c_char) -> *mut Tool {
    let is_other = |&address: &usize| {
        libraries::containing(address)
            .is_some_and(|library| !libraries::is_collector(&library.path))
    };
    // LLVM's last resort, which keeps ThreadSanitizer from seeing races in the runtime.
    let archer = libraries::next_global(c"__tsan_init").map(|_| "libarcher.so".into());
    let loaded = listed().into_iter().chain(archer).filter_map(|path| {
        // SAFETY: the user asked for this library to be loaded as a tool; it stays loaded.
        unsafe {
            let library = Library::open(Some(&path), RTLD_LAZY);
            let library = std::mem::ManuallyDrop::new(
                library.inspect_err(|error| info!("OMPT tool {}: {error}", path.display())).ok()?,
            );
            Some(*library.get::<StartTool>("ompt_start_tool").ok()? as usize)
        }
    });
    let starters =
        libraries::next_global(c"ompt_start_tool").filter(is_other).into_iter().chain(loaded);
    // SAFETY: that is the function's type, and the caller's promise.
    let mut tools =
        starters.map(|start| unsafe { transmute::<usize, StartTool>(start)(omp_version, version) });
    tools.find(|tool| !tool.is_null()).unwrap_or(null_mut())
}

fn listed() -> Vec<PathBuf> {
    let listed = std::env::var_os("OMP_TOOL_LIBRARIES").unwrap_or_default();
    std::env::split_paths(&listed)
        .filter(|path| !path.as_os_str().is_empty() && !libraries::is_collector(path))
        .collect()
}

/// Whether the user has brought a tool, before the runtime starts one. libomp has a default.
pub fn is_expected() -> bool {
    let starters = [libraries::first_global, libraries::next_global]
        .map(|find| libraries::containing(find(c"ompt_start_tool")?));
    let is_tool = |library: libraries::Library| {
        !libraries::is_collector(&library.path) && !library.file_name().starts_with("libomp")
    };
    !listed().is_empty() || starters.into_iter().flatten().any(is_tool)
}

pub fn adopt(tool: *mut Tool) {
    if !tool.is_null() {
        TOOL.store(tool, Relaxed);
    }
}

#[inline(always)]
pub fn is_present() -> bool {
    !TOOL.load(Relaxed).is_null()
}

pub fn note_ours(event: usize, answer: c_int) {
    if answer >= abi::SET_SOMETIMES {
        OURS[event].store(answer, Relaxed);
        // The runtime calls only the newer form, from which we make the older for the other tool.
        match event {
            event::TARGET_EMI => note_ours(event::TARGET, answer),
            event::DATA_OP_EMI => note_ours(event::DATA_OP, answer),
            event::SUBMIT_EMI => note_ours(event::SUBMIT, answer),
            _ => {}
        }
    }
}

/// # Safety
/// `F` is the type of the event's callback.
#[inline(always)]
pub unsafe fn callback<F: Copy>(event: usize) -> Option<F> {
    let address = THEIRS[event].load(Relaxed);
    // SAFETY: the caller's promise.
    (address != 0).then(|| unsafe { transmute_copy(&address) })
}

/// The older callbacks pass ids where the newer pass slots. A beginning puts a new id in its slot.
///
/// # Safety
/// `slot` is null or the runtime's.
pub unsafe fn id(slot: *mut u64, endpoint: c_int) -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    // SAFETY: the caller's promise.
    let Some(slot) = (unsafe { slot.as_mut() }) else { return 0 };
    if endpoint & abi::BEGIN != 0 {
        *slot = LAST.fetch_add(1, Relaxed) + 1;
    }
    *slot
}

/// # Safety
/// `lookup` is the runtime's.
pub unsafe fn initialize(lookup: Lookup, initial_device: c_int) {
    // SAFETY: the tool gave us this structure to call in just this way.
    unsafe {
        if let Some(tool) = TOOL.load(Relaxed).as_mut()
            && LOOKUP.set(lookup).is_ok()
            && tool
                .initialize
                .is_none_or(|initialize| initialize(look_up, initial_device, &mut tool.data) == 0)
        {
            TOOL.store(null_mut(), Relaxed);
            THEIRS.iter().for_each(|callback| callback.store(0, Relaxed));
        }
    }
}

pub fn finalize() {
    // SAFETY: the tool gave us this structure to call in just this way, once.
    unsafe {
        if let Some(Tool { finalize: Some(finalize), data, .. }) =
            TOOL.swap(null_mut(), Relaxed).as_mut()
        {
            finalize(data);
        }
    }
}

unsafe extern "C" fn look_up(name: *const c_char) -> usize {
    // SAFETY: the tool passes a C string, as it would to the runtime.
    unsafe {
        if !name.is_null() && CStr::from_ptr(name) == c"ompt_set_callback" {
            return set_callback as SetCallback as usize;
        }
        LOOKUP.get().map_or(0, |lookup| lookup(name))
    }
}

unsafe extern "C" fn set_callback(event: c_int, callback: usize) -> c_int {
    match OURS.get(event as usize).map(|answer| answer.load(Relaxed)) {
        Some(answer @ 1..) => {
            THEIRS[event as usize].store(callback, Relaxed);
            answer
        }
        // SAFETY: it is the runtime's own function, called as we were.
        _ => unsafe {
            let set = LOOKUP
                .get()
                .and_then(|&lookup| abi::look_up::<SetCallback>(lookup, c"ompt_set_callback"));
            set.map_or(0, |set| set(event, callback))
        },
    }
}
