//! Reaches a device's memory through libgomp, which lets only one model's routines open a device.

use std::ffi::c_int;
use std::mem::transmute;
use std::rc::Rc;

use crate::backend::interpose::Binding;
use crate::verify::directives::Device;
use crate::verify::openmp_device::OpenmpDevice;

type AccFind = unsafe extern "C" fn(usize) -> usize;
type AccCopy = unsafe extern "C" fn(usize, usize, usize);

struct Openacc {
    find: AccFind,
    read: AccCopy,
    write: AccCopy,
}

pub fn of_openacc(binding: &Binding) -> Option<Rc<dyn Device>> {
    // SAFETY: each function is given the type that the standard declares it with.
    unsafe {
        Some(Rc::new(Openacc {
            find: transmute::<usize, AccFind>(binding.sibling(c"acc_deviceptr")?),
            read: transmute::<usize, AccCopy>(binding.sibling(c"acc_memcpy_from_device")?),
            write: transmute::<usize, AccCopy>(binding.sibling(c"acc_memcpy_to_device")?),
        }))
    }
}

impl Device for Openacc {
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

type IsPresent = unsafe extern "C" fn(usize, c_int) -> c_int;
type BeginData = unsafe extern "C" fn(c_int, usize, *mut usize, *const usize, *const u16);
type EndData = unsafe extern "C" fn();

/// A negative `device` is the default one.
pub fn of_openmp(binding: &Binding, device: c_int) -> Option<Rc<dyn Device>> {
    const USE_DEVICE_PTR: u16 = 0xe;
    // SAFETY: each function is given the type that libgomp declares it with, and the list that
    // `find` passes has one item, which is mapped.
    unsafe {
        let is_present = transmute::<usize, IsPresent>(binding.sibling(c"omp_target_is_present")?);
        let begin_data = transmute::<usize, BeginData>(binding.sibling(c"GOMP_target_data_ext")?);
        let end_data = transmute::<usize, EndData>(binding.sibling(c"GOMP_target_end_data")?);
        // `omp_get_mapped_ptr` came only with GCC 13.
        let find = move |mut address, number| {
            (is_present(address, number) != 0).then(|| {
                begin_data(number, 1, &mut address, &0, &USE_DEVICE_PTR);
                end_data();
                address
            })
        };
        OpenmpDevice::open(
            |name| binding.sibling(name),
            (device >= 0).then_some(device),
            find,
            |_| false,
        )
    }
}
