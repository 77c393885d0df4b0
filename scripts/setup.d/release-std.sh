# shellcheck shell=bash
# For a target that rustup has not added: a compiler with the source of its standard library.
need_conda rust-with-source --no-deps rust=1.95.0 rust-std-x86_64-unknown-linux-gnu=1.95.0 rust-src=1.95.0
