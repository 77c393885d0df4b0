/* A missing update before a region that has no teams, whose end the host does not tell. */
#include "common.h"

int main(void) {
    double *u = ramp(N, 1), *source = ramp(N, 2);
#pragma omp target data map(tofrom : u[0:N]) map(to : source[0:N])
    for (int step = 1; step <= STEPS; step++) {
#pragma omp target /* kernel */
        for (int i = 0; i < N; i++) u[i] += source[i];
        if (step == 2) {
            source[7] = 0;
#pragma omp target update to(source[0:N]) if (!MISTAKE)
        }
    }
}
