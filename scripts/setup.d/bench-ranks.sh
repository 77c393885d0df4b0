# shellcheck shell=bash
need_venv bench-ranks duckdb==2.0.1
