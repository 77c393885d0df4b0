/* A kernel reaches its arrays through a structure, and one of them is stale. */
#include "common.h"

struct Grid { int n; double *u, *rate; };

int main(void) {
    struct Grid grid = {N, ramp(N, 1), ramp(N, 2)};
#pragma omp target enter data map(to : grid, grid.u[0:N], grid.rate[0:N])
    for (int step = 1; step <= STEPS; step++) {
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < grid.n; i++) grid.u[i] *= grid.rate[i];
        if (step == 8) {
            grid.rate[100] = 1;
#pragma omp target update to(grid.rate[0:N]) if (!MISTAKE)
        }
    }
}
