/* Every rank launches four kernels that sleep, and rank 1 sleeps ten times as long.
 * Usage: uneven [fork], where each rank then forks a child that launches one more.
 * Without WITH_MPI, it is only a process that a launcher started. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static void solve(int microseconds) {
#pragma omp target
  usleep(microseconds);
}

int main(int argc, char **argv) {
  int rank = 0, sum = 0;
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  for (int step = 0; step < 4; step++) solve(rank == 1 ? 200000 : 20000);
#ifdef WITH_MPI
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
#endif
  if (argc > 1) {
    if (fork() == 0) {
      solve(1000);
      exit(0);
    }
    wait(NULL);
  }
  if (rank == 0) printf("%s: sum of ranks %d\n", argv[0], sum);
}
