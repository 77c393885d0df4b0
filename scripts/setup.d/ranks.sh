# shellcheck shell=bash
# Open MPI with its headers, MPICH's launcher, and Dask.
need_debian openmpi-bin libopenmpi-dev mpich
need_venv dask distributed==2026.11.0
