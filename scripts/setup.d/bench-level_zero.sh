# shellcheck shell=bash
# shellcheck source=/dev/null
source scripts/setup.d/level-zero.sh
