/* A map that doubles any error at each step. */
#include "common.h"

int main(int argc, char **argv) {
    double *x = ramp(N, 1);
    for (int i = 0; i < N; i++) x[i] /= 16;
#pragma omp target data map(tofrom : x[0:N])
    for (int step = atoi(argv[1]); step > 0; step--) {
#pragma omp target teams distribute parallel for
#ifdef PORT
        for (int i = 0; i < N; i++) x[i] = 3.9 * x[i] - 3.9 * x[i] * x[i];
#else
        for (int i = 0; i < N; i++) x[i] = 3.9 * x[i] * (1 - x[i]);
#endif
    }
}
