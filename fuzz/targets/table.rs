//! Other profilers' tables and logs.
#![no_main]

gpucollect_fuzz::target!(RUN, text_mutator);
