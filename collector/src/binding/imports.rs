//! Points one library's imports at our stubs.

use std::ffi::{CStr, c_char};

use object::elf as tags;

use super::PROCESS_ENTRY_POINTS;
use super::stub::{Binding, EntryPoint, is_stub};
use crate::elf::{self, Image, Patcher, Relocation};

/// The relocations of a call through the PLT, of an entry in the GOT, and of a pointer in data.
#[cfg(target_arch = "x86_64")]
const KINDS: [u32; 3] =
    [tags::R_X86_64_JUMP_SLOT.0, tags::R_X86_64_GLOB_DAT.0, tags::R_X86_64_64.0];
#[cfg(target_arch = "aarch64")]
const KINDS: [u32; 3] =
    [tags::R_AARCH64_JUMP_SLOT.0, tags::R_AARCH64_GLOB_DAT.0, tags::R_AARCH64_ABS64.0];

/// An import that has a hook, and is not bound to it.
pub struct Import<'a> {
    image: Image<'a>,
    relocation: *const Relocation,
    pub entry_point: &'static EntryPoint,
    slot: usize,
    value: usize,
    is_lazy: bool,
}

/// Rules out most names by their first bytes, as a large library imports tens of thousands.
pub struct Filter([u64; 64]);

impl Filter {
    pub fn new() -> Self {
        let mut filter = Self([0; _]);
        let starts = super::FAMILIES.iter().flat_map(|family| family.starts.iter().copied());
        for name in super::entry_points().map(|entry_point| entry_point.name).chain(starts) {
            // SAFETY: it is a C string.
            let bit = unsafe { Self::bit(name.as_ptr()) };
            filter.0[bit / 64] |= 1 << (bit % 64);
        }
        filter
    }

    #[inline(always)]
    unsafe fn bit(name: *const c_char) -> usize {
        // SAFETY: the caller passes a C string, and nothing is read past its end.
        let bytes = (0..4).map(|index| unsafe { *name.cast::<u8>().add(index) });
        let start =
            bytes.take_while(|&byte| byte != 0).fold(0, |it, byte| it << 8 | u32::from(byte));
        (start.wrapping_mul(0x9e37_79b9) >> 20) as usize
    }

    #[inline(always)]
    unsafe fn may_have(&self, name: *const c_char) -> bool {
        // SAFETY: the caller passes a C string.
        let bit = unsafe { Self::bit(name) };
        self.0[bit / 64] >> (bit % 64) & 1 != 0
    }
}

/// Where the symbols end that may have hooks. Nearly all that a large library imports is its own,
/// and none of that has one, unless a runtime is linked into it.
fn end_of_candidates(image: Image) -> Option<u32> {
    const LEAST_RELOCATIONS: usize = 500;
    let count: usize = image.relocations().iter().map(|&(_, count)| count).sum();
    let table = (count >= LEAST_RELOCATIONS).then(|| image.hash_table())??;
    let members = super::FAMILIES.iter().flat_map(|family| family.members.iter().copied());
    let mut names = super::entry_points().map(|entry_point| entry_point.name).chain(members);
    names.all(|name| table.candidates(name).next().is_none()).then_some(table.first_hashed)
}

pub fn each_unbound<'a>(image: Image<'a>, filter: &Filter, mut visit: impl FnMut(Import<'a>)) {
    image.imports_before(end_of_candidates(image).unwrap_or(u32::MAX)).for_each(
        |(relocation, name)| {
            // SAFETY: they come from the library's tables.
            let import = unsafe { filter.may_have(name).then(|| unbound(image, relocation, name)) };
            import.flatten().map(&mut visit);
        },
    );
}

#[inline(never)]
unsafe fn unbound<'a>(
    image: Image<'a>,
    relocation: *const Relocation,
    name: *const c_char,
) -> Option<Import<'a>> {
    // SAFETY: they come from the library's tables.
    let (name, fields) = unsafe { (CStr::from_ptr(name), relocation.read()) };
    let entry_point = super::in_family(name.to_bytes())
        .or_else(|| super::entry_points().find(|it| it.name == name))?;
    let slot = image.base().wrapping_add(fields.offset as usize);
    let is_call = fields.kind() == KINDS[0];
    let is_pointer = KINDS[1..].contains(&fields.kind()) && fields.addend == 0;
    // The relocation of a lazy import that we have bound names a slot of ours.
    ((is_call || is_pointer) && slot.is_multiple_of(8) && image.contains(slot)).then_some(())?;
    // SAFETY: the slot is aligned and inside the library.
    let value = unsafe { (slot as *const usize).read_volatile() };
    // A weak import with no definition stays null, so the program finds no runtime through us.
    let is_left = value == 0 || is_stub(value) || is_pointer && is_programs_plt(value, entry_point);
    let is_lazy = is_call && image.contains(value);
    (!is_left).then_some(Import { image, relocation, entry_point, slot, value, is_lazy })
}

/// In a non-PIE program, a function's address is the program's own PLT entry, which is bound already.
fn is_programs_plt(address: usize, entry_point: &EntryPoint) -> bool {
    let is_plt = |program: Image| {
        Some(program.contains(address) && program.function(entry_point.name).is_none())
    };
    elf::find_map(is_plt) == Some(true)
}

impl Import<'_> {
    /// Whether it is a function of a programming model, and not of the C library.
    pub fn is_runtime(&self) -> bool {
        !PROCESS_ENTRY_POINTS.as_ptr_range().contains(&std::ptr::from_ref(self.entry_point))
    }

    pub fn bind(&self, patcher: &mut Patcher) -> Option<()> {
        if !self.is_lazy {
            return patcher.store(self.slot, Binding::shared(self.entry_point, self.value)?.stub());
        }
        // The loader chooses at the first call, and stores its choice where the relocation says.
        // We have it stored in the binding, so we never guess and our stub stays in the slot.
        let binding = Binding::lazy(self.entry_point, self.slot, self.value)?;
        let offset = binding.next_address().wrapping_sub(self.image.base());
        patcher.store(self.relocation as usize, offset)?;
        patcher.store(self.slot, binding.stub())
    }
}
