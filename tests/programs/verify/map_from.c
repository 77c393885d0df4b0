/* A kernel adds to counts that the host has zeroed, and that are only copied back. */
#include "common.h"

int main(void) {
    int *counts = calloc(N, sizeof *counts);
#if MISTAKE
#pragma omp target teams distribute parallel for map(from : counts[0:N]) /* kernel */
#else
#pragma omp target teams distribute parallel for map(tofrom : counts[0:N])
#endif
    for (int i = 0; i < N; i++) counts[i] += i % 3;
}
