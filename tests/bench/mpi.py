"""What recording a call of MPI costs beside EZTrace, and `report` on a large MPI job."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import measure
from measure import GPUCOLLECT, ROOT, TOOLS, Contender, added_ns, interleave, preload, row

CALLS, RANKS, STEPS = 4_000_000, 4096, 1000
EZTRACE = TOOLS / "eztrace/usr/lib/x86_64-linux-gnu"


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def eztrace(mpi: str, folder: Path) -> dict[str, str]:
    libraries = [EZTRACE / f"libeztrace-{name}.so" for name in (mpi, "core")]
    return {
        "LD_PRELOAD": " ".join(map(str, libraries)),
        "LD_LIBRARY_PATH": str(EZTRACE),
        "EZTRACE_TRACE": mpi,
        "EZTRACE_TRACE_DIR": str(folder),
        "EZTRACE_VERBOSE": "quiet",
    }


def recording(scratch: Path, mpi: str) -> None:
    program = measure.build(f"mpicc.{mpi}", "mpi_calls.c", scratch / "calls")
    ours, theirs = scratch / "ours", scratch / "theirs"
    alone = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "UCX_TLS": "self"}
    settings = {"plain": {}, "ours": preload(ours), "theirs": eztrace(mpi, theirs)}
    contenders = {
        name: Contender([program, str(CALLS)], alone | env) for name, env in settings.items()
    }
    rounds = []
    for _ in range(7):
        for folder in (ours, theirs):
            shutil.rmtree(folder, ignore_errors=True)
        rounds.append(interleave(contenders, 1))
    least = {name: min((of[name] for of in rounds), key=lambda it: it.cpu_s) for name in settings}
    own_ns, peer_ns = (added_ns(least[name], least["plain"], CALLS) for name in ("ours", "theirs"))
    output = subprocess.check_output([GPUCOLLECT, "report", ours, "--format", "json"])
    is_whole = sum(call["count"] for call in json.loads(output)["mpi"]["calls"]) == CALLS + 2
    met = is_whole and own_ns <= min(80, peer_ns / 3)
    target = "80 ns, and a third of EZTrace"
    row(f"a call of {mpi}", f"{own_ns:.0f} ns", target, met, f"EZTrace {peer_ns:.0f} ns")
    own, peer = size(ours) / CALLS, size(theirs) / CALLS
    row("its size in the trace", f"{own:.1f} B", "8 B", own <= 8, f"EZTrace {peer:.0f} B")


def reading(scratch: Path) -> None:
    traces, result = scratch / "job", scratch / "report.json"
    build = ["cargo", "run", "--quiet", "--release", "--example", "mpi-job"]
    subprocess.run([*build, str(traces), str(RANKS), str(STEPS)], cwd=ROOT, check=True)
    usage = interleave({"": Contender([GPUCOLLECT, "report", traces, "-o", result])}, 2)[""]
    is_right = json.loads(result.read_text())["mpi"]["waits"][0]["caused_by_rank"] == 100
    row(
        f"`report` on {RANKS:,} ranks of {STEPS * 10:,} launches and as many MPI calls",
        f"{usage.wall_s:.1f} s, {usage.peak_mib:.0f} MiB",
        "10 s, 256 MiB",
        is_right and usage.wall_s <= 10 and usage.peak_mib <= 256,
        f"{size(traces) / 1e6:.0f} MB of traces",
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measure.header()
        for mpi in ("openmpi", "mpich"):
            recording(Path(folder), mpi)
        reading(Path(folder))


if __name__ == "__main__":
    main()
