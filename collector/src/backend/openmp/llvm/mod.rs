//! LLVM's entry points, for what OMPT lacks: names, lines, thread limits and trip counts.

mod alias;
mod fork;
mod launch;
mod list;
mod tuned;
mod verified;

use std::ffi::c_char;

use super::construct::{Construct, Work};
use super::llvm_abi::{self, Ident, Maps};
use super::{data_call, is_enabled};
use crate::backend::interpose::{Binding, Frame};
use crate::guard::shielded;
use crate::table::Table;
use crate::{libraries, recorder, verify};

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

interpose!(register: __tgt_register_lib);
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

unsafe fn before_data(binding: &'static Binding, frame: Frame) -> usize {
    data_call::send_to(data_construct as *const (), binding, frame)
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
    // SAFETY: the hook has just set it.
    let (binding, return_address) = unsafe { data_call::current() };
    let (next, name) = (binding.next(), binding.name());
    let maps = Maps { count: count.max(0) as usize, addresses, sizes, types, names };
    if name.to_bytes().starts_with(b"__tgt_target_data_begin") {
        // SAFETY: the arrays have `count` elements.
        unsafe { list::note_sizes(maps) };
    }
    let entered_ns = shielded(recorder::now);
    let construct = Construct::new(ident, Work::Data(maps), return_address, entered_ns);
    let call = || {
        // SAFETY: it is the function that was called, called as we were.
        construct.around(|| unsafe {
            std::mem::transmute::<usize, DataConstruct>(next)(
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
