/* Five kernels of different lengths, and a copy after each two rounds of them.
 * Usage: solver LAUNCHES */
#include <stdlib.h>

enum { N = 1024 };
static double u[N], v[N];

int main(int argc, char **argv) {
#pragma omp target data map(u, v)
  for (long round = 0; round < atol(argv[1]) / 5; round++) {
#pragma omp target
    for (int i = 1; i < N - 1; i++) v[i] = (u[i - 1] + u[i + 1]) / 2;
#pragma omp target
    for (int i = 0; i < N; i++) u[i] = v[i] + 1;
#pragma omp target
    for (int i = 0; i < N / 4; i++) v[i] = u[i] * u[i];
#pragma omp target
    for (int i = 1; i < N; i++) v[0] += v[i];
#pragma omp target
    u[0] = u[N - 2];
    if (round % 2) {
#pragma omp target update from(v[0 : 1])
    }
  }
}
