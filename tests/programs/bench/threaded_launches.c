/* Empty launches from many threads, or empty regions where there is no model.
   Usage: threaded_launches THREADS LAUNCHES */
#include <pthread.h>
#include <stdlib.h>
#if !defined _OPENACC && !defined _OPENMP
#include <gpucollect.h>
#endif

static void *launch(void *count) {
    for (long left = (long)count; left > 0; left--) {
#if defined _OPENACC
#pragma acc parallel
        {}
#elif defined _OPENMP
#pragma omp target
        {}
#else
        gpucollect_region_begin("empty");
        gpucollect_region_end();
#endif
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[256];
    long count = atol(argv[1]);
    for (long at = 0; at < count; at++) pthread_create(&threads[at], NULL, launch, (void *)(atol(argv[2]) / count));
    for (long at = 0; at < count; at++) pthread_join(threads[at], NULL);
}
