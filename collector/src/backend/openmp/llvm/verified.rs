//! LLVM's constructs under `verify`.

use std::ffi::c_int;
use std::mem::transmute;
use std::rc::Rc;
use std::sync::{LazyLock, Mutex, PoisonError};

use gpucollect_digest::log::Ending;

use super::list::{FROM, TO, items};
use crate::backend::interpose::{self, Binding, Frame};
use crate::backend::openmp::construct::Launching;
use crate::backend::openmp::llvm_abi::{self, KernelArguments, Maps};
use crate::backend::openmp::{fallback, ompt};
use crate::guard::shielded;
use crate::map_item::Item;
use crate::verify::directives::{self, Device, Launch};
use crate::verify::openmp_device::OpenmpDevice;
use crate::{libraries, verify};

/// The variables of `declare target`, which a kernel uses without being given them.
static GLOBALS: Mutex<Vec<Item>> = Mutex::new(Vec::new());

pub fn declare(globals: impl Iterator<Item = (usize, String, usize)>) {
    let item = |(address, name, bytes)| Item {
        address,
        bytes,
        name: Some((name, None)),
        ..Item::default()
    };
    let items = Vec::from_iter(globals.map(item));
    directives::enter_data(&items);
    GLOBALS.lock().unwrap_or_else(PoisonError::into_inner).extend(items);
}

/// `runtime` is an address in the offload runtime.
fn open(runtime: usize, device: i64) -> Option<Rc<dyn Device>> {
    type Find = unsafe extern "C" fn(usize, c_int) -> usize;
    static IS_DISABLED: LazyLock<bool> = LazyLock::new(|| {
        std::env::var("OMP_TARGET_OFFLOAD").is_ok_and(|it| it.eq_ignore_ascii_case("disabled"))
    });
    (!*IS_DISABLED).then_some(())?;
    let function =
        |name: &_| libraries::sibling(runtime, name).or_else(|| libraries::first_global(name));
    // SAFETY: they are the runtime's functions, with the types that the standard gives them.
    unsafe {
        let mapped = transmute::<usize, Find>(function(c"omp_get_mapped_ptr")?);
        let find = move |address, number| Some(mapped(address, number)).filter(|&it| it != 0);
        OpenmpDevice::open(function, (device != -1).then_some(device as c_int), find, ompt::is_cpu)
    }
}

/// Runs `launch`, whose arguments it may have changed.
///
/// # Safety
/// `arguments` are those of `launching`, and `runtime` is the function that takes them.
#[cold]
pub unsafe fn kernel(
    launching: Launching,
    (runtime, device): (usize, i64),
    arguments: *mut KernelArguments,
    launch: impl FnOnce() -> i32,
) -> i32 {
    let mut types = Vec::new();
    // SAFETY: the caller's promise. The compiler's arguments are on its stack, and the runtime
    // writes to them too.
    let begun = shielded(|| unsafe {
        fallback::end_late();
        let maps = launching.described.maps?;
        let globals = GLOBALS.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let all = [items(maps), globals].concat();
        let begun = Launch::begin(launching.kernel.site, &all, open(runtime, device));
        for item in begun.repaired_arguments() {
            if types.is_empty() {
                types.extend(std::slice::from_raw_parts(maps.types, maps.count));
                (*arguments).types = types.as_ptr();
            }
            types[item.argument? as usize] |= FROM | if item.to { TO } else { 0 };
        }
        // The kernel must have ended when the call returns.
        if launching.described.nowait {
            (*arguments).flags &= !llvm_abi::NOWAIT;
        }
        Some(begun)
    });
    let failure = launch();
    shielded(|| match begun.flatten() {
        Some(begun) if failure == 0 => begun.end(Ending { on_device: true, is_late: false }),
        // A region with neither teams nor threads asks for -1 teams.
        Some(begun) => {
            fallback::begin(begun, launching.teams >= 0 || launching.described.trip_count.is_some())
        }
        None => {}
    });
    failure
}

/// Runs `construct`, which is a call of the function with this name.
///
/// # Safety
/// `maps` are its arguments.
#[cold]
pub unsafe fn data(
    name: &[u8],
    maps: Maps,
    (runtime, device): (usize, i64),
    construct: impl FnOnce(),
) {
    let copied = shielded(|| {
        fallback::end_late();
        // SAFETY: the caller's promise.
        let items = unsafe { items(maps) };
        match name.strip_prefix(b"__tgt_target_data_") {
            Some([b'b', ..]) => directives::enter_data(&items),
            Some([b'e', ..]) => return directives::exit_data(&items),
            _ => return items,
        }
        Vec::new()
    });
    construct();
    shielded(|| match copied.unwrap_or_default() {
        copied if !copied.iter().any(|item| item.from) => {}
        _ if name.ends_with(b"nowait_mapper") => verify::copies::skip_asynchronous(),
        copied => directives::arrived(&copied, open(runtime, device).is_some()),
    });
}

interpose!(before_allocation: omp_target_alloc);
interpose!(before_release: omp_target_free);

unsafe fn before_allocation(binding: &'static Binding, _: Frame) -> usize {
    interpose::CALLED.set(Some(binding));
    if verify::is_on() { allocate as *const () as usize } else { binding.next() }
}

unsafe extern "C" fn allocate(bytes: usize, device: c_int) -> usize {
    // SAFETY: that is the function's signature, and the hook has just set its binding.
    let address =
        unsafe { interpose::next::<unsafe extern "C" fn(usize, c_int) -> usize>()(bytes, device) };
    if address != 0 {
        shielded(|| {
            directives::enter_data(&[Item {
                address,
                bytes,
                is_on_device: true,
                ..Item::default()
            }])
        });
    }
    address
}

/// `(address, device)`
unsafe fn before_release(binding: &Binding, frame: Frame) -> usize {
    if verify::is_on() {
        fallback::end_late();
        // SAFETY: the function has this argument.
        let address = unsafe { frame.argument(0) };
        directives::exit_data(&[Item { address, deletes: true, ..Item::default() }]);
    }
    binding.next()
}
