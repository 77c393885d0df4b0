/* A stand-in for a disk that stalls in mid-run: writes to a trace past its first 64 KiB wait for as
   long as the file that STALL_WHILE names exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

ssize_t pwrite64(int descriptor, const void *bytes, size_t length, off64_t offset) {
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    while (offset > 65536 && !strcmp(thread, "gpucollect-io") && !access(getenv("STALL_WHILE"), F_OK))
        usleep(10000);
    __typeof__(pwrite64) *next = dlsym(RTLD_NEXT, "pwrite64");
    return next(descriptor, bytes, length, offset);
}
