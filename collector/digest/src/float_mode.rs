//! Arithmetic on arbitrary bytes, on a thread of the program.
//!
//! The program may trap on overflow, or report the flags that it finds raised. And some processors
//! take a hundred cycles over each subnormal number, which is what small integers look like.

use std::arch::asm;

/// Runs `work` with no traps and with subnormal numbers as zero, and restores the mode and flags.
#[inline(always)]
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(work())
    }
    let programs = swap(QUIET);
    let result = apart(work);
    swap(programs);
    result
}

#[cfg(target_arch = "x86_64")]
const QUIET: u32 = 0x9fc0;

#[cfg(target_arch = "x86_64")]
fn swap(mode: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both pointers are to live words, and the mode has no reserved bit set.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &mode) };
    old
}

/// The control and the status register.
#[cfg(target_arch = "aarch64")]
const QUIET: (u64, u64) = (1 << 24, 0);

#[cfg(target_arch = "aarch64")]
fn swap(mode: (u64, u64)) -> (u64, u64) {
    let mut old = (0, 0);
    // SAFETY: any thread may set these registers, and the mode has no reserved bit set.
    unsafe {
        asm!(
            "mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, {}", "msr fpsr, {}",
            out(reg) old.0, out(reg) old.1, in(reg) mode.0, in(reg) mode.1,
        );
    }
    old
}
