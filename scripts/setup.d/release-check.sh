# shellcheck shell=bash
# The programs that read what a release holds.
need_debian gcc gfortran make zsh fish man-db lmod python3-venv
