/* The port leaves an array's padding unwritten, which is harmless. Its mistake is in a kernel. */
#include "common.h"

int main(void) {
    double *u = ramp(N, 1), *area = calloc(N, sizeof *area);
#ifdef PORT
#pragma omp target enter data map(to : u[0:N]) map(alloc : area[0:N])
#else
#pragma omp target enter data map(to : u[0:N], area[0:N])
#endif
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N - 4; i++) area[i] = 2 + i % 3;
    for (int step = 1; step <= STEPS; step++) {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < N - 4; i++) u[i] += area[MISTAKE && step > 1 ? i / 2 : i];
    }
}
