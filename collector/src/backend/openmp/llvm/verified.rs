//! LLVM's constructs under `verify`.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::rc::Rc;
use std::sync::{LazyLock, Mutex, PoisonError};

use gpucollect_digest::log::Ending;

use crate::backend::interpose::{self, Binding, Frame};
use crate::backend::openmp::construct::Launching;
use crate::backend::openmp::llvm_abi::{self, KernelArguments, Maps};
use crate::backend::openmp::{fallback, ompt};
use crate::guard::shielded;
use crate::verify::directives::{self, Device, Item, Launch};
use crate::{libraries, verify};

const TO: u64 = 1;
const FROM: u64 = 2;
const ALWAYS: u64 = 4;
const DELETE: u64 = 8;
const PRIVATE: u64 = 0x80;
/// From LLVM 22 on, an item that only attaches a pointer.
const ATTACH: u64 = 0x4000;
const NOT_CONTIGUOUS: u64 = 1 << 44;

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

/// # Safety
/// The arrays have `count` elements.
pub unsafe fn items(maps: Maps) -> Vec<Item> {
    let count = if maps.types.is_null() { 0 } else { maps.count };
    // SAFETY: the caller's promise.
    let item = |index: usize| unsafe {
        let (kind, address) = (*maps.types.add(index), *maps.addresses.add(index));
        let is_value = kind & llvm_abi::LITERAL != 0;
        let bytes = if is_value { 0 } else { *maps.sizes.add(index) };
        (kind & (PRIVATE | ATTACH | NOT_CONTIGUOUS) == 0).then(|| Item {
            address,
            bytes,
            argument: Some(index as u32),
            name: maps.declaration(index),
            to: kind & TO != 0,
            from: kind & FROM != 0,
            always: kind & ALWAYS != 0,
            deletes: kind & DELETE != 0,
            is_pointer: !is_value && bytes == 0,
            is_on_device: false,
        })
    };
    (0..count).filter_map(item).collect()
}

type Copy =
    unsafe extern "C" fn(*mut c_void, *const c_void, usize, usize, usize, c_int, c_int) -> c_int;

struct Offload {
    number: c_int,
    host: c_int,
    find: unsafe extern "C" fn(usize, c_int) -> usize,
    copy: Copy,
}

impl Offload {
    /// `runtime` is an address in the offload runtime.
    fn open(runtime: usize, device: i64) -> Option<Rc<dyn Device>> {
        static IS_DISABLED: LazyLock<bool> = LazyLock::new(|| {
            std::env::var("OMP_TARGET_OFFLOAD").is_ok_and(|it| it.eq_ignore_ascii_case("disabled"))
        });
        (!*IS_DISABLED).then_some(())?;
        let function =
            |name| libraries::sibling(runtime, name).or_else(|| libraries::first_global(name));
        // SAFETY: each function is given the type that the standard declares it with.
        unsafe {
            let ask =
                |name| Some(transmute::<usize, unsafe extern "C" fn() -> c_int>(function(name)?)());
            let number =
                if device == -1 { ask(c"omp_get_default_device")? } else { device as c_int };
            let host =
                ask(c"omp_get_initial_device").filter(|&host| (0..host).contains(&number))?;
            let find = transmute::<usize, unsafe extern "C" fn(usize, c_int) -> usize>(function(
                c"omp_get_mapped_ptr",
            )?);
            let copy = transmute::<usize, Copy>(function(c"omp_target_memcpy")?);
            Some(Rc::new(Self { number, host, find, copy }))
        }
    }
}

impl Device for Offload {
    fn find(&self, host_address: usize) -> Option<usize> {
        // SAFETY: it only looks the address up.
        Some(unsafe { (self.find)(host_address, self.number) }).filter(|&address| address != 0)
    }

    fn read(&self, address: usize, into: &mut [u8]) -> bool {
        // SAFETY: the slice has that length, and the device's range is mapped.
        unsafe {
            (self.copy)(
                into.as_mut_ptr().cast(),
                address as _,
                into.len(),
                0,
                0,
                self.host,
                self.number,
            ) == 0
        }
    }

    fn write(&self, address: usize, from: &[u8]) {
        // SAFETY: as above.
        unsafe {
            (self.copy)(
                address as _,
                from.as_ptr().cast(),
                from.len(),
                0,
                0,
                self.number,
                self.host,
            )
        };
    }

    fn is_cpu(&self) -> bool {
        ompt::is_cpu(self.number)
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
        let begun = Launch::begin(launching.kernel.site, &all, Offload::open(runtime, device));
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
        copied => directives::arrived(&copied, Offload::open(runtime, device).is_some()),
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
