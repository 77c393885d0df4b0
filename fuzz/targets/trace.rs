//! Our own traces.
#![no_main]

gpucollect_fuzz::target!(RUN, trace_mutator);
