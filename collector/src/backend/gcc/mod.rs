//! What GCC's OpenMP and OpenACC share: libgomp, and the offload images registered with it.

mod device_memory;
pub mod images;
pub mod list;
pub mod verified;

use std::ffi::{CStr, c_int};

use gpucollect_format::definition::{Role, Runtime, Site, SiteId};
use gpucollect_format::vocabulary::Model;

use super::interpose::{Binding, key};
use crate::table::Table;
use crate::{definitions, libraries};

/// Defines the site of an outlined function. The writer thread names it if no image has.
#[cold]
pub fn outlined_site(function: usize, role: Role, model: Model) -> SiteId {
    let name = images::kernel(function).and_then(|kernel| kernel.name.clone());
    let code = libraries::code_at(function);
    definitions::site(Site { role: Some(role), model: Some(model), name, code, ..Site::default() })
}

/// The site of a data construct, known only by where its call returns to.
pub fn data_site(return_address: usize, model: Model) -> SiteId {
    static SITES: Table<usize, SiteId> = Table::new();
    *SITES.get_or_insert_with(key(return_address), || {
        let code = libraries::code_at(return_address - 1);
        definitions::site(Site {
            role: Some(Role::Data),
            model: Some(model),
            code,
            ..Site::default()
        })
    })
}

/// An OpenMP routine that takes nothing and returns a number.
pub type Query = unsafe extern "C" fn() -> c_int;

/// The routine of the runtime that a call through `binding` reaches.
#[cold]
pub fn query(binding: &Binding, name: &CStr) -> Option<Query> {
    let routine = binding.sibling(name)?;
    // SAFETY: the callers name only routines of this signature.
    Some(unsafe { std::mem::transmute::<usize, Query>(routine) })
}

/// libgomp tells no one of its transfers, nor its version beyond its file's name.
#[cold]
pub fn define_runtime(name: &str, binding: &Binding) {
    let file = binding.target().and_then(libraries::containing).and_then(|library| library.file());
    let version = file.and_then(|file| Some(file.file_name()?.to_string_lossy().into_owned()));
    definitions::runtime(Runtime { name: name.into(), version, ..Runtime::default() });
}
