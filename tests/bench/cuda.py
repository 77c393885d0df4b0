"""The collector's own work per CUPTI record and per launch, on stand-ins for the driver and CUPTI.

The peer is a client that discards its buffers, so the stand-ins' own work cancels out.
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import (
    GPUCOLLECT,
    ROOT,
    TOOLS,
    Contender,
    added_ns,
    header,
    interleave,
    preload,
    row,
    run,
)

RECORDS = 1_000_000
LAUNCHES = 1_000_000
PROGRAMS = ROOT / "tests/programs/cuda"


def build(folder: Path) -> None:
    standins = ROOT / "tests/standins/nvidia/build"
    subprocess.run(["env", "CFLAGS=-O2", standins, folder, "driver", "cupti"], check=True)
    gcc: list[str | Path] = ["gcc", "-O2", "-D_GNU_SOURCE", f"-L{folder}", f"-Wl,-rpath,{folder}"]
    gcc += [
        "-isystem",
        TOOLS / "cuda/nvidia/cu13/include",
        "-isystem",
        TOOLS / "cupti/13.0/include",
    ]
    for source, output, flags in [
        ("replay.c", "replay", ["-lcuda", "-l:libcupti.so.13"]),
        ("discarding_client.c", "libdiscard.so", ["-shared", "-fPIC"]),
    ]:
        subprocess.run([*gcc, PROGRAMS / source, "-o", folder / output, *flags], check=True)


def totals(traces: Path) -> tuple[int, int]:
    """The launches and copies that a run kept, and the events it dropped."""
    output = subprocess.check_output([GPUCOLLECT, "report", traces, "--job=all", "--format=json"])
    report = json.loads(output)
    return report["totals"]["launches"] + report["transfers"]["h2d"]["count"], report["dropped"]


def added(folder: Path, mode: str, count: int, rounds: int) -> float:
    """CPU time per event over the peer's, less what each spends on a run of one event."""
    traces = folder / "traces"
    discard = {
        "CUDA_INJECTION64_PATH": str(folder / "libdiscard.so"),
        "DISCARD_CUPTI": "libcupti.so.13",
    }
    contenders = {
        f"{name} {events}": Contender([folder / "replay", mode, str(events)], env)
        for name, env in [("peer", discard), ("ours", preload(traces))]
        for events in (1, count)
    }
    usage = interleave(contenders, rounds)
    kept, dropped = totals(traces)
    shutil.rmtree(traces)
    if kept != rounds * (count + 1):
        raise SystemExit(f"{mode}: {kept} events were kept and {dropped} dropped")
    long, short = (added_ns(usage[f"ours {n}"], usage[f"peer {n}"], count) for n in (count, 1))
    return long - short


def memory(folder: Path) -> None:
    peaks = []
    for count in (RECORDS, 10 * RECORDS):
        traces = folder / f"memory-{count}"
        peaks.append(
            run(Contender([folder / "replay", "records", str(count)], preload(traces))).peak_mib
        )
    kept, dropped = totals(traces)
    size = sum(trace.stat().st_size for trace in traces.iterdir()) / kept
    row(
        "peak memory at 10 million CUPTI records",
        f"{peaks[1]:.1f} MiB, {dropped} dropped, {size:.1f} bytes each on disk",
        "flat",
        peaks[1] - peaks[0] < 8 and kept == 10 * RECORDS,
        f"{peaks[0]:.1f} MiB at 1 million",
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        build(folder)
        header()
        peer = "over a client that discards its buffers; writer included"
        record_ns = added(folder, "records", RECORDS, 9)
        row("CPU per CUPTI record", f"{record_ns:.0f} ns", "at most 35 ns", record_ns <= 35, peer)
        launch_ns = added(folder, "launches", LAUNCHES, 5)
        row("CPU per CUDA launch: its call and its record", f"{launch_ns:.0f} ns", "–", True, peer)
        memory(folder)


if __name__ == "__main__":
    main()
