//! Kernel names, one on each line.
#![no_main]

libfuzzer_sys::fuzz_target!(|names: &str| names.lines().for_each(gpucollect_fuzz::read_name));
