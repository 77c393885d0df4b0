//! A loaded library's own ELF tables, in place. Nothing here allocates or asks the loader,
//! whose `dlsym` takes a lock and clears the error that the program has yet to read.

mod patcher;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ops::{ControlFlow, Range};

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};
use object::elf;

use crate::c_text::c_bytes;
pub use patcher::Patcher;

/// Valid only while `each_loaded` visits it, which keeps the library from being unmapped.
#[derive(Clone, Copy)]
pub struct Image<'a>(&'a dl_phdr_info);

#[repr(C)]
pub struct Relocation {
    pub offset: u64,
    info: u64,
    pub addend: i64,
}

impl Relocation {
    pub fn kind(&self) -> u32 {
        self.info as u32
    }
}

/// In load order, with the loader's list locked. The lock is recursive, so `visit` may call this.
pub fn each_loaded<T>(mut visit: impl FnMut(Image) -> ControlFlow<T>) -> Option<T> {
    type Visit<'a> = &'a mut dyn FnMut(Image) -> bool;
    unsafe extern "C" fn call(entry: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid entry, and the argument given below.
        let visit = || unsafe { (*visit.cast::<Visit>())(Image(&*entry)) };
        crate::guard::shielded(visit).unwrap_or(false).into()
    }
    let mut result = None;
    let mut visit: Visit = &mut |image| {
        result = visit(image).break_value();
        result.is_some()
    };
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
    result
}

/// The first answer that `ask` gives.
pub fn find_map<T>(mut ask: impl FnMut(Image) -> Option<T>) -> Option<T> {
    each_loaded(|image| ask(image).map_or(ControlFlow::Continue(()), ControlFlow::Break))
}

pub fn for_each(mut visit: impl FnMut(Image)) {
    find_map(|image| {
        visit(image);
        None::<()>
    });
}

/// The function of this name that the library around `address` exports.
pub fn function_beside(address: usize, name: &CStr) -> Option<usize> {
    find_map(|image| image.contains(address).then(|| image.function(name))?)
}

pub fn page_bytes() -> usize {
    // SAFETY: it only reads what the kernel passed to this process.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

impl<'a> Image<'a> {
    /// As the loader has it; empty for the program itself.
    pub fn path(self) -> &'a [u8] {
        // SAFETY: the loader's entry has a C string or null here.
        unsafe { c_bytes(self.0.dlpi_name) }.unwrap_or_default()
    }

    pub fn file_name(self) -> &'a [u8] {
        self.path().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    pub fn base(self) -> usize {
        self.0.dlpi_addr as usize
    }

    /// How many libraries the process has ever loaded, and how many unloaded.
    pub fn loads_and_unloads(self) -> (u64, u64) {
        (self.0.dlpi_adds, self.0.dlpi_subs)
    }

    pub fn segments(self, kind: u32) -> impl Iterator<Item = (Range<usize>, &'a Elf64_Phdr)> {
        // SAFETY: the loader's entry has that many program headers.
        let headers =
            unsafe { std::slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(move |header| {
            let start = self.base().wrapping_add(header.p_vaddr as usize);
            (start..start + header.p_memsz as usize, header)
        })
    }

    pub fn contains(self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|(segment, _)| segment.contains(&address))
    }

    /// The relocations that name a symbol, each with that name.
    pub fn imports(self) -> impl Iterator<Item = (*const Relocation, *const c_char)> {
        self.imports_before(u32::MAX)
    }

    /// Those of them whose symbols come before `end` in the library's table.
    #[inline(always)]
    pub fn imports_before(
        self,
        end: u32,
    ) -> impl Iterator<Item = (*const Relocation, *const c_char)> {
        let tables = self.table::<Elf64_Sym>(elf::DT_SYMTAB).zip(self.names());
        let (symbols, names) = tables.unwrap_or_default();
        let all = self.relocations().into_iter().filter(move |_| tables.is_some());
        let all =
            all.flat_map(|(first, count)| (0..count).map(move |index| first.wrapping_add(index)));
        all.filter_map(move |relocation| {
            // SAFETY: the loader has gone by these same tables.
            unsafe {
                let index =
                    Some(((*relocation).info >> 32) as u32).filter(|it| (1..end).contains(it))?;
                Some((relocation, names.add((*symbols.add(index as usize)).st_name as usize)))
            }
        })
    }

    /// The first and the count, for data and for calls.
    pub fn relocations(self) -> [(*const Relocation, usize); 2] {
        let table = |start, bytes, skipped: usize| {
            let Some(start) = self.table::<Relocation>(start) else { return <_>::default() };
            let count = self.value(bytes).unwrap_or(0) / size_of::<Relocation>();
            (start.wrapping_add(skipped), count.saturating_sub(skipped))
        };
        // The relative ones come first. A large library has a million, and they name nothing.
        let relative = self.value(elf::DT_RELACOUNT).unwrap_or(0);
        [table(elf::DT_RELA, elf::DT_RELASZ, relative), table(elf::DT_JMPREL, elf::DT_PLTRELSZ, 0)]
    }

    pub fn hash_table(self) -> Option<HashTable<'a>> {
        let table = self.table::<u32>(elf::DT_GNU_HASH)?;
        // SAFETY: that is its layout, which the loader relies on as well.
        let (words, buckets) =
            unsafe { (*table.cast::<[u32; 4]>(), table.add(4 + 2 * *table.add(2) as usize)) };
        Some(HashTable {
            bucket_count: words[0],
            first_hashed: words[1],
            buckets,
            image: PhantomData,
        })
    }

    /// The function of this name that this library itself exports.
    pub fn function(self, name: &CStr) -> Option<usize> {
        let (symbols, names) = (self.table::<Elf64_Sym>(elf::DT_SYMTAB)?, self.names()?);
        // SAFETY: the hash tables give only indexes of symbols, whose names are in the string table.
        let address = |index: u32| unsafe {
            let symbol = &*symbols.add(index as usize);
            let is_function = symbol.st_shndx != 0 && symbol.st_info & 0xf == elf::STT_FUNC.0;
            (is_function && CStr::from_ptr(names.add(symbol.st_name as usize)) == name)
                .then(|| self.base() + symbol.st_value as usize)
        };
        match self.hash_table() {
            Some(table) => table.candidates(name).find_map(address),
            // SAFETY: the second word of the older kind of table is the count of symbols.
            None => (0..unsafe { *self.table::<u32>(elf::DT_HASH)?.add(1) }).find_map(address),
        }
    }

    fn names(self) -> Option<*const c_char> {
        self.table(elf::DT_STRTAB)
    }

    fn table<T>(self, tag: elf::DynamicTag) -> Option<*const T> {
        // The loader adds the base itself, unless the dynamic section is read-only.
        let value = self.value(tag)?;
        let address = if value < self.base() { self.base() + value } else { value };
        self.contains(address).then_some(address as *const T)
    }

    fn value(self, tag: elf::DynamicTag) -> Option<usize> {
        let (section, _) = self.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the dynamic section is mapped, and consists of such pairs.
        let entries = unsafe {
            std::slice::from_raw_parts(section.start as *const [usize; 2], section.len() / 16)
        };
        let mut entries = entries.iter().take_while(|[tag, _]| *tag != 0);
        entries.find(|[known, _]| *known == tag.0 as usize).map(|[_, value]| *value)
    }
}

/// Of the symbols that others can look up in a library. They are the end of its table of symbols.
#[derive(Clone, Copy)]
pub struct HashTable<'a> {
    bucket_count: u32,
    pub first_hashed: u32,
    buckets: *const u32,
    image: PhantomData<Image<'a>>,
}

impl HashTable<'_> {
    /// The indexes of the symbols whose names have the same hash.
    pub fn candidates(self, name: &CStr) -> impl Iterator<Item = u32> {
        let hash = elf::gnu_hash(name.to_bytes());
        // SAFETY: the buckets are followed by a word for each symbol: its hash, and whether it is
        // its bucket's last.
        let word = move |place: u32| unsafe { *self.buckets.add(place as usize) };
        let link = move |index| word(self.bucket_count + index - self.first_hashed);
        let first = hash.checked_rem(self.bucket_count).map(word).filter(|&first| first != 0);
        std::iter::successors(first, move |&index| (link(index) & 1 == 0).then_some(index + 1))
            .filter(move |&index| link(index) | 1 == hash | 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_give_the_function_that_the_loader_gives() {
        let in_libc = |name| {
            find_map(|image| {
                image.file_name().starts_with(b"libc.so").then(|| image.function(name))
            })
        };
        for name in [c"getpid", c"_exit", c"qsort"] {
            // SAFETY: the name ends in a zero byte.
            let address = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) } as usize;
            assert_eq!(in_libc(name), Some(Some(address)), "{name:?}");
        }
        assert_eq!([c"GOMP_parallel", c"environ"].map(in_libc), [Some(None); 2]);
    }
}
