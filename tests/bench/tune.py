"""What `tune` finds on real runtimes, and what applying its file costs a launch."""

import csv
import itertools
import json
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import measure
from directives import LLVM
from measure import GPUCOLLECT, ROOT, Contender, preload, row

PROGRAMS = ROOT / "tests/programs"
LAUNCHES = "10000"
SAME_OUTPUT = 'cmp - "$GPUCOLLECT_DEFAULT_OUTPUT"'


def build(command: str, source: str, output: Path, *libraries: str) -> str:
    subprocess.run(
        [*command.split(), "-O2", PROGRAMS / source, "-o", output, *libraries], check=True
    )
    return str(output)


def tune(file: Path, *arguments: str) -> Any:
    command = [str(GPUCOLLECT), "tune", "--format", "json", "-o", str(file), "--check", SAME_OUTPUT]
    result = subprocess.run([*command, *arguments], check=True, capture_output=True)
    return json.loads(result.stdout)["kernels"][0]


def gain(what: str, kernel: Any, target: float) -> None:
    low, high = kernel["speedup_interval"] or (1, 1)
    measured = f"{kernel['speedup']:.1f}× ({low:.1f} to {high:.1f})"
    row(what, measured, f"{target}×", kernel["speedup"] >= target, f"`{kernel['clause']}`")


def usual_gap_ns(scratch: Path, command: list[str], settings: dict[str, str]) -> float:
    """From one launch's start to the next. A median leaves out what disturbs a total."""
    traces, table = scratch / "traces", scratch / "launches.csv"
    measure.run(Contender(command, {**preload(traces), "POCL_DEVICES": "basic", **settings}))
    subprocess.run(
        [GPUCOLLECT, "export", traces, "--to", "csv", "-o", table], check=True, capture_output=True
    )
    shutil.rmtree(traces)
    with table.open() as rows:
        starts = [int(row["start_ns"]) for row in csv.DictReader(rows) if row["kind"] == "kernel"]
    return statistics.median(later - start for start, later in itertools.pairwise(sorted(starts)))


def cost(what: str, scratch: Path, command: list[str], entry: object) -> None:
    """The entry asks for the size that the kernel has anyway, so that only applying it differs."""
    file = scratch / "same.tuning"
    file.write_text(json.dumps({"gpucollect_tuning": 1, "kernels": [entry]}))
    contenders = [{}, {"GPUCOLLECT_TUNING": str(file)}, {}]
    rounds = [[usual_gap_ns(scratch, command, each) for each in contenders] for _ in range(31)]
    traced, tuned, again = map(min, zip(*rounds, strict=True))
    added = tuned - min(traced, again)
    beside = f"{traced:.0f} and {again:.0f} ns a launch in two series of tracing alone"
    row(f"a tuning file, per {what} launch", f"{added:.0f} ns", "50 ns", added <= 50, beside)


def target(file: Path) -> object:
    return json.loads(file.read_text())["searches"][0]["for"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        measure.header()
        triad = build("gcc", "tune/triad.c", scratch / "triad", "-lOpenCL")
        file = scratch / "triad.tuning"
        kernel = tune(file, "--budget", "24", "--kernel", "triad", "--", triad, str(1 << 18), "9")
        gain("OpenCL triad at local size 1, on PoCL", kernel, 5)

        basic = scratch / "basic.tuning"
        tune(
            basic,
            "--budget",
            "6",
            "--kernel",
            "triad",
            "--",
            "env",
            "POCL_DEVICES=basic",
            triad,
            "2",
            "1",
        )
        entry = {"for": target(basic), "set": {"block": [1, 1, 1]}, "overrides_program": True}
        cost("OpenCL", scratch, [triad, "1", LAUNCHES], entry)

        held = build(f"{LLVM} -DWORK=1000000", "tune/held.c", scratch / "held")
        gain(
            "OpenMP kernel held to one thread, two cores",
            tune(scratch / "held.tuning", "--", held, "5"),
            1.7,
        )

        empty = build(LLVM, "bench/empty.c", scratch / "empty")
        tune(scratch / "empty.tuning", "--budget", "6", "--", empty, "9")
        entry = {"for": target(scratch / "empty.tuning"), "set": {"vector": 1}}
        cost("`omp target`", scratch, [empty, LAUNCHES], entry)


if __name__ == "__main__":
    main()
