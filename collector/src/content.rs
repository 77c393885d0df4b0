//! Hashes of transferred bytes, which prove a transfer to be a duplicate. Opt-in: they cost a read.

use crate::{config, identity};

/// The hash of host memory under `GPUCOLLECT_HASH=1`, else `None`.
///
/// # Safety
/// No other thread unmaps the range meanwhile.
#[inline(always)]
pub unsafe fn hash(address: usize, bytes: usize) -> Option<u64> {
    // SAFETY: the caller's promise.
    config::get().hash_transfers.then(|| unsafe { hash_if_readable(address, bytes) })?
}

#[inline(never)]
unsafe fn hash_if_readable(address: usize, bytes: usize) -> Option<u64> {
    (address != 0 && is_readable(address, bytes)).then(|| {
        // SAFETY: it is readable, and stays so by the caller's promise.
        xxhash_rust::xxh3::xxh3_64(unsafe {
            std::slice::from_raw_parts(address as *const u8, bytes)
        })
    })
}

/// We may come before a driver that will refuse the size, and Kokkos gives the size of the
/// destination, whose elements may be wider. The kernel reads a byte of each page without faulting.
#[inline(never)]
pub fn is_readable(address: usize, bytes: usize) -> bool {
    const SMALLEST_PAGE: usize = 4096;
    const BATCH: usize = 128;
    let Some(end) = address.checked_add(bytes) else { return false };
    // Not the process's id, which names no memory once `main` has ended in `pthread_exit`.
    let thread = identity::thread_id() as libc::pid_t;
    let (first, mut sink) = (address / SMALLEST_PAGE * SMALLEST_PAGE, [0u8; BATCH]);
    // From Linux 5.14 on, this says yes far sooner. Its no can have other causes.
    // SAFETY: it does no more than reading the range would.
    if unsafe { libc::madvise(first as _, end - first, libc::MADV_POPULATE_READ) } == 0 {
        return true;
    }
    (first..end).step_by(BATCH * SMALLEST_PAGE).all(|start| {
        let pages = (end - start).div_ceil(SMALLEST_PAGE).min(BATCH);
        let probes: [_; BATCH] = std::array::from_fn(|page| libc::iovec {
            iov_base: start.wrapping_add(page * SMALLEST_PAGE) as *mut _,
            iov_len: 1,
        });
        let sink = libc::iovec { iov_base: sink.as_mut_ptr().cast(), iov_len: BATCH };
        // SAFETY: it writes only to `sink`, and reports an address that it cannot read.
        let read =
            unsafe { libc::process_vm_readv(thread, &sink, 1, probes.as_ptr(), pages as _, 0) };
        // Where a sandbox forbids the call, the runtime's word has to do.
        read == pages as isize
            || read < 0 && std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
    })
}

// qemu-user, which runs the tests for aarch64, lacks the call.
#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_runs_into_a_forbidden_page_is_not_read() {
        const BYTES: usize = 1 << 20;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping, of which only the first half is opened.
        let start = unsafe {
            let start = libc::mmap(std::ptr::null_mut(), 2 * BYTES, libc::PROT_NONE, flags, -1, 0);
            assert_eq!(libc::mprotect(start, BYTES, libc::PROT_READ), 0);
            start as usize
        };
        assert!(is_readable(start, BYTES) && is_readable(start + 5, BYTES - 5));
        assert!(!is_readable(start + 5, BYTES - 4) && !is_readable(start + BYTES, 1));
        assert!(!is_readable(start, usize::MAX));
    }
}
