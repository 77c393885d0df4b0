/* The host changes one element of an array that stays on the device. */
#include "common.h"

static void apply(double *u, const double *wall) {
#pragma omp target teams distribute parallel for /* kernel */
    for (int i = 0; i < N; i++) u[i] = 0.5 * u[i] + wall[i];
}

int main(void) {
    double *u = ramp(N, 1), *wall = ramp(N, 2);
#pragma omp target data map(tofrom : u[0:N]) map(to : wall[0:N])
    for (int step = 1; step <= STEPS; step++) {
        if (step == 6) {
            wall[33333] = 40;
#pragma omp target update to(wall[0:N]) if (!MISTAKE)
        }
        apply(u, wall);
    }
}
