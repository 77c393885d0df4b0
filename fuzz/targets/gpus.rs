//! The tables of `--gpus`.
#![no_main]

gpucollect_fuzz::target!(GPUS, text_mutator);
