//! What a directive maps, in terms that OpenMP and OpenACC share.

/// One item of a construct's list.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Item {
    pub address: usize,
    /// 0 for a pointer, or a value that may be one.
    pub bytes: usize,
    pub argument: Option<u32>,
    /// With the line that declares it.
    pub name: Option<(String, Option<u32>)>,
    pub to: bool,
    pub from: bool,
    pub always: bool,
    pub deletes: bool,
    /// It is certain to be a pointer that the kernel follows.
    pub is_pointer: bool,
    /// Its address is the device's, as from `omp_target_alloc`.
    pub is_on_device: bool,
}

impl Item {
    pub fn holds(&self, address: usize) -> bool {
        address.wrapping_sub(self.address) < self.bytes
    }
}
