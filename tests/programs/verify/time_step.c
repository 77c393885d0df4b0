/* The host takes the next time step from an array that it has not fetched. */
#include "common.h"

int main(void) {
    double *speed = ramp(N, 1), *x = ramp(N, 0), dt = 1;
#pragma omp target data map(tofrom : x[0:N], speed[0:N])
    for (int step = 1; step <= STEPS; step++) {
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < N; i++) x[i] += dt * (speed[i] *= 1.1);
        if (step % 4 == 0) {
#pragma omp target update from(speed[0:N]) if (!MISTAKE)
            dt = 1 / speed[3];
        }
    }
}
