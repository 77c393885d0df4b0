//! GCC's constructs under `verify`.

use std::cell::RefCell;
use std::ffi::c_int;
use std::mem::transmute;

use gpucollect_digest::log::Ending;
use gpucollect_format::definition::SiteId;

use super::device_memory;
use super::list::{DataConstruct, List, items};
use crate::backend::interpose::{self, Binding, Frame};
use crate::guard::shielded;
use crate::local::per_thread;
use crate::map_item::Item;
use crate::verify;
use crate::verify::directives::{self, Launch};

struct Thread {
    /// The items of the `data` constructs that it is in.
    scopes: Vec<Vec<Item>>,
    /// The OpenACC construct that it is in: its entry point, and its kernel.
    next: usize,
    computing: Option<(&'static Binding, Launch)>,
    has_offloaded: bool,
    /// What the OpenACC construct that it is in copies to the host.
    copying: Option<(&'static Binding, Vec<Item>)>,
}

per_thread! {
    static THREAD: RefCell<Thread> = const { RefCell::new(Thread { scopes: Vec::new(), next: 0, computing: None, has_offloaded: false, copying: None }) };
}

/// `device` is the number that OpenMP's construct names, unless it runs on the host.
///
/// # Safety
/// `list` is that of the call which `binding` is for.
#[cold]
pub unsafe fn begin_target(
    binding: &Binding,
    site: SiteId,
    list: List,
    device: Option<c_int>,
) -> Launch {
    let device = device.and_then(|device| device_memory::of_openmp(binding, device));
    // SAFETY: the caller's promise.
    Launch::begin(site, &Vec::from_iter(unsafe { items(list) }), device)
}

/// The call has to go through `followed_by_reading`.
///
/// # Safety
/// As for `begin_target`.
#[cold]
pub unsafe fn begin_compute(binding: &'static Binding, site: SiteId, list: List) {
    wait_for_device(binding);
    // SAFETY: the caller's promise.
    let launch = Launch::begin(
        site,
        &Vec::from_iter(unsafe { items(list) }),
        device_memory::of_openacc(binding),
    );
    THREAD.here().borrow_mut().computing = Some((binding, launch));
}

#[cold]
pub fn computed(on_device: bool) {
    THREAD.here().borrow_mut().has_offloaded = on_device;
}

/// # Safety
/// As for `begin_compute`.
#[cold]
pub unsafe fn begin_data(binding: &'static Binding, construct: DataConstruct, list: List) {
    // SAFETY: the caller's promise.
    let items = unsafe { data(construct, list) };
    THREAD.here().borrow_mut().copying = Some((binding, items));
}

/// Gives what to call in place of `next`, an entry point of OpenACC. We cannot read in a profiling
/// callback, as libgomp then holds a lock that its routines take.
#[cold]
pub fn followed_by_reading(next: usize) -> usize {
    // The entry points are variadic. So many words leave room for eighteen queues to wait for.
    macro_rules! wrapper {
        ($first:ident $($word:ident)*) => {
            unsafe extern "C-unwind" fn wrapper($first: usize, $($word: usize),*) {
                type Entry = unsafe extern "C-unwind" fn(usize, ...);
                let next = THREAD.here().borrow().next;
                // SAFETY: it is the function that was called, which ignores the words beyond its own.
                unsafe { transmute::<usize, Entry>(next)($first, $($word),*) };
                shielded(end_construct);
            }
        };
    }
    wrapper!(a b c d e f g h i j k l m n o p q r s t u v w x y z aa bb cc dd ee ff);
    THREAD.here().borrow_mut().next = next;
    wrapper as *const () as usize
}

fn end_construct() {
    let (computing, copying, on_device) = {
        let here = THREAD.here();
        let mut thread = here.borrow_mut();
        (thread.computing.take(), thread.copying.take(), std::mem::take(&mut thread.has_offloaded))
    };
    if let Some((binding, launch)) = computing {
        wait_for_device(binding);
        launch.end(Ending { on_device, is_late: false });
    }
    copying.inspect(|(binding, items)| arrived(binding, items));
}

/// Says whether the model that `binding` belongs to has one.
fn wait_for_device(binding: &Binding) -> bool {
    const HOST: c_int = 2;
    // SAFETY: the routines take nothing.
    let ask = |name| super::query(binding, name).map_or(0, |ask| unsafe { ask() });
    if binding.name().to_bytes().starts_with(b"GOMP_") {
        return ask(c"omp_get_default_device") < ask(c"omp_get_num_devices");
    }
    // A look-up brings the device up, which the other routines do not.
    device_memory::of_openacc(binding).inspect(|device| _ = device.find(0));
    let has_device = ask(c"acc_get_device_type") > HOST;
    if let Some(wait) = binding.sibling(c"acc_wait_all").filter(|_| has_device) {
        // SAFETY: that is the function's signature.
        unsafe { transmute::<usize, unsafe extern "C" fn()>(wait)() };
    }
    has_device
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
/// As for `begin_target`.
#[cold]
pub unsafe fn data(construct: DataConstruct, list: List) -> Vec<Item> {
    // SAFETY: the caller's promise.
    let items = Vec::from_iter(unsafe { items(list) });
    match construct {
        DataConstruct::Update => return items,
        DataConstruct::Exit => return directives::exit_data(&items),
        DataConstruct::Region => THREAD.here().borrow_mut().scopes.push(items.clone()),
        DataConstruct::Enter => {}
    }
    directives::enter_data(&items);
    Vec::new()
}

#[cold]
pub fn arrived(binding: &Binding, items: &[Item]) {
    if items.iter().any(|item| item.from) {
        directives::arrived(items, wait_for_device(binding));
    }
}
