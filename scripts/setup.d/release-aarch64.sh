# shellcheck shell=bash
need_conda gcc-aarch64 gcc_impl_linux-aarch64=15.2.0 sysroot_linux-aarch64=2.17
[[ $(uname -m) == aarch64 ]] || need_debian qemu-user
