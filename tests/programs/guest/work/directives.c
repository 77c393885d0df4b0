/* An empty construct in OpenACC, OpenMP offload, or with -DON_HOST plain OpenMP. */
void launch_once(void) {
#if defined _OPENACC
#pragma acc parallel
#elif defined ON_HOST
#pragma omp parallel num_threads(1)
#else
#pragma omp target
#endif
    {
#ifdef ON_HOST
        __asm__ volatile("");
#endif
    }
}
