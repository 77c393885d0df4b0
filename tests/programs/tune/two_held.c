/* Two OpenMP kernels held to one thread, each of which a second thread would speed up. */
#include <unistd.h>

int main(void) {
    for (int launch = 0; launch < 3; launch++) {
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1)
        for (int i = 0; i < 8; i++)
            usleep(5000);
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1)
        for (int i = 0; i < 8; i++)
            usleep(5000);
    }
}
