//! What a bound caller reaches: a stub that runs the hook and jumps to where the hook says.
//!
//! The jump leaves arguments and return address as they were. So it suits variadic functions, and
//! the runtime still sees the program as its caller. The stubs are part of our code, since a
//! process may be forbidden to make executable memory.

use std::arch::naked_asm;
use std::ffi::CStr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::*};

use crate::{elf, libraries};

const COUNT: usize = 8192;

#[cfg(target_arch = "x86_64")]
const REGISTER_ARGUMENTS: usize = 6;
#[cfg(target_arch = "aarch64")]
const REGISTER_ARGUMENTS: usize = 8;
#[cfg(target_arch = "x86_64")]
const STUB_BYTES: usize = 16;
#[cfg(target_arch = "aarch64")]
const STUB_BYTES: usize = 32;

/// It may also make the call itself, and end it with `Frame::return_value`.
pub type Hook = extern "C-unwind" fn(&'static Binding, Frame) -> usize;

/// A function of another library that has a hook.
pub struct EntryPoint {
    pub name: &'static CStr,
    pub hook: Hook,
    /// Whether `dlsym` hands out the hook too.
    pub is_looked_up: bool,
    /// Which of its family it is.
    pub member: u32,
}

/// A call on its way to the runtime: the argument registers, one more register and the return
/// address as `enter` saved them, then the caller's stack.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(*mut usize);

impl Frame {
    /// # Safety
    /// The call has that many arguments, all of them integers or pointers.
    #[inline(always)]
    pub unsafe fn argument(self, index: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { *self.0.add(if index < REGISTER_ARGUMENTS { index } else { index + 2 }) }
    }

    pub fn set_argument<const INDEX: usize>(self, value: usize) {
        const { assert!(INDEX < REGISTER_ARGUMENTS) };
        // SAFETY: every frame has the saved registers, which are loaded again before the jump.
        unsafe { *self.0.add(INDEX) = value };
    }

    /// For a hook to return, so that the call ends at once with this result.
    pub fn return_value(self, value: usize) -> usize {
        extern "C" fn identity(value: usize) -> usize {
            value
        }
        self.set_argument::<0>(value);
        identity as *const () as usize
    }

    #[inline(always)]
    pub fn return_address(self) -> usize {
        // SAFETY: every frame has one.
        unsafe { *self.0.add(REGISTER_ARGUMENTS + 1) }
    }
}

/// An entry point, and the copy of it that the loader chose for the caller.
#[repr(C)]
pub struct Binding {
    hook: AtomicUsize,
    /// For a lazy import, the way into the loader, which then stores its choice here.
    next: AtomicUsize,
    /// The caller's slot, for a lazy import. All other callers of one function share a binding.
    slot: AtomicUsize,
    /// What that slot held.
    resolver: AtomicUsize,
    /// Null while the binding is free.
    entry_point: AtomicPtr<EntryPoint>,
}

// SAFETY: all zeros is a free binding.
static BINDINGS: [Binding; COUNT] = unsafe { std::mem::zeroed() };
static USED: AtomicUsize = AtomicUsize::new(0);

impl Binding {
    /// Where the call would have gone without us.
    #[inline(always)]
    pub fn next(&self) -> usize {
        self.next.load(Relaxed)
    }

    /// An address in the library that the call goes to, if that is certain yet.
    pub fn target(&self) -> Option<usize> {
        self.chosen().or_else(|| libraries::undisputed(self.entry_point()?.name))
    }

    /// Another function of the same runtime.
    #[cold]
    pub fn sibling(&self, name: &CStr) -> Option<usize> {
        libraries::sibling(self.target()?, name)
    }

    #[inline(always)]
    pub fn member(&self) -> u32 {
        self.entry_point().map_or(0, |entry_point| entry_point.member)
    }

    pub fn name(&self) -> &'static CStr {
        self.entry_point().map_or(c"", |entry_point| entry_point.name)
    }

    fn chosen(&self) -> Option<usize> {
        let next = self.next();
        (next != self.way_to_resolver()).then_some(next)
    }

    fn way_to_resolver(&self) -> usize {
        // Arm's resolver wants the slot's address in a register, which the stub's second half sets.
        match cfg!(target_arch = "aarch64") {
            true => self.stub() + STUB_BYTES / 2,
            false => self.resolver.load(Relaxed),
        }
    }

    fn entry_point(&self) -> Option<&'static EntryPoint> {
        // SAFETY: it is null or a static.
        unsafe { self.entry_point.load(Relaxed).as_ref() }
    }

    pub(super) fn stub(&self) -> usize {
        let offset = std::ptr::from_ref(self) as usize - BINDINGS.as_ptr() as usize;
        first_stub() + offset / size_of::<Self>() * STUB_BYTES
    }

    pub(super) fn next_address(&self) -> usize {
        self.next.as_ptr() as usize
    }

    /// For callers that the loader has bound to `target`. It is never freed, as the program may
    /// keep the address. Like the two below, only with the loader's list locked.
    pub(super) fn shared(entry_point: &'static EntryPoint, target: usize) -> Option<&'static Self> {
        let is_same = |binding: &&Self| {
            (binding.next(), binding.slot.load(Relaxed)) == (target, 0)
                && binding.entry_point().is_some_and(|it| std::ptr::eq(it, entry_point))
        };
        used().iter().find(is_same).or_else(|| {
            let binding = Self::take(entry_point, 0, 0)?;
            binding.next.store(target, Release);
            Some(binding)
        })
    }

    pub(super) fn lazy(
        entry_point: &'static EntryPoint,
        slot: usize,
        resolver: usize,
    ) -> Option<&'static Self> {
        let binding = Self::take(entry_point, slot, resolver)?;
        binding.next.store(binding.way_to_resolver(), Release);
        Some(binding)
    }

    /// Frees the lazy bindings whose callers have been unloaded.
    pub(super) fn free_unused() {
        for binding in used() {
            let slot = binding.slot.load(Relaxed);
            // SAFETY: the slot is read only inside a loaded library, and was aligned.
            let read = || unsafe { (slot as *const usize).read_volatile() };
            let holds = |image: elf::Image| {
                let mut segments = image.segments(libc::PT_LOAD);
                let has =
                    segments.any(|(at, it)| at.contains(&slot) && it.p_flags & libc::PF_W != 0);
                has.then(read)
            };
            if slot != 0 && elf::find_map(holds) != Some(binding.stub()) {
                binding.entry_point.store(std::ptr::null_mut(), Relaxed);
            }
        }
    }

    fn take(
        entry_point: &'static EntryPoint,
        slot: usize,
        resolver: usize,
    ) -> Option<&'static Self> {
        let (index, binding) =
            BINDINGS.iter().enumerate().find(|(_, binding)| binding.entry_point().is_none())?;
        USED.fetch_max(index + 1, Relaxed);
        binding.entry_point.store(std::ptr::from_ref(entry_point).cast_mut(), Relaxed);
        binding.hook.store(entry_point.hook as usize, Relaxed);
        binding.slot.store(slot, Relaxed);
        binding.resolver.store(resolver, Relaxed);
        Some(binding)
    }
}

fn used() -> &'static [Binding] {
    &BINDINGS[..USED.load(Relaxed)]
}

fn first_stub() -> usize {
    stubs as *const () as usize
}

pub(super) fn is_stub(address: usize) -> bool {
    address.wrapping_sub(first_stub()) < COUNT * STUB_BYTES
}

/// Each puts the address of its binding into a register that no call preserves.
#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".set .Lbinding_offset, 0",
        ".rept {count}",
        "endbr64",
        // Spelled out, so that the assembler cannot choose a shorter form for some of them.
        ".byte 0x4c, 0x8d, 0x1d; .long {bindings} + .Lbinding_offset - . - 4", // lea r11
        ".byte 0xe9; .long {enter} - . - 4",                                   // jmp
        ".set .Lbinding_offset, .Lbinding_offset + {size}",
        ".endr",
        count = const COUNT,
        size = const size_of::<Binding>(),
        bindings = sym BINDINGS,
        enter = sym enter,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".set .Lbinding_offset, 0",
        ".rept {count}",
        "adrp x17, {bindings} + .Lbinding_offset",
        "add x17, x17, :lo12:{bindings} + .Lbinding_offset",
        "b {enter}",
        "nop",
        "adrp x17, {bindings} + .Lbinding_offset",
        "add x17, x17, :lo12:{bindings} + .Lbinding_offset",
        "ldp x16, x17, [x17, #{slot}]",
        "br x17",
        ".set .Lbinding_offset, .Lbinding_offset + {size}",
        ".endr",
        count = const COUNT,
        size = const size_of::<Binding>(),
        slot = const std::mem::offset_of!(Binding, slot),
        bindings = sym BINDINGS,
        enter = sym enter,
    );
}

#[unsafe(naked)]
unsafe extern "C" fn enter() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        ".cfi_startproc",
        "push rax; push r9; push r8; push rcx; push rdx; push rsi; push rdi",
        ".cfi_def_cfa_offset 64",
        "mov rdi, r11; mov rsi, rsp; call [r11]; mov r11, rax",
        "pop rdi; pop rsi; pop rdx; pop rcx; pop r8; pop r9; pop rax",
        ".cfi_def_cfa_offset 8",
        "jmp r11",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        ".cfi_startproc",
        "stp x0, x1, [sp, #-80]!; stp x2, x3, [sp, #16]; stp x4, x5, [sp, #32]",
        "stp x6, x7, [sp, #48]; stp x8, x30, [sp, #64]",
        ".cfi_def_cfa_offset 80; .cfi_offset x30, -8",
        "mov x0, x17; mov x1, sp; ldr x16, [x17]; blr x16; mov x16, x0",
        "ldp x2, x3, [sp, #16]; ldp x4, x5, [sp, #32]; ldp x6, x7, [sp, #48]",
        "ldp x8, x30, [sp, #64]; ldp x0, x1, [sp], #80",
        ".cfi_def_cfa_offset 0; .cfi_restore x30",
        "br x16",
        ".cfi_endproc",
    );
}
