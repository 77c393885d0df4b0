//! `sycl::detail::tls_code_loc_t`, which DPC++ exports because its headers call it.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use gpucollect_format::definition::Runtime;

use crate::c_text::c_bytes;
use crate::definitions;
use crate::libraries;

const CONSTRUCT: &CStr = c"_ZN4sycl3_V16detail14tls_code_loc_tC1Ev";
const QUERY: &CStr = c"_ZN4sycl3_V16detail14tls_code_loc_t5queryEv";

/// Room for a `tls_code_loc_t`, which is a flag and at most a reference.
type Accessor = [usize; 4];
type Construct = unsafe extern "C" fn(*mut Accessor);
type Query = unsafe extern "C" fn(*mut Accessor) -> *const CodeLocation;

/// The start of `code_location`. Its line has 32 or 64 bits by release, the low half first.
#[repr(C)]
struct CodeLocation {
    file: *const c_char,
    function: *const c_char,
    line: u32,
}

/// Valid until the submission returns.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a [u8],
    pub function: Option<&'a [u8]>,
    pub line: u32,
}

#[derive(Clone, Copy)]
pub struct Submissions {
    construct: Construct,
    query: Query,
}

static FOUND: OnceLock<Submissions> = OnceLock::new();

impl Submissions {
    pub fn known() -> Option<Self> {
        FOUND.get().copied()
    }

    #[cold]
    pub fn find() -> Option<Self> {
        Self::known().or_else(|| {
            let library =
                libraries::find("libsycl.so").or_else(|| libraries::find("libsycl-preview.so"))?;
            let file = library.file()?.to_string_lossy().into_owned();
            definitions::runtime(Runtime {
                name: "SYCL (libsycl)".into(),
                version: file.rsplit_once(".so.").map(|(_, version)| version.into()),
                ..Runtime::default()
            });
            let (construct, query) = (library.symbol(CONSTRUCT)?, library.symbol(QUERY)?);
            // The handle keeps those two loaded.
            std::mem::forget(library.open());
            // SAFETY: the mangled names fix the parameters, and the header gives the results.
            let found = unsafe {
                Self {
                    construct: std::mem::transmute::<usize, Construct>(construct),
                    query: std::mem::transmute::<usize, Query>(query),
                }
            };
            Some(*FOUND.get_or_init(|| found))
        })
    }

    /// `None` outside a submission, and in a program built with `NDEBUG`, which has no file names.
    pub fn current<'a>(self) -> Option<Place<'a>> {
        let mut accessor = Accessor::default();
        // SAFETY: the constructor only fills the accessor. Its destructor is left out, as all it
        // does is to clear the place. The strings are null or live as long as the submission.
        let (file, function, line) = unsafe {
            (self.construct)(&mut accessor);
            let location = (self.query)(&mut accessor).as_ref()?;
            (c_bytes(location.file)?, c_bytes(location.function), location.line)
        };
        // `queue::parallel_for` puts the kernel's name where the function belongs.
        let function = function.filter(|name| !name.is_empty() && !name.starts_with(b"::"));
        (!file.is_empty() && line > 0).then_some(Place { file, function, line })
    }
}
