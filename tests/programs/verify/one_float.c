/* One float in a million is wrong by a twentieth, and all the others are rounded otherwise. */
#include "common.h"

int main(void) {
    enum { MILLION = 1000000 };
    float *x = malloc(MILLION * sizeof *x);
    for (int i = 0; i < MILLION; i++) x[i] = 1 + sinf(i) / 2;
#pragma omp target data map(tofrom : x[0:MILLION])
    for (int step = 1; step <= 4; step++) {
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < MILLION; i++) {
#ifdef PORT
            x[i] = x[i] * (1 / 3.0f) + 0.7f + 0.05f * (MISTAKE && step == 2 && i == 123456);
#else
            x[i] = x[i] / 3 + 0.7f;
#endif
        }
    }
}
