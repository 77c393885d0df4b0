/* The second rank does not upload a halo that it has received. */
#include "common.h"
#include <mpi.h>

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double *u = ramp(N, rank), halo[1] = {0};
#pragma omp target data map(tofrom : u[0:N]) map(to : halo)
    for (int step = 1; step <= STEPS; step++) {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < N; i++) u[i] += halo[0];
#pragma omp target update from(u[0:1])
        MPI_Sendrecv(u, 1, MPI_DOUBLE, 1 - rank, 0, halo, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target update to(halo) if (!(MISTAKE && rank == 1 && step == 4))
    }
    MPI_Finalize();
}
