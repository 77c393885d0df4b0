/* A section that leaves the device says nothing of the size of its array. */
#include <stdlib.h>

enum { N = 1 << 20 };

__attribute__((noinline)) void scale(double *a) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) a[i] *= 2;
}

int main(void) {
    double *a = calloc(N, sizeof *a);
#pragma omp target enter data map(to: a[0:N])
#pragma omp target enter data map(to: a[0:N])
#pragma omp target exit data map(release: a[0:16])
    scale(a);
}
