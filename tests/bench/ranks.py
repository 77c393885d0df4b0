"""`report` and `summarize` on thousands of ranks, and what a second Dask worker gains."""

import filecmp
import json
import os
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import measure
from directives import LLVM
from measure import GPUCOLLECT, ROOT, TOOLS, Contender, interleave, preload, row

RANKS, LAUNCHES = 4096, 10_000
# Starting thousands of real processes would take minutes, so the ranks are copies of this many.
RECORDED = 16
DASK = TOOLS / "dask/bin"
# Only the kernel table and each rank's total; the report also sweeps every rank's time line.
PEER = """
import duckdb, sys
events = f"read_parquet('{sys.argv[1]}/*.parquet', filename = true) where kind = 'kernel'"
duckdb.sql("set threads = 2; set enable_progress_bar = false")
kernels = duckdb.sql(
    f"select name, count(*), sum(duration_ns), approx_quantile(duration_ns, 0.5) from {events}"
    " group by name"
).fetchall()
duckdb.sql(f"select filename, sum(duration_ns) from {events} group by filename").fetchall()
assert sum(kernel[1] for kernel in kernels) == int(sys.argv[2])
"""


def as_rank(trace: bytes, rank: int) -> bytes:
    """With a new id, and a last block whose process record replaces the trace's own."""

    def number(value: int) -> bytes:
        return bytes([value]) if value < 251 else b"\xfb" + struct.pack("<H", value)

    def text(value: str) -> bytes:
        return number(len(value)) + value.encode()

    optional = [b"\x01" + value for value in (number(rank), number(RANKS), text("1.0"))]
    host, command = b"\x01" + text(f"node{rank // 4}"), number(1) + text("./solver")
    payload = b"".join([text("0"), host, number(rank + 1), *optional, command, number(0)])
    record = struct.pack("<BI", 1, len(payload)) + payload
    block = struct.pack("<HHIIIQQ", 1, 0, len(record), len(record), 0, 0, 0) + record
    head = trace[:12] + struct.pack("<Q", rank)
    return head + trace[20:] + b"\xf5GB\xc1" + struct.pack("<I", zlib.crc32(block)) + block


def make_run(scratch: Path) -> tuple[Path, Path]:
    """The traces, and the same events as one Parquet file for each rank."""
    program, traces, tables = scratch / "solver", scratch / "traces", scratch / "tables"
    source = ROOT / "tests/programs/ranks/solver.c"
    subprocess.run([*LLVM.split(), "-O2", "-g", source, "-o", program], check=True)
    traces.mkdir()
    tables.mkdir()
    for first in range(RECORDED):
        folder, table = scratch / str(first), scratch / f"{first}.parquet"
        measure.run(Contender([program, str(LAUNCHES)], preload(folder)))
        measure.run(Contender([GPUCOLLECT, "export", folder, "--to", "parquet", "-o", table]))
        trace = next(folder.iterdir()).read_bytes()
        for rank in range(first, RANKS, RECORDED):
            (traces / f"solver-{rank}.gputrace").write_bytes(as_rank(trace, rank))
            os.link(table, tables / f"{rank}.parquet")
    return traces, tables


def reading(scratch: Path, traces: Path, tables: Path, summary: Path) -> None:
    result = scratch / "report.json"
    contenders = {
        "report": [GPUCOLLECT, "report", traces, "-o", result],
        "summarize": [GPUCOLLECT, "summarize", traces, "-o", summary],
        "stored": [GPUCOLLECT, "report", summary],
        "peer": [TOOLS / "bench-ranks/bin/python", "-c", PEER, tables, str(RANKS * LAUNCHES)],
    }
    usage = interleave({name: Contender(list(map(str, of))) for name, of in contenders.items()}, 1)
    cost = {name: f"{of.wall_s:.1f} s, {of.peak_mib:.0f} MiB" for name, of in usage.items()}
    report = json.loads(result.read_text())
    is_whole = (report["totals"]["launches"], report["ranks"]["traced"]) == (
        RANKS * LAUNCHES,
        RANKS,
    )
    sizes = [sum(file.stat().st_size for file in of) / 1e6 for of in ([summary], traces.iterdir())]
    besides = {
        "report": f"DuckDB, summing the same kernels from Parquet: {cost['peer']}",
        "summarize": f"{sizes[0]:.1f} MB of {sizes[1]:.0f} MB; `report` on it {cost['stored']}",
    }
    for name, beside in besides.items():
        met = is_whole and usage[name].wall_s <= 10 and usage[name].peak_mib <= 256
        what = f"`{name}` on {RANKS:,} ranks of {LAUNCHES:,} launches"
        row(what, cost[name], "10 s, 256 MiB", met, beside)


@contextmanager
def dask(scratch: Path, *words: str) -> Iterator[None]:
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [str(DASK / "dask"), *words, *local, "--scheduler-file", "scheduler.json"]
    environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(scratch)}
    with subprocess.Popen(command, cwd=scratch, env=environment, stderr=subprocess.DEVNULL) as one:
        try:
            yield
        finally:
            one.kill()


def wait_for_workers(scratch: Path, count: int) -> str:
    """Gives the scheduler's address."""
    wait = f"from distributed import Client; Client(scheduler_file='scheduler.json').wait_for_workers({count})"
    subprocess.run([DASK / "python", "-c", wait], cwd=scratch, check=True, timeout=120)
    return str(json.loads((scratch / "scheduler.json").read_text())["address"])


def scaling(scratch: Path, traces: Path, summary: Path) -> None:
    """Each worker has one thread. The driver's time includes starting Python and merging."""
    result, times = scratch / "dask.gpusummary", []
    with ExitStack() as cluster:
        cluster.enter_context(dask(scratch, "scheduler", "--port", "0"))
        for count in (1, 2):
            cluster.enter_context(dask(scratch, "worker", "--nthreads", "1", "--no-nanny"))
            driver = [DASK / "python", ROOT / "scripts/gpucollect-dask", traces, "-o", result]
            options = ["--scheduler", wait_for_workers(scratch, count), "--gpucollect", GPUCOLLECT]
            contender = Contender(list(map(str, driver + options)))
            times.append(interleave({"driver": contender}, rounds=3)["driver"].wall_s)
    is_same, gain = filecmp.cmp(result, summary, shallow=False), times[0] / times[1]
    beside = (
        f"{times[0]:.1f} s against {times[1]:.1f} s; {'the same' if is_same else 'OTHER'} bytes"
    )
    row("two Dask workers against one", f"{gain:.2f}×", "1.7×", gain >= 1.7 and is_same, beside)


def main() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        traces, tables = make_run(scratch)
        measure.header()
        reading(scratch, traces, tables, scratch / "run.gpusummary")
        scaling(scratch, traces, scratch / "run.gpusummary")


if __name__ == "__main__":
    main()
