# shellcheck shell=bash
need_debian g++
once cargo-fuzz cargo install --quiet --locked --root "$TOOLS/cargo-fuzz" cargo-fuzz@0.13.2
