//! Kineto's and rocprofv3's JSON.
#![no_main]

gpucollect_fuzz::target!(RUN, text_mutator);
