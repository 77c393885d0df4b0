/* The heat solver on the host's cores. */
#include "problem.h"

void diffuse(int n, const double *u, double *next, const double *conductance) {
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
        for (int at = i * n + 1; at < i * n + n - 1; at++)
            next[at] = u[at] + flow(n, at, u, conductance);
}

void advance(int n, double *u, const double *next) {
#pragma omp parallel for
    for (int at = 0; at < n * n; at++)
        u[at] = next[at];
}

int main(int argc, char **argv) {
    Problem p = make_problem(argc, argv);
    for (int step = 0; step < p.steps; step++) {
        diffuse(p.n, p.u, p.next, p.conductance);
        advance(p.n, p.u, p.next);
    }
    return finish(p);
}
