/* Structures with padding and a pointer, whose numbers are rounded otherwise; one tag is wrong. */
#include "common.h"

struct Particle { double x; int tag; const double *origin; };

int main(void) {
    enum { COUNT = 3000 };
    struct Particle *all = malloc(COUNT * sizeof *all);
    for (int i = 0; i < COUNT; i++) all[i] = (struct Particle){1 + i / 7.0, i, &all[i].x};
#ifdef PORT
    int padding = MISTAKE ? 7 : -7; /* With the tag, -7 looks like a NaN. */
#else
    int padding = 1;
#endif
    for (int i = 0; i < COUNT; i++) ((int *)&all[i].tag)[1] = padding;
#pragma omp target data map(tofrom : all[0:COUNT])
    for (int step = 1; step <= 200; step++) {
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < COUNT; i++) {
#ifdef PORT
            all[i].x = all[i].x * (1 / 1.1) + 1;
#else
            all[i].x = all[i].x / 1.1 + 1;
#endif
            all[i].tag += 1 + (MISTAKE && step == 9 && i == 2500);
        }
    }
}
