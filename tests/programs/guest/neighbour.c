/* Another preloaded tool, which stands in front of the same entry points and counts their calls. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static long calls;

/* SYCL opens its OpenCL loader privately. */
static void *find(const char *name) {
    return dlsym(RTLD_NEXT, name) ?: dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
}

#define WRAP(name)                                                                             \
    long name(long a, long b, long c, long d, long e, long f, long g, long h, long i) {       \
        static __typeof__(name) *next;                                                         \
        if (!next)                                                                             \
            next = find(#name);                                                                \
        calls++;                                                                               \
        return next(a, b, c, d, e, f, g, h, i);                                                \
    }

WRAP(GOACC_parallel_keyed)
WRAP(GOMP_target_ext)
WRAP(GOMP_parallel)
WRAP(__tgt_target_kernel)
WRAP(clEnqueueNDRangeKernel)

__attribute__((destructor)) static void tell(void) { printf("the neighbour saw %ld calls\n", calls); }
