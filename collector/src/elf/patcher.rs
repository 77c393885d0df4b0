//! Stores words into a library, and leaves its pages as protected as the loader made them.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Release};

use super::{Image, page_bytes};

pub struct Patcher<'a> {
    image: Image<'a>,
    /// The page that we have made writable, and the access that it had. The next word is often there too.
    open: Option<(usize, c_int)>,
}

impl<'a> Patcher<'a> {
    pub fn new(image: Image<'a>) -> Self {
        Self { image, open: None }
    }

    pub fn store(&mut self, address: usize, value: usize) -> Option<()> {
        let page_of = |address: usize| address & !(page_bytes() - 1);
        let (_, segment) = (self.image.segments(libc::PT_LOAD))
            .find(|(range, _)| range.contains(&address) && address.is_multiple_of(8))?;
        let is_relro = (self.image.segments(libc::PT_GNU_RELRO))
            .any(|(range, _)| (page_of(range.start)..page_of(range.end)).contains(&address));
        let is_writable = segment.p_flags & libc::PF_W != 0 && !is_relro;
        let is_code = segment.p_flags & libc::PF_X != 0 && !is_relro;
        let (page, access) =
            (page_of(address), libc::PROT_READ | if is_code { libc::PROT_EXEC } else { 0 });
        if !is_writable && self.open != Some((page, access)) {
            self.close();
            protect(page, access | libc::PROT_WRITE).then_some(())?;
            self.open = Some((page, access));
        }
        // SAFETY: the word is aligned and now writable. A thread that reads it gets either value.
        unsafe { AtomicUsize::from_ptr(address as *mut usize) }.store(value, Release);
        Some(())
    }

    fn close(&mut self) {
        self.open.take().map(|(page, access)| protect(page, access));
    }
}

impl Drop for Patcher<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

fn protect(page: usize, access: c_int) -> bool {
    // SAFETY: the page is a library's, and loses none of the access that the loader gave it.
    unsafe { libc::mprotect(page as _, page_bytes(), access) == 0 }
}
