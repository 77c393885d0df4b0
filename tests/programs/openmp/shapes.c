/* Two threads launch one kernel with more trip counts than a trace has shapes, 40 times each. */
#include <pthread.h>

static void *launch(void *unused) {
    for (int trips = 1; trips <= 1200; trips++)
        for (int repeat = 0; repeat < 40; repeat++) {
#pragma omp target teams distribute num_teams(1)
            for (int i = 0; i < trips; i++) {}
        }
    return unused;
}

int main(void) {
    pthread_t other;
    pthread_create(&other, 0, launch, 0);
    launch(0);
    return pthread_join(other, 0);
}
