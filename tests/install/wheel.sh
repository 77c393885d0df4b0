# shellcheck shell=bash
# The wheel, installed with pip into a fresh environment.

python3 -m venv venv
wheel=$(echo "$CHECKOUT"/target/dist/gpucollect-*manylinux_2_17_"$(uname -m)"*.whl)
venv/bin/pip install --quiet --no-index "$wheel"
(
    PATH=$SCRATCH/venv/bin:$PATH
    as_new_user
    expect "the wheel brings its library" "$SCRATCH/venv/lib/libgpucollect.so" "$(gpucollect lib-path)"
    records_and_compares "the wheel" programs recorded gpucollect
    expect "it has man pages" "$SCRATCH/venv/*" "$(man --where gpucollect)"
)

expect "its module needs no other package" 21 "$(
    venv/bin/gpucollect record -o bare-run -- programs/openacc 64 7 >/dev/null 2>&1
    venv/bin/python -c 'import gpucollect; print(gpucollect.report("bare-run")["totals"]["launches"])'
)"

venv/bin/pip install --quiet --no-compile "${wheel}[arrow,dask]" \
    pyarrow==27.0.0 pandas==3.1.2 polars==2.2.0 nbclient==0.11.0 ipykernel==7.4.0
mkdir python
(cd python && as_new_user && ../venv/bin/python "$CHECKOUT/tests/install/python_module.py" "$CHECKOUT/examples" ../programs)

venv/bin/gpucollect record -o dask-run -- programs/openacc 64 7 >/dev/null 2>&1
venv/bin/gpucollect summarize dask-run -o alone.gpusummary
venv/bin/python - <<'END'
import subprocess
from distributed import LocalCluster
options = dict(host="127.0.0.1", protocol="tcp", dashboard_address=None, processes=False)
with LocalCluster(n_workers=1, **options) as cluster:
    driver = ["venv/bin/gpucollect-dask", "--scheduler", cluster.scheduler_address]
    subprocess.run([*driver, "dask-run", "-o", "dask.gpusummary"], check=True)
END
expect "its Dask driver gives the same summary" "" "$(cmp alone.gpusummary dask.gpusummary 2>&1)"
