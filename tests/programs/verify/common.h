/* Each program here makes one mistake if it is built with -DMISTAKE=1. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef MISTAKE
#define MISTAKE 0
#endif

enum { N = 50000, STEPS = 10 };

static inline double *ramp(int n, double first) {
    double *values = malloc(n * sizeof *values);
    for (int i = 0; i < n; i++) values[i] = first + i % 97 / 7.0;
    return values;
}
