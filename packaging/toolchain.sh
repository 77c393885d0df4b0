# shellcheck shell=bash
# Sourced with ARCH set: points cargo at compilers that build for it and for glibc 2.17.

scripts/setup "release-$ARCH"
TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/gpucollect-tools"
TARGET=$ARCH-unknown-linux-gnu
# The prefix of its gcc, ar, nm and so on.
CROSS=$TOOLS/gcc-$ARCH/bin/$ARCH-conda-linux-gnu-
SYSROOT=$TOOLS/gcc-$ARCH/$ARCH-conda-linux-gnu/sysroot
# These specs only add the compiler's own folder to the search path of all that it links.
rm -f "$TOOLS/gcc-$ARCH"/lib/gcc/*/*/specs

target_setting=CARGO_TARGET_$(tr a-z- A-Z_ <<<"$TARGET")
export "${target_setting}_LINKER=${CROSS}gcc" "CC_${TARGET//-/_}=${CROSS}gcc" "AR_${TARGET//-/_}=${CROSS}ar"
# Apart from ordinary builds, which have another linker.
export CARGO_TARGET_DIR=$PWD/target/$ARCH

# What goes before a program of that architecture to run it here.
RUNNER=()
if [[ $ARCH != "$(uname -m)" ]]; then
    RUNNER=("qemu-$ARCH" -L "$SYSROOT" -E "LD_LIBRARY_PATH=$(dirname "$("${CROSS}gcc" -print-file-name=libgcc_s.so.1)")")
    export "${target_setting}_RUNNER=${RUNNER[*]}"
    if [[ ! -d $(rustc --print target-libdir --target "$TARGET") ]]; then
        scripts/setup release-std
        export PATH=$TOOLS/rust-with-source/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std
    fi
fi
