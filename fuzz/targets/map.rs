//! The file of `compare --map`.
#![no_main]

gpucollect_fuzz::target!(MAP, text_mutator);
