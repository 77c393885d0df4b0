//! Source files, through the comment scanners and the preprocessor.
#![no_main]

use gpucollect_fuzz::{commands, run};

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    run(&commands::SOURCES[content.len() % commands::SOURCES.len()], content)
});
