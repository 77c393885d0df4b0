//! The tuning file.
#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| gpucollect_fuzz::read_tuning(content));
