/* An update covers half of an array that a kernel only adds to. */
#include "common.h"

int main(void) {
    double *u = ramp(N, 1);
#pragma omp target data map(tofrom : u[0:N])
    for (int step = 1; step <= STEPS; step++) {
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < N; i++) u[i] += 1;
        if (step == 3) {
#pragma omp target update from(u[0:N])
            u[N - 1] = 0;
#pragma omp target update to(u[0:MISTAKE ? N / 2 : N])
        }
    }
}
