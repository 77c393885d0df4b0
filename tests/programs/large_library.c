/* A library that imports a thousand functions of its own, and has one parallel region. */
#define TEN(make, name) make(name##0) make(name##1) make(name##2) make(name##3) make(name##4) \
                        make(name##5) make(name##6) make(name##7) make(name##8) make(name##9)
#define ONE(name) void name(void) {} void calls_##name(void) { name(); }
#define ROW(name) ONE(name##0) ONE(name##1) ONE(name##2) ONE(name##3) ONE(name##4) \
                  ONE(name##5) ONE(name##6) ONE(name##7) ONE(name##8) ONE(name##9)
TEN(ROW, a) TEN(ROW, b) TEN(ROW, c) TEN(ROW, d) TEN(ROW, e)
TEN(ROW, f) TEN(ROW, g) TEN(ROW, h) TEN(ROW, i) TEN(ROW, j)

#ifdef HAS_ENTRY_POINT
#include <dlfcn.h>

/* The region now calls the library's own function, which leads to libgomp's. */
void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
    ((__typeof__(GOMP_parallel) *)dlsym(RTLD_NEXT, "GOMP_parallel"))(body, data, threads, flags);
}
#endif

int main(void) {
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
    return threads != 2;
}
