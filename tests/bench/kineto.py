"""A large PyTorch trace: time per kernel name from gpucollect, DuckDB and Holistic Trace Analysis.

Needs `scripts/setup bench-kineto`. `--full` adds Holistic Trace Analysis and ten times the size.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import GPUCOLLECT, TOOLS, Contender, Usage, header, interleave, row, run

KERNELS = 500_000
PYTHON = TOOLS / "bench-kineto/bin/python"

DUCKDB = """
import duckdb, sys
duckdb.sql("SET enable_progress_bar = false")
rows = duckdb.execute('''
    SELECT event.name, count(*), sum(event.dur)
    FROM (SELECT unnest(traceEvents) AS event FROM read_json(?, maximum_object_size = 1000000000,
          columns = {traceEvents: 'STRUCT(cat VARCHAR, name VARCHAR, dur DOUBLE)[]'}))
    WHERE event.cat = 'kernel' GROUP BY 1''', [sys.argv[1]]).fetchall()
assert sum(count for _, count, _ in rows) == int(sys.argv[2])
"""

HTA = """
import logging, sys, warnings
warnings.simplefilter("ignore")
logging.disable()
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
_, kernels = analysis.get_gpu_kernel_breakdown(visualize=False, num_kernels=1000)
assert len(kernels) > 0
"""


def write_trace(path: Path, kernels: int) -> int:
    """A launch call and a kernel for each, laid out as Kineto does. Returns their total time."""
    generator = random.Random(1)
    names = [
        f"void at::native::elementwise_kernel<128, {n}, Functor{n}<float> >(int)"
        for n in range(200)
    ]
    total_ns = 0
    start_ns = 1_419_247_332_972_313
    with path.open("w") as trace:
        trace.write(
            '{"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "NVIDIA H100",'
            ' "computeMajor": 9, "computeMinor": 0}],\n"distributedInfo": {"rank": 0},\n'
            '"traceEvents": [\n'
        )
        for index in range(kernels):
            duration_ns = generator.randrange(1_000, 90_000)
            trace.write(
                '{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 9,'
                f' "ts": {start_ns / 1000:.3f}, "dur": 4.5, "args": {{"correlation": {index + 1}}}}},\n'
                f'{{"ph": "X", "cat": "kernel", "name": "{generator.choice(names)}", "pid": 0,'
                f' "tid": 7, "ts": {(start_ns + 5_000) / 1000:.3f}, "dur": {duration_ns / 1000:.3f},'
                f' "args": {{"External id": {index + 1}, "device": 0, "context": 1, "stream": 7,'
                f' "correlation": {index + 1}, "registers per thread": 32, "shared memory": 0,'
                f' "grid": [{generator.randrange(1, 9) * 64}, 1, 1], "block": [128, 1, 1]}}}}'
                + (",\n" if index + 1 < kernels else "\n")
            )
            start_ns += duration_ns + 6_000
            total_ns += duration_ns
        trace.write("]}\n")
    return total_ns


def checked_report(path: Path, kernels: int) -> Contender:
    total_ns = write_trace(path, kernels)
    command: list[str | Path] = [GPUCOLLECT, "report", path, "--format", "json"]
    totals = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["totals"]
    assert (totals["launches"], totals["kernel_ns"]) == (kernels, total_ns), totals
    return Contender(command)


def spent(usage: Usage) -> str:
    return f"{usage.wall_s:.2f} s ({usage.cpu_s:.2f} s CPU), {usage.peak_mib:.0f} MiB"


def peer_row(name: str, ours: Usage, peer: Usage, factor: int) -> None:
    speedup = peer.wall_s / ours.wall_s
    row(f"beside {name}", f"{speedup:.1f}× faster", f"{factor}×", speedup >= factor, spent(peer))


def main() -> None:
    if not PYTHON.exists():
        sys.exit("run scripts/setup bench-kineto first")
    header()
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch) / "trace.json"
        contenders = {
            "gpucollect": checked_report(trace, KERNELS),
            "DuckDB": Contender([PYTHON, "-c", DUCKDB, trace, str(KERNELS)]),
        }
        usage = interleave(contenders, rounds=3)
        ours = usage["gpucollect"]
        row(
            f"`report` on a Kineto file of {trace.stat().st_size / 1e6:.0f} MB, {KERNELS:,} kernels",
            spent(ours),
            "2.5 s, 64 MiB",
            ours.wall_s <= 2.5 and ours.peak_mib <= 64,
        )
        peer_row("DuckDB", ours, usage["DuckDB"], 4)
        if "--full" not in sys.argv:
            return
        peer_row("Holistic Trace Analysis", ours, run(Contender([PYTHON, "-c", HTA, scratch])), 10)
        large = run(checked_report(trace, 10 * KERNELS))
        row(
            "ten times the size",
            f"{spent(large)}: {large.wall_s / ours.wall_s:.1f}× the time",
            "10× the time (±20%), the same memory (+4 MiB)",
            large.wall_s <= 12 * ours.wall_s and large.peak_mib <= ours.peak_mib + 4,
        )


if __name__ == "__main__":
    main()
