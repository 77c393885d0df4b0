//! Text from a runtime, which may be null, huge or not UTF-8.

use std::ffi::{CStr, c_char};

const MAX_TEXT_BYTES: usize = 64 << 10;

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_TEXT_BYTES)]).into_owned()
}

/// The bytes of a C string that may be null.
///
/// # Safety
/// `string` is null or ends in a zero byte, and outlives the result.
#[inline]
pub unsafe fn c_bytes<'a>(string: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_bytes())
}
