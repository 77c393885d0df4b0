# shellcheck shell=bash
# What scripts/check-install and scripts/check-aarch64 ask of an installation.
# Sourced from the checkout, it goes on in a scratch folder outside it.

CHECKOUT=$PWD
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$SCRATCH" || exit
gcc "$CHECKOUT/examples/jacobi/openacc.c" -o serial
UNTRACED_OUTPUT=$(./serial 64 7)

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# expect WHAT PATTERN ACTUAL
expect() {
    # shellcheck disable=SC2053 # it is a pattern
    [[ $3 == $2 ]] || fail "$1: expected $2, got: $3"
    echo "ok: $1"
}

# build_variants FOLDER COMPILER...: the Jacobi solver as FOLDER/openmp and FOLDER/openacc.
build_variants() {
    mkdir "$1"
    for model in openmp openacc; do
        "${@:2}" -O2 -g "-f$model" "$CHECKOUT/examples/jacobi/$model.c" -o "$1/$model" -lm
    done
}

# records_and_compares WHAT FOLDER TRACE COMMAND...
# `TRACE OUTPUT PROGRAM...` runs each variant in FOLDER under the collector; COMMAND compares them.
records_and_compares() {
    local runs model output
    runs=$(mktemp -d -p "$SCRATCH")
    for model in openmp openacc; do
        output=$("$3" "$runs/$model" "$2/$model" 64 7 2>&1) || fail "$1: $output"
        [[ $output == "$UNTRACED_OUTPUT" ]] || fail "$1: the program printed $output"
    done
    "${@:4}" compare omp="$runs/openmp" acc="$runs/openacc" -o "$runs/gap.json"
    expect "$1 records and compares" "residual 7 7, sweep 7 7, update 7 7" "$(launches "$runs/gap.json")"
}

launches() {
    python3 - "$1" <<'END'
import json, re, sys
rows = (
    " ".join([re.match(r"\w+", row["name"])[0], *(str(m["launches"]) for m in row["members"].values())])
    for row in json.load(open(sys.argv[1]))["kernels"]
)
print(", ".join(sorted(rows)))
END
}
