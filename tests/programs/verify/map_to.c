/* A result is not copied back before the next kernel takes it in. */
#include "common.h"

int main(void) {
    double *a = ramp(N, 1), *b = ramp(N, 2);
#if MISTAKE
#pragma omp target teams distribute parallel for map(to : a[0:N])
#else
#pragma omp target teams distribute parallel for map(tofrom : a[0:N])
#endif
    for (int i = 0; i < N; i++) a[i] *= 3;
#pragma omp target teams distribute parallel for map(to : a[0:N]) map(from : b[0:N]) /* kernel */
    for (int i = 0; i < N; i++) b[i] = a[i] + 1;
}
