"""The wall time that recording adds to packaged programs and to our examples."""

import contextlib
import math
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import measure
from directives import LLVM
from measure import GPUCOLLECT, ROOT, Contender, preload, row
from mpi import eztrace

ROUNDS = 21
OUTPUT = Path("output")
MPIRUN = "mpirun.openmpi --allow-run-as-root --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader -np 2"
LIQUID = """lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 1
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 3500
"""


def added(times: list[float], plain: list[float]) -> tuple[float, str]:
    """The median ratio of the runs of each round, and the ranks that hold it 95 times in 100."""
    ratios = sorted(own / other - 1 for own, other in zip(times, plain, strict=True))
    outside = int((len(ratios) - 1.96 * math.sqrt(len(ratios))) / 2)
    middle = statistics.median(ratios)
    return middle, f"{middle:+.1%} ({ratios[outside]:+.1%} to {ratios[-1 - outside]:+.1%})"


def race(
    name: str, program: list[str], peer: str, settings: dict[str, str], launcher: str = ""
) -> None:
    command = [*launcher.split(), "env", *program]
    # The peer is kept out of the launcher, which EZTrace would abort.
    beside_peer = [*launcher.split(), "env", *map("=".join, settings.items()), *program]
    quiet = {"GPUCOLLECT_LOG": "off"}
    contenders = {
        "plain": Contender(command),
        "preload": Contender(command, preload(OUTPUT)),
        "record": Contender([GPUCOLLECT, "record", "-o", OUTPUT, "--", *command], quiet),
        peer: Contender(beside_peer),
    }
    measure.run(contenders["plain"])
    times: dict[str, list[float]] = {key: [] for key in contenders}
    # In a new order each round, since a run warms the machine for the next.
    orders = random.Random(1)
    for _ in range(ROUNDS):
        for key in orders.sample(list(contenders), len(contenders)):
            OUTPUT.mkdir()
            times[key].append(measure.run(contenders[key]).wall_s)
            shutil.rmtree(OUTPUT)
    theirs, their_words = added(times[peer], times["plain"])
    beside = f"{statistics.median(times['plain']):.1f} s alone; {peer} {their_words}"
    for key, most in (("preload", 0.01), ("record", 0.02)):
        share, words = added(times[key], times["plain"])
        is_met = share <= most and (not settings or share < theirs)
        row(f"{name}, {key}", words, f"{most:.0%}, and less than a peer", is_met, beside)


def fixed_cost() -> None:
    """The kernel takes a while to turn sampling on, unless it was on within the last second."""
    command = ["./jacobi", "8", "1"]
    record: list[str | Path] = [GPUCOLLECT, "record", "-o", OUTPUT]
    quiet = {"GPUCOLLECT_LOG": "off"}
    starts = {
        "plain": [],
        "sampled": [*record, "--"],
        "unsampled": [*record, "--no-sampling", "--"],
    }
    times: dict[str, list[float]] = {key: [] for key in starts}
    for _ in range(ROUNDS):
        time.sleep(1.2)
        for key, start in starts.items():
            times[key].append(measure.run(Contender([*start, *command], quiet)).wall_s)
        shutil.rmtree(OUTPUT)
    plain, sampled, unsampled = (statistics.median(times[key]) * 1e3 for key in starts)
    beside = f"{unsampled - plain:.0f} ms without sampling"
    row("the start and end of `record`", f"{sampled - plain:.0f} ms", "–", True, beside)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("in.liquid").write_text(LIQUID)
        source = ROOT / "examples/jacobi/openmp.c"
        subprocess.run([*LLVM.split(), "-O2", "-g", source, "-o", "jacobi", "-lm"], check=True)
        measure.header()
        fixed_cost()
        peer = ("EZTrace", eztrace("openmpi", OUTPUT), MPIRUN)
        race("LAMMPS", ["lmp", "-log", "none", "-in", "in.liquid"], *peer)
        sizes = ["-l", "262144", "-u", "262144", "-p", "0", "-n", "30000", "-o", "/dev/null"]
        race("NetPIPE, 256 KiB", ["NPopenmpi", *sizes], *peer)
        # No peer for OpenCL is packaged, so these show how far two plain runs are apart.
        race("clpeak's launch latency", ["clpeak", "--kernel-latency"], "plain again", {})
        tuner = ["clblast_tuner_xdot", "-n", "65536", "-runs", "600"]
        race("CLBlast's tuner for dot", tuner, "plain again", {})
        profile = {"LIBOMPTARGET_PROFILE": str(OUTPUT / "peer.json")}
        race("our Jacobi solver", ["./jacobi", "90", "90000"], "`LIBOMPTARGET_PROFILE`", profile)


if __name__ == "__main__":
    main()
