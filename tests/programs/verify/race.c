/* Two threads add their parts to a total without `atomic`. The barrier makes sure that it shows. */
#include "common.h"

int main(void) {
    double *u = ramp(N, 1), total = 0;
#pragma omp target parallel num_threads(2) map(to : u[0:N]) map(tofrom : total) /* kernel */
    {
        double part = 0, before = total;
#pragma omp for
        for (int i = 0; i < N; i++) part += u[i];
        if (MISTAKE) total = before + part;
        else {
#pragma omp atomic
            total += part;
        }
    }
}
