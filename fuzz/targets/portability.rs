//! Tables of results.
#![no_main]

gpucollect_fuzz::target!(PORTABILITY, text_mutator);
