/* Outlasts the fine samples. Each phase ends by the clock. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static __thread volatile double sink;

__attribute__((always_inline)) static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define SPIN(seconds)                                  \
    for (double end = now() + (seconds); now() < end;) \
        for (int turn = 0; turn < 20000; turn++) sink += 1

__attribute__((noinline)) static void early(void) { SPIN(1.5); }

__attribute__((noinline)) static void *late(void *unused) {
    SPIN(2);
    return unused;
}

__attribute__((noinline)) static void doze(void) {
    for (int round = 0; round < 20; round++) usleep(40000);
    sink = 0;
}

int main(void) {
    pthread_t thread;
    early();
    pthread_create(&thread, NULL, late, NULL);
    late(NULL);
    pthread_join(thread, NULL);
    doze();
}
