/* It differs from itself: with an argument in its input, and without one in what the kernel does. */
#include "common.h"
#include <unistd.h>

int main(int argc, char **argv) {
    double *u = ramp(N, 1), *v = ramp(N, 1), luck = argc > 1 ? 0 : getpid();
    if (argc > 1) v[9] = getpid();
#pragma omp target teams distribute parallel for map(tofrom : u[0:N]) map(to : v[0:N])
    for (int i = 0; i < N; i++) u[i] += v[i] + luck;
}
