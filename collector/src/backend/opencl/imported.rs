//! Records the calls of a loader that has not taken our layer, such as NVIDIA's, which has no layers.
//!
//! Every caller is bound to the layer's own hooks. The first call that then reaches the layer too
//! shows that this loader has taken it, and from then on its calls are left to the layer.

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::vocabulary::Model;

use super::api::{INVALID_VALUE, Status};
use super::dispatch::{CORE_SLOTS, Dispatch};
use super::reentry::ForwardedCall;
use crate::backend::interpose::{Binding, Frame, key};
use crate::table::Table;
use crate::{config, elf, libraries};

/// The functions that we call ourselves, by their slots.
pub const CALLED_BY_US: [(usize, &CStr); 24] = [
    (1, c"clGetPlatformInfo"),
    (2, c"clGetDeviceIDs"),
    (3, c"clGetDeviceInfo"),
    (8, c"clGetContextInfo"),
    (9, c"clCreateCommandQueue"),
    (11, c"clReleaseCommandQueue"),
    (12, c"clGetCommandQueueInfo"),
    (20, c"clGetMemObjectInfo"),
    (21, c"clGetImageInfo"),
    (39, c"clGetKernelInfo"),
    (40, c"clGetKernelWorkGroupInfo"),
    (41, c"clWaitForEvents"),
    (42, c"clGetEventInfo"),
    (43, c"clRetainEvent"),
    (44, c"clReleaseEvent"),
    (45, c"clGetEventProfilingInfo"),
    (47, c"clFinish"),
    (48, c"clEnqueueReadBuffer"),
    (81, c"clSetEventCallback"),
    (83, c"clSetMemObjectDestructorCallback"),
    (101, c"clGetKernelArgInfo"),
    (102, c"clEnqueueFillBuffer"),
    (ADDRESS_FOR_PLATFORM, c"clGetExtensionFunctionAddressForPlatform"),
    (142, c"clGetKernelSubGroupInfo"),
];
const ADDRESS_FOR_ANY_PLATFORM: usize = 65;
const ADDRESS_FOR_PLATFORM: usize = 107;

struct Loader {
    functions: Dispatch,
    has_layer: AtomicBool,
}

/// What `before` hands to the wrapper that it sends the call to.
#[derive(Clone, Copy)]
pub struct Call {
    binding: &'static Binding,
    loader: &'static Loader,
    /// The function that the call goes to, even if its binding has yet to be resolved.
    target: usize,
}

thread_local! {
    static CALL: Cell<Option<Call>> = const { Cell::new(None) };
}

/// Where to send a call of the function in `slot`: to `wrapper`, or straight on.
#[inline(always)]
pub fn before(
    binding: &'static Binding,
    frame: Frame,
    (slot, name): (usize, &CStr),
    wrapper: usize,
) -> usize {
    static CALLERS: Table<(usize, usize), Option<(&Loader, usize)>> = Table::new();
    let (caller, next) = (frame.return_address(), binding.next());
    let find = || loader_and_target(binding, caller, slot, name);
    match *CALLERS.get_or_insert_with((key(caller), next), find) {
        Some((loader, target))
            if !loader.has_layer.load(Relaxed) && !ForwardedCall::leads_on_to(slot, target) =>
        {
            CALL.set(Some(Call { binding, loader, target }));
            wrapper
        }
        _ => next,
    }
}

impl Call {
    /// # Safety
    /// Only at the start of a wrapper that `before` has sent the call to.
    #[inline(always)]
    pub unsafe fn current() -> Self {
        // SAFETY: the caller's promise.
        unsafe { CALL.get().unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn functions(self) -> &'static Dispatch {
        &self.loader.functions
    }

    /// Gives `call` the function that the program would have called.
    #[inline(always)]
    pub fn forward<R>(self, slot: usize, call: impl FnOnce(usize) -> R) -> R {
        let (result, met_layer) =
            ForwardedCall::during(slot, self.target, || call(self.binding.next()));
        if met_layer {
            self.loader.has_layer.store(true, Relaxed);
        }
        result
    }
}

/// `None` for a call that is none of the program's.
#[cold]
fn loader_and_target(
    binding: &Binding,
    caller: usize,
    slot: usize,
    name: &CStr,
) -> Option<(&'static Loader, usize)> {
    (slot < CORE_SLOTS && config::get().enables(Model::Opencl)).then_some(())?;
    // This only picks whom we ask about objects. The call itself goes where the loader sends it.
    let as_the_caller_would = || libraries::containing(caller)?.symbol(name);
    let target =
        binding.target().or_else(|| libraries::first_global(name)).or_else(as_the_caller_would)?;
    let is_from_within = elf::find_map(|image| {
        let is_a_loader = || image.function(c"clGetPlatformIDs").is_some();
        let opens_a_driver = || slot == ADDRESS_FOR_ANY_PLATFORM && is_a_loader();
        image.contains(caller).then(|| {
            image.contains(target) || libraries::is_collector_image(image) || opens_a_driver()
        })
    });
    (is_from_within != Some(true)).then_some(())?;
    Some((Loader::around(target)?, target))
}

impl Loader {
    fn around(target: usize) -> Option<&'static Self> {
        static LOADERS: Table<usize, Loader> = Table::new();
        let find = |name| libraries::sibling(target, name);
        let identity = find(c"clGetEventProfilingInfo")?;
        Some(LOADERS.get_or_insert_with(identity, || {
            libraries::pin(identity);
            let functions = Dispatch::of_exports();
            for (slot, name) in CALLED_BY_US {
                let absent = match slot {
                    ADDRESS_FOR_PLATFORM => no_address as *const (),
                    _ => refusal as *const (),
                };
                functions.set(slot, find(name).unwrap_or(absent as usize));
            }
            Self { functions, has_layer: AtomicBool::new(false) }
        }))
    }
}

/// These two replace functions that a loader for an older OpenCL lacks.
extern "C" fn refusal() -> Status {
    INVALID_VALUE
}

extern "C" fn no_address() -> usize {
    0
}
