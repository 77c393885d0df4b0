//! Summary files. They are read without their gzip too, which keeps its checksum out of the way.
#![no_main]

gpucollect_fuzz::target!(SUMMARY, text_mutator);
