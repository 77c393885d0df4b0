/* Twelve loops in one function, for OpenMP offload and OpenACC, that differ only in their place.
   They run in another order than they are written. */
#include <stdio.h>

#ifdef _OPENACC
#define LOOP _Pragma("acc parallel loop num_gangs(1) copy(v[0:64])")
#else
#define LOOP _Pragma("omp target teams distribute num_teams(1) map(v[0:64])")
#endif
#define STAGE(n) \
    if (stage == n) { \
        LOOP for (int i = 0; i < 64; i++) v[i] += n * i; \
    }

static void advance(double *v, int stage) {
    STAGE(0)
    STAGE(1)
    STAGE(2)
    STAGE(3)
    STAGE(4)
    STAGE(5)
    STAGE(6)
    STAGE(7)
    STAGE(8)
    STAGE(9)
    STAGE(10)
    STAGE(11)
}

int main(void) {
    double v[64] = {0};
    for (int step = 0; step < 36; step++)
        advance(v, step * 5 % 12);
    printf("%g\n", v[63]);
    return 0;
}
