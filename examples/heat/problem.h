/* Heat flow through a square plate of mixed materials, whose top edge is held at 1: what both
   versions share. Usage: heat [SIDE [STEPS]] */
#ifndef HEAT_PROBLEM_H
#define HEAT_PROBLEM_H

#include <stdio.h>
#include <stdlib.h>

/* Each cell has a conductance to the north, south, west and east. */
enum { SIDES = 4 };

typedef struct {
    int n, steps;
    double *u, *next, *conductance;
} Problem;

static Problem make_problem(int argc, char **argv) {
    Problem p;
    p.n = argc > 1 ? atoi(argv[1]) : 1200;
    p.steps = argc > 2 ? atoi(argv[2]) : 40;
    size_t cells = (size_t)p.n * p.n;
    p.u = p.n > 2 && p.n < 23000 ? (double *)calloc((2 + SIDES) * cells, sizeof(double)) : NULL;
    if (!p.u || p.steps < 1) {
        fprintf(stderr, "usage: %s [SIDE [STEPS]]\n", argv[0]);
        exit(2);
    }
    p.next = p.u + cells;
    p.conductance = p.next + cells;
    for (size_t at = 0; at < SIDES * cells; at++)
        p.conductance[at] = at / SIDES % p.n < (size_t)p.n / 2 ? 0.24 : 0.06;
    for (int j = 0; j < p.n; j++)
        p.u[j] = p.next[j] = 1.0;
    return p;
}

static inline double flow(int n, int at, const double *u, const double *conductance) {
    const double *k = conductance + SIDES * at;
    return k[0] * (u[at - n] - u[at]) + k[1] * (u[at + n] - u[at]) + k[2] * (u[at - 1] - u[at]) +
           k[3] * (u[at + 1] - u[at]);
}

/* Prints the result, which is the same in every version. `u` must be back on the host. */
static int finish(Problem p) {
    double heat = 0.0;
    for (int at = 0; at < p.n * p.n; at++)
        heat += p.u[at];
    printf("heat: side %d, %d steps: %.4f\n", p.n, p.steps, heat);
    free(p.u);
    return 0;
}

#endif
