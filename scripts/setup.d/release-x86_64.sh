# shellcheck shell=bash
# A compiler that links against glibc 2.17, and that glibc itself to run on.
need_conda gcc-x86_64 gcc_impl_linux-64=15.2.0 sysroot_linux-64=2.17
