/* Kills the process in the writer's FATAL_WRITE-th write since the trace passed 7/8 of a megabyte,
   once FATAL_PERCENT of that write is in the file. A random kill seldom hits these moments. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

ssize_t pwrite64(int descriptor, const void *bytes, size_t length, off64_t offset) {
    static int writes;
    __typeof__(pwrite64) *next = dlsym(RTLD_NEXT, "pwrite64");
    if ((writes || offset + length > 7 << 17) && ++writes == atoi(getenv("FATAL_WRITE"))) {
        next(descriptor, bytes, length * atoi(getenv("FATAL_PERCENT")) / 100, offset);
        raise(SIGKILL);
    }
    return next(descriptor, bytes, length, offset);
}
