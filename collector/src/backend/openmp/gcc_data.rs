//! GCC's data constructs.

use std::mem::transmute;

use gpucollect_format::vocabulary::{CallKind, Model};

use super::{TARGET_DATA, data_call};
use crate::backend::gcc;
use crate::backend::interpose::{Binding, Frame};
use crate::guard::shielded;
use crate::scope::{self, TransferOrigin};
use crate::{recorder, verify};

type DataConstruct = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, usize);

interpose!(before_data: GOMP_target_data_ext, GOMP_target_update_ext, GOMP_target_enter_exit_data);

/// `(device, count, addresses, sizes, kinds, …)`
unsafe fn before_data(binding: &'static Binding, frame: Frame) -> usize {
    data_call::send_to(data_construct as *const (), binding, frame)
}

/// Gives its line to the copies that a device's back end sees. We see none ourselves.
unsafe extern "C-unwind" fn data_construct(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
) {
    // SAFETY: the hook has just set it.
    let (binding, return_address) = unsafe { data_call::current() };
    // SAFETY: that is the call's list.
    let copied = shielded(|| unsafe {
        let list = [b, c, d, e];
        let construct = gcc::list::DataConstruct::of_call(binding.name(), list, f);
        gcc::list::note_sizes(construct, list);
        verify::is_on().then(|| gcc::verified::data(construct, list))
    });
    let start_ns = shielded(|| {
        let site = Some(gcc::data_site(return_address, Model::Openmp));
        scope::enter_transfer(TransferOrigin { site, ..TransferOrigin::default() });
        recorder::now()
    });
    // SAFETY: it is the function that was called; the one with five arguments ignores the rest.
    unsafe { transmute::<usize, DataConstruct>(binding.next())(a, b, c, d, e, f, g) };
    shielded(|| {
        scope::close_transfer();
        scope::emit_call(CallKind::Transfer, &TARGET_DATA, start_ns?, recorder::now());
        copied?.inspect(|items| gcc::verified::arrived(binding, items))
    });
}
