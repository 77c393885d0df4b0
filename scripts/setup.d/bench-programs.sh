# shellcheck shell=bash
need_debian lammps netpipe-openmpi clpeak clblast-utils
# shellcheck source=scripts/setup.d/bench-mpi.sh
source scripts/setup.d/bench-mpi.sh
