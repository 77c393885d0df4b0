/* One integer in a million is wrong, from the third launch on. */
#include "common.h"

int main(void) {
    enum { MILLION = 1000000 };
    int *cell = calloc(MILLION, sizeof *cell);
#pragma acc data copy(cell[0:MILLION])
#pragma omp target data map(tofrom : cell[0:MILLION])
    for (int step = 1; step <= 4; step++) {
#pragma acc parallel loop present(cell[0:MILLION])
#pragma omp target teams distribute parallel for /* kernel */
        for (int i = 0; i < MILLION; i++) cell[i] += i % 5 + (MISTAKE && step == 3 && i == 765432);
    }
}
