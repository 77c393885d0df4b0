/* A first port of the heat solver to OpenMP offload. It is correct and slow, as first ports often
   are; scripts/demo finds out why. */
#include "problem.h"

void diffuse(int n, const double *u, double *next, const double *conductance) {
#pragma omp target teams distribute parallel for map(to : conductance[0:SIDES * n * n])
    for (int i = 1; i < n - 1; i++)
        for (int at = i * n + 1; at < i * n + n - 1; at++)
            next[at] = u[at] + flow(n, at, u, conductance);
}

void advance(int n, double *u, const double *next) {
#pragma omp target teams distribute parallel for
    for (int at = 0; at < n * n; at++)
        u[at] = next[at];
}

int main(int argc, char **argv) {
    Problem p = make_problem(argc, argv);
    int n = p.n;
    double *u = p.u, *next = p.next, *conductance = p.conductance;
#pragma omp target data map(tofrom : u[0:n * n]) map(to : next[0:n * n])
    for (int step = 0; step < p.steps; step++) {
        diffuse(n, u, next, conductance);
        advance(n, u, next);
    }
    return finish(p);
}
