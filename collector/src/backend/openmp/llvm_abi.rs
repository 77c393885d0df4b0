//! The structures that clang and flang pass to LLVM's offload runtime.

use std::ffi::c_char;
use std::ops::RangeInclusive;

use crate::c_text::{c_bytes, text};
use crate::guard::shielded;
use crate::libraries::Library;

/// The versions of `KernelArguments` whose first fields are the ones below. From 4 on, the arrays
/// end in one more item than the program maps: a literal, which no address is taken for.
const ARGUMENT_VERSIONS: RangeInclusive<u32> = 1..=5;
pub const NOWAIT: u64 = 1;
/// An argument that is passed by value, so its "address" is none.
pub const LITERAL: u64 = 0x100;

#[repr(C)]
pub struct Ident {
    _flags: [u32; 4],
    source: *const c_char,
}

#[repr(C)]
pub struct KernelArguments {
    pub version: u32,
    pub count: u32,
    _bases: usize,
    pub addresses: *const usize,
    pub sizes: *const usize,
    pub types: *const u64,
    pub names: *const *const c_char,
    _mappers: usize,
    pub trip_count: u64,
    /// From version 2 on.
    pub flags: u64,
    pub teams: [i32; 3],
    pub thread_limit: [i32; 3],
}

/// What a launch's arguments tell.
#[derive(Clone, Copy, Default)]
pub struct Described {
    pub maps: Option<Maps>,
    pub trip_count: Option<u64>,
    pub nowait: bool,
    /// Whether `teams` and `thread_limit` are there, and are what the runtime goes by.
    pub has_sizes: bool,
}

impl KernelArguments {
    /// Intel's compiler says version 1, but has the flags of version 2 and leaves the trip count 0.
    ///
    /// # Safety
    /// `arguments` is null or what the compiler passed.
    #[inline(always)]
    pub unsafe fn describe(arguments: *const Self, is_intel: bool) -> Described {
        if arguments.is_null() {
            return Described::default();
        }
        // SAFETY: the version comes first, and says which other fields there are.
        unsafe {
            let version = (*arguments).version;
            if !ARGUMENT_VERSIONS.contains(&version) {
                warn_of_version(version);
                return Described::default();
            }
            let Self { count, addresses, sizes, types, names, trip_count, .. } = *arguments;
            Described {
                maps: Some(Maps { count: count as usize, addresses, sizes, types, names }),
                trip_count: Some(trip_count).filter(|&trips| trips > 0 && !is_intel),
                nowait: (version > 1 || is_intel) && (*arguments).flags & NOWAIT != 0,
                has_sizes: version > 1 && !is_intel,
            }
        }
    }
}

#[cold]
#[inline(never)]
fn warn_of_version(version: u32) {
    shielded(|| {
        notice_once!(
            "OpenMP kernel arguments of version {version} are unknown to this collector, so trip \
             counts, `nowait` and variable names are absent"
        )
    });
}

/// The list items of a construct's `map` clauses. Names are there only with `-g`.
#[derive(Clone, Copy)]
pub struct Maps {
    pub count: usize,
    pub addresses: *const usize,
    pub sizes: *const usize,
    pub types: *const u64,
    pub names: *const *const c_char,
}

impl Maps {
    /// The variables that are mapped, and not passed by value.
    ///
    /// # Safety
    /// The arrays are null or have `count` elements.
    pub unsafe fn variables(self) -> Vec<String> {
        let count = if self.names.is_null() || self.types.is_null() { 0 } else { self.count };
        // SAFETY: the caller's promise.
        let name = |item| unsafe {
            (*self.types.add(item) & LITERAL == 0).then_some(())?;
            variable(&text(c_bytes(*self.names.add(item))?)).map(Into::into)
        };
        (0..count).filter_map(name).collect()
    }

    /// The variable of an item, and the line that declares it.
    ///
    /// # Safety
    /// The names are null or have that many elements.
    pub unsafe fn declaration(self, item: usize) -> Option<(String, Option<u32>)> {
        // SAFETY: the caller's promise.
        let name = text(unsafe { c_bytes(*self.names.as_ref().map(|_| self.names.add(item))?) }?);
        Some((variable(&name)?.into(), Source::parse(&name).and_then(|source| source.line)))
    }

    /// The name of the smallest item that holds `address`, since a struct holds its members.
    ///
    /// # Safety
    /// The arrays are null or have `count` elements.
    pub unsafe fn name_at(self, address: usize) -> Option<*const c_char> {
        if self.names.is_null()
            || self.addresses.is_null()
            || self.sizes.is_null()
            || self.types.is_null()
        {
            return None;
        }
        // SAFETY: the caller's promise.
        unsafe {
            let holds = |&item: &usize| {
                *self.types.add(item) & LITERAL == 0
                    && address.wrapping_sub(*self.addresses.add(item)) < *self.sizes.add(item)
            };
            Some(
                *self
                    .names
                    .add((0..self.count).filter(holds).min_by_key(|&item| *self.sizes.add(item))?),
            )
        }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Source {
    pub file: Option<String>,
    pub function: Option<String>,
    pub line: Option<u32>,
}

impl Source {
    /// # Safety
    /// `ident` is null or what the compiler passed.
    pub unsafe fn from_ident(ident: *const Ident) -> Self {
        // SAFETY: the caller's promise.
        unsafe { ident.as_ref().and_then(|ident| c_bytes(ident.source)) }
            .and_then(|source| Self::parse(&text(source)))
            .unwrap_or_default()
    }

    /// `;file;function;line;column;;`, read from the right, since a path may hold semicolons.
    fn parse(source: &str) -> Option<Self> {
        let mut fields = source.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';').skip(1);
        let line = fields.next()?.parse().ok().filter(|&line| line > 0);
        // Up to version 22, flang calls every file FIRModule.
        let is_known = |field: &&str| !matches!(*field, "unknown" | "FIRModule");
        let mut known = || fields.next().filter(is_known).map(String::from);
        Some(Self { line, function: known(), file: known() })
    }
}

/// The variable of `;u[0:n];file;line;column;;`, without its array section.
pub fn variable(name: &str) -> Option<&str> {
    let mut fields = name.split(';').skip(1);
    let (first, second) = (fields.next()?, fields.next()?);
    // Up to version 22, flang puts the file first. Its variables have no dot.
    let is_swapped = first.contains('.') && !second.contains(['.', '/', '<']);
    let item = Some(if is_swapped { second } else { first })
        .filter(|&item| !matches!(item, "" | "unknown"))?;
    let first_section = item.find(':').and_then(|colon| {
        let mut depth = 0;
        item[..colon].rfind(|letter| {
            depth += i32::from(letter == ']') - i32::from(letter == '[');
            depth < 0
        })
    });
    Some(&item[..first_section.unwrap_or(item.len())])
}

/// The host address, name and size of each entry of the image that `descriptor` describes. A kernel
/// has no size, and a variable has one.
///
/// # Safety
/// `descriptor` is the argument of `__tgt_register_lib`, and lies in `module`.
pub unsafe fn entries(descriptor: usize, module: &Library) -> Vec<(usize, String, usize)> {
    // SAFETY: after a count and the images come the bounds of the entries. Names are followed
    // only after they are seen to be in the module.
    unsafe {
        let [_, _, start, end] = *(descriptor as *const [usize; 4]);
        if start >= end || !module.contains(start) || !module.contains(end - 1) {
            return Vec::new();
        }
        let words = std::slice::from_raw_parts(start as *const usize, (end - start) / 8);
        // From LLVM 20 on, an entry starts with a zero word, then version 1 and a small kind.
        let is_versioned =
            matches!(words, [0, second, ..] if *second as u16 == 1 && (*second as u32) < 0x10_0000);
        let (length, [address, name, size]) =
            if is_versioned { (7, [2, 3, 4]) } else { (4, [0, 1, 2]) };
        words
            .chunks_exact(length)
            .filter(|entry| entry[address] != 0 && module.contains(entry[name]))
            .filter_map(|entry| {
                Some((entry[address], text(c_bytes(entry[name] as *const c_char)?), entry[size]))
            })
            .collect()
    }
}

/// The code for each device. Empty if any lies outside `module`, as under an unknown layout.
///
/// # Safety
/// As for `entries`; the images last as long as the module.
pub unsafe fn images<'a>(descriptor: usize, module: &Library) -> Vec<&'a [u8]> {
    let within = |start: usize, end: usize| {
        start < end && module.contains(start) && module.contains(end - 1)
    };
    // SAFETY: the count and the array come first, and an image starts with its bounds. Each pointer
    // is followed only after it is seen to be in the module.
    unsafe {
        let [count, array] = *(descriptor as *const [usize; 2]);
        let image = |index| {
            let image = (array as *const [usize; 4]).wrapping_add(index);
            let [start, end, ..] =
                within(image as usize, image.wrapping_add(1) as usize).then(|| *image)?;
            within(start, end).then(|| std::slice::from_raw_parts(start as *const u8, end - start))
        };
        (0..count as u32 as usize).map(image).collect::<Option<_>>().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_position_is_split_and_unknown_parts_are_absent() {
        let known =
            Source { file: Some("a;b/x.c".into()), function: Some("axpy".into()), line: Some(9) };
        assert_eq!(Source::parse(";a;b/x.c;axpy;9;1;;"), Some(known));
        assert_eq!(Source::parse(";unknown;unknown;0;0;;"), Some(Source::default()));
        assert_eq!(Source::parse(";FIRModule;axpy;9;1;;").unwrap().file, None);
    }

    #[test]
    fn a_variable_loses_its_array_section_only() {
        let names = [
            ";u[0:n];x.c;1;2;;",
            ";g[2].v[i[0]:n][:4];x.c;1;2;;",
            ";ns::sum;x.c;1;2;;",
            ";unknown;unknown;0;0;;",
        ];
        assert_eq!(names.map(variable), [Some("u"), Some("g[2].v"), Some("ns::sum"), None]);
        assert_eq!([";a/x.f90;u;1;2;;", ";s.f;x.c;1;2;;"].map(variable), [Some("u"), Some("s.f")]);
    }
}
