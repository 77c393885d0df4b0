# shellcheck shell=bash
need_debian binutils git
need_venv maturin maturin==1.16.0 wheel==0.48.0
