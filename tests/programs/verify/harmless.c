/* No mistake: halos that nobody writes, a copy of them, scratch that the host reuses, sums in
   any order and of nearly nothing, and memory from omp_target_alloc. */
#include "common.h"
#include <omp.h>

int main(void) {
    double *u = ramp(N, 1), *next = malloc(N * sizeof *next), *copy = malloc(N * sizeof *copy), *edge = ramp(N, 3);
    float *wave = malloc(N * sizeof *wave);
    double *own = omp_target_alloc(N * sizeof *own, omp_get_default_device());
    for (int i = 0; i < N; i++) wave[i] = sin(i * 2 * M_PI / N);
#pragma omp target data map(tofrom : u[0:N]) map(alloc : next[0:N], copy[0:N], edge[0:N]) map(to : wave[0:N])
    for (int step = 1; step <= 60; step++) {
#pragma omp target teams distribute parallel for
        for (int i = 1; i < N - 1; i++) edge[i] = next[i] = (u[i - 1] + u[i + 1]) / 2;
#pragma omp target teams distribute parallel for is_device_ptr(own)
        for (int i = 0; i < N; i++) own[i] = u[i], copy[i] = next[i];
        double total = 0;
        float nothing = 0;
#pragma omp target teams distribute parallel for reduction(+ : total, nothing) schedule(dynamic, 999)
        for (int i = 1; i < N - 1; i++) total += u[i] = copy[i], nothing += wave[i];
        edge[0] = step;
        printf("%d: %.6f, took %f s\n", step, total, omp_get_wtime());
    }
}
