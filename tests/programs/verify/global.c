/* The host changes a global that the device has a copy of. */
#include "common.h"

double gravity = 9.81;
#pragma omp declare target(gravity)

int main(void) {
    double *v = ramp(N, 1);
#pragma omp target data map(tofrom : v[0:N])
    for (int step = 1; step <= STEPS; step++) {
        if (step == 4) {
            gravity = 1.62;
#pragma omp target update to(gravity) if (!MISTAKE)
        }
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < N; i++) v[i] += gravity;
    }
}
