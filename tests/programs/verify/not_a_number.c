/* A guard against a negative root is lost. */
#include "common.h"

int main(void) {
    double *e = ramp(N, 4.5), *c = ramp(N, 0);
#pragma omp target data map(to : e[0:N]) map(from : c[0:N])
    for (int step = 1; step <= STEPS; step++) {
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < N; i++) c[i] = sqrt(MISTAKE || e[i] > step ? e[i] - step : 0);
    }
}
