# shellcheck shell=bash
need_debian shellcheck
need_venv lint ruff==0.17.8 mypy==2.5.0
command -v npm >/dev/null || need_debian npm
once oxlint npm install --silent --prefix "$TOOLS/oxlint" oxlint@1.99.0
need_conda cargo-deny cargo-deny=0.19.0
