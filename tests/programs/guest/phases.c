/* Three kernels, one after another, inside one region. Usage: phases LAUNCHES */
#include <gpucollect.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define KERNEL(name)                                              \
    __attribute__((noipa)) static void *name(void *times) {       \
        for (long i = 0; i < (long)times; i++) {                  \
            _Pragma("acc parallel") {}                            \
        }                                                         \
        return NULL;                                              \
    }

KERNEL(lone)
KERNEL(first_phase)
KERNEL(middle_phase)
KERNEL(last_phase)

static pthread_barrier_t launched;

/* Its launch stays in a part-filled chunk, and so reaches the writer late. */
static void *launch_and_linger(void *unused) {
    lone((void *)1);
    pthread_barrier_wait(&launched);
    pause();
    return unused;
}

int main(int argc, char **argv) {
    void *times = (void *)atol(argv[1]);
    pthread_t thread;
    gpucollect_region_begin("all");
    pthread_barrier_init(&launched, NULL, 2);
    pthread_create(&thread, NULL, launch_and_linger, NULL);
    pthread_barrier_wait(&launched);
    first_phase(times);
    middle_phase(times);
    last_phase(times);
    gpucollect_region_end();
}
