/* Only the first of these kernels has arrays that say how much it moves. */
#include <omp.h>
#include <stdlib.h>

enum { N = 1 << 20 };

#define SCALE(name)                                                \
    __attribute__((noinline)) void name(int n, double *a) {        \
        _Pragma("omp target teams distribute parallel for")        \
        for (int i = 0; i < n; i++) a[i] *= 2;                     \
    }
SCALE(steady)
SCALE(coarsening)
SCALE(tiny)

void unmapped(double *a, double *own) {
#pragma omp target teams distribute parallel for is_device_ptr(own)
    for (int i = 0; i < N; i++) own[i] = a[i];
}

int main(void) {
    double *a = calloc(N, sizeof *a), few[8] = {0}, *own = omp_target_alloc(N * sizeof *a, 0);
#pragma omp target data map(a[0:N], few)
    {
        for (int step = 0; step < 20; step++) steady(N, a);
        for (int n = N; n > N / 4; n /= 2) coarsening(n, a);
        for (int step = 0; step < 1000; step++) tiny(8, few);
        unmapped(a, own);
    }
}
