# shellcheck shell=bash
# Other libraries that people preload, and what gives a test mounts of its own.
need_debian libjemalloc2 libtcmalloc-minimal4 mount util-linux
