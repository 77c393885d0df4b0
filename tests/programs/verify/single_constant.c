/* A constant is written in single precision. */
#include "common.h"

int main(void) {
    double *u = ramp(N, 1);
#pragma acc parallel loop copy(u[0:N])
#pragma omp target teams distribute parallel for map(tofrom : u[0:N]) /* kernel */
    for (int i = 0; i < N; i++) u[i] *= MISTAKE ? 0.1f : 0.1;
}
