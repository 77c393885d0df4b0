# shellcheck shell=bash
need_venv bench-kineto duckdb==2.0.1 HolisticTraceAnalysis==0.5.0
