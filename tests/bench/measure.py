"""Runs contenders in turn, so that a drifting machine treats them alike, and prints the figures."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs/bench"
COLLECTOR = ROOT / "target/release/libgpucollect.so"
GPUCOLLECT = ROOT / "target/release/gpucollect"
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "gpucollect-tools"


@dataclass(frozen=True)
class Usage:
    """What one whole process cost, all its threads included."""

    wall_s: float
    cpu_s: float
    peak_mib: float


@dataclass(frozen=True)
class Contender:
    command: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)


def build(compiler: str, source: str, output: Path) -> Path:
    subprocess.run([*compiler.split(), "-O2", "-g", PROGRAMS / source, "-o", output], check=True)
    return output


def preload(output: Path) -> dict[str, str]:
    return {"LD_PRELOAD": str(COLLECTOR), "GPUCOLLECT_OUTPUT": str(output)}


def idle_thread(scratch: Path) -> dict[str, str]:
    """Shows what a program pays for having a second thread at all."""
    library = build("gcc -shared -fPIC", "idle_thread.c", scratch / "idle_thread.so")
    return {"LD_PRELOAD": str(library)}


def run(contender: Contender) -> Usage:
    # GNU time stands between, because a child of Python inherits Python's peak memory.
    with tempfile.NamedTemporaryFile("r") as peak:
        settings = [f"{name}={value}" for name, value in contender.env.items()]
        command = ["/usr/bin/time", "-f", "%M", "-o", peak.name, "env", *settings]
        command += map(str, contender.command)
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        return Usage(wall_s, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def interleave(contenders: Mapping[str, Contender], rounds: int) -> dict[str, Usage]:
    """Each contender's least times, since a neighbour on the machine only ever adds to them."""
    runs: dict[str, list[Usage]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            runs[name].append(run(contender))

    return {
        name: Usage(
            min(usage.wall_s for usage in usages),
            min(usage.cpu_s for usage in usages),
            statistics.median(usage.peak_mib for usage in usages),
        )
        for name, usages in runs.items()
    }


def added_ns(traced: Usage, plain: Usage, events: int) -> float:
    return (traced.cpu_s - plain.cpu_s) * 1e9 / events


def header() -> None:
    print("| what | measured | target | beside |\n|---|---|---|---|")


def row(what: str, measured: str, target: str, met: bool, beside: str = "") -> None:
    verdict = "" if met else " (**missed**)"
    print(f"| {what} | {measured}{verdict} | {target} | {beside} |", flush=True)
