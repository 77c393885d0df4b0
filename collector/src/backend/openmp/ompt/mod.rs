//! Attaches as the runtime's OMPT tool.

mod abi;
mod callbacks;
mod data;
mod device_trace;
mod devices;
mod other_tool;
pub mod parallel;
mod target;

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpucollect_format::definition::Runtime;

use crate::backend::interpose;
use crate::c_text::{c_bytes, text};
use crate::definitions;
use crate::guard::shielded;
use abi::{Data, Lookup, SetCallback, Tool};
pub use devices::is_cpu;
pub use other_tool::is_expected as expects_other_tool;
pub use target::reports_launches;

static VERSION: OnceLock<String> = OnceLock::new();
static ATTACHED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static WAS_ASKED: Cell<bool> = const { Cell::new(false) };
}

wrap!([ompt_start_tool] => ask_us_too);

/// Under `RTLD_DEEPBIND`, LLVM's runtime finds its own empty `ompt_start_tool` before ours.
unsafe extern "C" fn ask_us_too(omp_version: u32, version: *const c_char) -> *mut Tool {
    // SAFETY: that is the function's signature, and the arguments are the runtime's.
    unsafe {
        let next = interpose::next::<unsafe extern "C" fn(u32, *const c_char) -> *mut Tool>();
        WAS_ASKED.set(false);
        let tool = next(omp_version, version);
        if tool.is_null() && !WAS_ASKED.get() {
            ompt_start_tool(omp_version, version)
        } else {
            tool
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(omp_version: u32, version: *const c_char) -> *mut Tool {
    WAS_ASKED.set(true);
    let tool = shielded(|| {
        // SAFETY: these are the arguments of `ompt_start_tool`.
        let (other, version) =
            unsafe { (other_tool::start(omp_version, version), c_bytes(version)) };
        // A second runtime in the process gets the other tool alone: we keep state for one.
        let is_first = VERSION.set(version.map(text).unwrap_or_default()).is_ok();
        if !super::is_enabled() || (!is_first && !other.is_null()) {
            return other;
        }
        other_tool::adopt(other);
        Box::into_raw(Box::new(Tool {
            initialize: Some(initialize),
            finalize: Some(finalize),
            data: 0,
        }))
    });
    tool.unwrap_or(std::ptr::null_mut())
}

unsafe extern "C" fn initialize(lookup: Lookup, initial_device: c_int, _: Data) -> c_int {
    // SAFETY: the runtime passed its look-up function, and that is the type of this entry point.
    shielded(|| unsafe {
        if let Some(set_callback) = abi::look_up::<SetCallback>(lookup, c"ompt_set_callback") {
            callbacks::register(set_callback);
            ATTACHED.store(true, Relaxed);
        }
        other_tool::initialize(lookup, initial_device);
    });
    1
}

unsafe extern "C" fn finalize(_: Data) {
    shielded(other_tool::finalize);
}

pub fn is_attached() -> bool {
    ATTACHED.load(Relaxed)
}

fn is_intel() -> bool {
    VERSION.get().is_some_and(|version| version.starts_with("Intel"))
}

pub fn why_silent() -> &'static str {
    if is_attached() {
        "the offload runtime did not connect to OMPT (it needs a `libomp.so` on the library path)"
    } else if std::env::var("OMP_TOOL").is_ok_and(|value| value.eq_ignore_ascii_case("disabled")) {
        "OMP_TOOL=disabled turns OMPT off"
    } else {
        "the OpenMP runtime has no OMPT, or a tool linked into the program has taken it"
    }
}

/// Only a runtime that has called us about a device is known to report its transfers.
#[cold]
fn define_runtime(reports_transfers: bool, reports_allocations: bool) {
    definitions::runtime(Runtime {
        name: "OpenMP (OMPT)".into(),
        version: VERSION.get().filter(|version| !version.is_empty()).cloned(),
        reports_transfers,
        reports_allocations,
    });
}
