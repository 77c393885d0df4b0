//! A device's memory through the routines that OpenMP's runtimes have in common.

use std::ffi::{CStr, c_int};
use std::mem::transmute;
use std::rc::Rc;

use super::directives::Device;

type Copy = unsafe extern "C" fn(usize, usize, usize, usize, usize, c_int, c_int) -> c_int;

pub struct OpenmpDevice<F> {
    number: c_int,
    host: c_int,
    copy: Copy,
    find: F,
    is_cpu: fn(c_int) -> bool,
}

impl<F: Fn(usize, c_int) -> Option<usize> + 'static> OpenmpDevice<F> {
    /// Without a `number` it is the default device. `None` if that is the host itself.
    ///
    /// # Safety
    /// `function` gives the runtime's function of a name.
    pub unsafe fn open(
        function: impl Fn(&CStr) -> Option<usize>,
        number: Option<c_int>,
        find: F,
        is_cpu: fn(c_int) -> bool,
    ) -> Option<Rc<dyn Device>> {
        // SAFETY: each function is given the type that the standard declares it with.
        unsafe {
            let ask =
                |name| Some(transmute::<usize, unsafe extern "C" fn() -> c_int>(function(name)?)());
            let number = number.or_else(|| ask(c"omp_get_default_device"))?;
            let host =
                ask(c"omp_get_initial_device").filter(|&host| (0..host).contains(&number))?;
            let copy = transmute::<usize, Copy>(function(c"omp_target_memcpy")?);
            Some(Rc::new(Self { number, host, copy, find, is_cpu }))
        }
    }
}

impl<F: Fn(usize, c_int) -> Option<usize>> Device for OpenmpDevice<F> {
    fn find(&self, host_address: usize) -> Option<usize> {
        (self.find)(host_address, self.number)
    }

    fn read(&self, address: usize, into: &mut [u8]) -> bool {
        let (to, bytes) = (into.as_mut_ptr() as usize, into.len());
        // SAFETY: the slice has that length, and the device's range is mapped.
        unsafe { (self.copy)(to, address, bytes, 0, 0, self.host, self.number) == 0 }
    }

    fn write(&self, address: usize, from: &[u8]) {
        let (from, bytes) = (from.as_ptr() as usize, from.len());
        // SAFETY: as above.
        unsafe { (self.copy)(address, from, bytes, 0, 0, self.number, self.host) };
    }

    fn is_cpu(&self) -> bool {
        (self.is_cpu)(self.number)
    }
}
