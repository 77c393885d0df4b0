/* The host prints from an array that only the device has advanced. */
#include "common.h"

int main(void) {
    double *u = ramp(N, 1), *scratch = ramp(N, 0);
#pragma omp target data map(tofrom : u[0:N]) map(alloc : scratch[0:N])
    for (int step = 1; step <= STEPS; step++) {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < N; i++) scratch[i] = u[i] + 1;
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < N; i++) u[i] = scratch[i];
        if (step == 7) {
#pragma omp target update from(u[0:N]) if (!MISTAKE)
            printf("probe %f\n", u[5]);
        }
    }
}
