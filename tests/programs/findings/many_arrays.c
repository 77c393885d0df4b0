/* One directive copies twenty arrays that never change. */
#include "twin.h"

#define ARRAYS(X) \
  X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(j) X(k) X(l) X(m) X(o) X(p) X(q) X(r) X(s) X(t) X(v) X(w)
#define DECLARE(name) double *name = ramp(n);
#define SECTION(name) , name[0 : n]
#define TERM(name) + name[i]

int main(void) {
  const int n = 1 << 16;
  double *u = ramp(n);
  ARRAYS(DECLARE)
#pragma omp target data map(tofrom : u[0 : n])
  for (int step = 0; step < 20; step++) {
#pragma omp target map(to : u[0 : n] ARRAYS(SECTION)) // fault
    for (int i = 0; i < n; i++) u[i] = u[i] ARRAYS(TERM);
  }
  printf("%g\n", u[n - 1]);
}
