//! Reaches a device's memory through libgomp, which lets only one model's routines open a device.

use std::ffi::c_int;
use std::mem::transmute;
use std::rc::Rc;

use crate::backend::interpose::Binding;
use crate::verify::directives::Device;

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
type OmpCopy = unsafe extern "C" fn(usize, usize, usize, usize, usize, c_int, c_int) -> c_int;

struct Openmp {
    device: c_int,
    host: c_int,
    is_present: IsPresent,
    begin_data: BeginData,
    end_data: EndData,
    copy: OmpCopy,
}

/// A negative `device` is the default one.
pub fn of_openmp(binding: &Binding, device: c_int) -> Option<Rc<dyn Device>> {
    // SAFETY: each function is given the type that libgomp declares it with.
    unsafe {
        let ask = |name| Some(super::query(binding, name)?());
        Some(Rc::new(Openmp {
            device: if device < 0 { ask(c"omp_get_default_device")? } else { device },
            host: ask(c"omp_get_initial_device")?,
            is_present: transmute::<usize, IsPresent>(binding.sibling(c"omp_target_is_present")?),
            begin_data: transmute::<usize, BeginData>(binding.sibling(c"GOMP_target_data_ext")?),
            end_data: transmute::<usize, EndData>(binding.sibling(c"GOMP_target_end_data")?),
            copy: transmute::<usize, OmpCopy>(binding.sibling(c"omp_target_memcpy")?),
        }))
    }
}

impl Device for Openmp {
    /// By `use_device_ptr`, since `omp_get_mapped_ptr` came only with GCC 13.
    fn find(&self, host_address: usize) -> Option<usize> {
        const USE_DEVICE_PTR: u16 = 0xe;
        let mut address = host_address;
        // SAFETY: the list has one item, which is mapped.
        unsafe {
            ((self.is_present)(address, self.device) != 0).then(|| {
                (self.begin_data)(self.device, 1, &mut address, &0, &USE_DEVICE_PTR);
                (self.end_data)();
                address
            })
        }
    }

    fn read(&self, address: usize, into: &mut [u8]) -> bool {
        let (to, bytes) = (into.as_mut_ptr() as usize, into.len());
        // SAFETY: the slice has that length, and the device's range is mapped.
        unsafe { (self.copy)(to, address, bytes, 0, 0, self.host, self.device) == 0 }
    }

    fn write(&self, address: usize, from: &[u8]) {
        let (from, bytes) = (from.as_ptr() as usize, from.len());
        // SAFETY: as above.
        unsafe { (self.copy)(address, from, bytes, 0, 0, self.device, self.host) };
    }

    fn is_cpu(&self) -> bool {
        false
    }
}
