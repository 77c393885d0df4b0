//! GCC's constructs under `verify`. OpenMP and OpenACC pass their lists alike.

use std::cell::RefCell;
use std::ffi::{CStr, c_int};
use std::mem::transmute;
use std::rc::Rc;

use gpucollect_digest::log::Ending;
use gpucollect_format::definition::SiteId;

use crate::backend::interpose::{self, Binding, Frame};
use crate::guard::shielded;
use crate::local::per_thread;
use crate::verify;
use crate::verify::directives::{self, Device, Item, Launch};

/// Of `gomp_map_kind`.
const TO: u8 = 1;
const FROM: u8 = 2;
const ALWAYS: u8 = 0x10;
const IMPLICIT: u8 = 0x60;
const FORCE: u8 = 0x80;
const PRESENT: u8 = 6;
const DELETE: u8 = 7;
const IF_PRESENT: u8 = 0xb;
const VALUE: u8 = 0xd;
const POINTER_INTO_MAPPED: u8 = 0xf;
const RELEASE: u8 = 0x17;
/// From GCC 14 on, with `FORCE`.
const MUST_BE_PRESENT: u8 = 4;

/// A construct's `count, addresses, sizes, kinds`.
pub type List = [usize; 4];

struct Thread {
    /// The items of the `data` constructs that it is in.
    scopes: Vec<Vec<Item>>,
    /// OpenACC's entry points are variadic, so its profiling interface tells of their ends.
    computing: Option<(&'static Binding, Launch)>,
    /// What the OpenACC construct that it is in copies to the host.
    copying: Option<(&'static Binding, Vec<Item>)>,
}

per_thread! {
    static THREAD: RefCell<Thread> = const { RefCell::new(Thread { scopes: Vec::new(), computing: None, copying: None }) };
}

/// # Safety
/// The arrays have `count` elements.
unsafe fn items([count, addresses, sizes, kinds]: List) -> Vec<Item> {
    let item = |index: usize| {
        // SAFETY: the caller's promise. The alignment is in a kind's upper byte.
        let (address, size, kind) = unsafe {
            let word = |array: usize| *(array as *const usize).add(index);
            (word(addresses), word(sizes), *(kinds as *const u16).add(index) as u8)
        };
        let kind = if kind & IMPLICIT == IMPLICIT { kind & !IMPLICIT } else { kind };
        let kind = if kind & FORCE != 0 { kind & !(FORCE | MUST_BE_PRESENT) } else { kind };
        let is_copy = kind & !(TO | FROM | ALWAYS) == 0 && kind != ALWAYS;
        let bytes = match kind {
            PRESENT | DELETE | IF_PRESENT | RELEASE => size,
            VALUE | POINTER_INTO_MAPPED => 0,
            _ => is_copy.then_some(size)?,
        };
        let has = |flag: u8| is_copy && kind & flag != 0;
        Some(Item {
            address,
            bytes,
            argument: Some(index as u32),
            to: has(TO),
            from: has(FROM),
            always: has(ALWAYS),
            deletes: kind == DELETE,
            is_pointer: bytes == 0 && kind != VALUE,
            ..Item::default()
        })
    };
    (0..count).filter_map(item).collect()
}

/// OpenACC's routines also reach what OpenMP has mapped on the same device.
struct Accelerator {
    find: unsafe extern "C" fn(usize) -> usize,
    read: unsafe extern "C" fn(usize, usize, usize),
    write: unsafe extern "C" fn(usize, usize, usize),
}

impl Accelerator {
    fn new(binding: &Binding) -> Option<Rc<dyn Device>> {
        type Copy = unsafe extern "C" fn(usize, usize, usize);
        // SAFETY: each function is given the type that the standard declares it with.
        unsafe {
            let copy = |name| Some(transmute::<usize, Copy>(binding.sibling(name)?));
            let find = transmute::<usize, unsafe extern "C" fn(usize) -> usize>(
                binding.sibling(c"acc_deviceptr")?,
            );
            Some(Rc::new(Self {
                find,
                read: copy(c"acc_memcpy_from_device")?,
                write: copy(c"acc_memcpy_to_device")?,
            }))
        }
    }
}

impl Device for Accelerator {
    fn find(&self, host_address: usize) -> Option<usize> {
        // SAFETY: it only looks the address up.
        Some(unsafe { (self.find)(host_address) }).filter(|&address| address != 0)
    }

    fn read(&self, address: usize, into: &mut [u8]) -> bool {
        // SAFETY: the slice has that length, and the device's range is mapped.
        unsafe { (self.read)(into.as_mut_ptr() as usize, address, into.len()) };
        true
    }

    fn write(&self, address: usize, from: &[u8]) {
        // SAFETY: as above.
        unsafe { (self.write)(address, from.as_ptr() as usize, from.len()) };
    }

    fn is_cpu(&self) -> bool {
        false
    }
}

/// # Safety
/// `list` is that of the call which `binding` is for.
#[cold]
pub unsafe fn begin_launch(
    binding: &Binding,
    site: SiteId,
    list: List,
    may_offload: bool,
) -> Launch {
    // SAFETY: the caller's promise.
    Launch::begin(
        site,
        &unsafe { items(list) },
        may_offload.then(|| Accelerator::new(binding)).flatten(),
    )
}

/// # Safety
/// As for `begin_launch`.
#[cold]
pub unsafe fn begin_compute(binding: &'static Binding, site: SiteId, list: List) {
    if is_on_device(binding) {
        wait_for_all(binding);
    }
    // SAFETY: the caller's promise.
    let launch = unsafe { begin_launch(binding, site, list, true) };
    THREAD.here().borrow_mut().computing = Some((binding, launch));
}

#[cold]
pub fn end_compute(on_device: bool) {
    let Some((binding, launch)) = THREAD.here().borrow_mut().computing.take() else { return };
    if on_device {
        wait_for_all(binding);
    }
    launch.end(Ending { on_device, is_late: false });
}

/// # Safety
/// As for `begin_launch`.
#[cold]
pub unsafe fn begin_data(binding: &'static Binding, list: List) {
    // SAFETY: the caller's promise.
    let items = unsafe { data(binding.name(), list, 0) };
    THREAD.here().borrow_mut().copying = Some((binding, items));
}

#[cold]
pub fn end_data() {
    let copying = THREAD.here().borrow_mut().copying.take();
    copying.inspect(|(binding, items)| arrived(binding, items));
}

fn is_on_device(binding: &Binding) -> bool {
    const HOST: c_int = 2;
    // A look-up brings the device up, which the other routines do not.
    Accelerator::new(binding).inspect(|device| _ = device.find(0));
    // SAFETY: the routine takes nothing.
    super::query(binding, c"acc_get_device_type").is_some_and(|ask| unsafe { ask() } > HOST)
}

fn wait_for_all(binding: &Binding) {
    if let Some(wait) = binding.sibling(c"acc_wait_all") {
        // SAFETY: that is the function's signature.
        unsafe { transmute::<usize, unsafe extern "C" fn()>(wait)() };
    }
}

interpose!(before_end: GOMP_target_end_data, GOACC_data_end);

unsafe fn before_end(binding: &'static Binding, _: Frame) -> usize {
    unsafe extern "C" fn end() {
        // SAFETY: the hook has just set the binding, and the function takes nothing.
        let (binding, next) =
            unsafe { (interpose::called(), interpose::next::<unsafe extern "C" fn()>()) };
        let items = shielded(|| {
            directives::exit_data(&THREAD.here().borrow_mut().scopes.pop().unwrap_or_default())
        });
        // SAFETY: it is the function that was called.
        unsafe { next() };
        shielded(|| arrived(binding, &items.unwrap_or_default()));
    }
    interpose::CALLED.set(Some(binding));
    if verify::is_on() { end as *const () as usize } else { binding.next() }
}

/// For a data construct that is about to run. Gives what to pass to `arrived` afterwards.
///
/// # Safety
/// As for `begin_launch`; OpenMP's `flags` follow the list.
#[cold]
pub unsafe fn data(name: &CStr, list: List, flags: usize) -> Vec<Item> {
    const EXIT_DATA: usize = 2;
    // SAFETY: the caller's promise.
    let items = unsafe { items(list) };
    let exits = match name.to_bytes() {
        b"GOMP_target_update_ext" | b"GOACC_update" => return items,
        b"GOMP_target_data_ext" | b"GOACC_data_start" => {
            THREAD.here().borrow_mut().scopes.push(items.clone());
            false
        }
        b"GOMP_target_enter_exit_data" => flags & EXIT_DATA != 0,
        b"GOACC_enter_exit_data" => items.iter().any(|item| item.from || item.deletes),
        name => name == b"GOACC_exit_data",
    };
    if exits {
        return directives::exit_data(&items);
    }
    directives::enter_data(&items);
    Vec::new()
}

#[cold]
pub fn arrived(binding: &Binding, items: &[Item]) {
    if items.iter().any(|item| item.from) {
        let on_device = is_on_device(binding);
        if on_device {
            wait_for_all(binding);
        }
        directives::arrived(items, on_device);
    }
}
