//! One set of programs with known counts, bytes and geometry, under old and new toolchains.
//! `scripts/check-toolchains` runs it on the versions in between.

mod directives;
mod installed;
mod libraries;
mod tuning;
mod verifying;
