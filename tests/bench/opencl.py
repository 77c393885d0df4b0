"""What recording adds to an empty OpenCL, SYCL or Kokkos launch, in CPU time and in memory."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import measure
from measure import GPUCOLLECT, ROOT, TOOLS, Contender, Usage

ROUNDS = 9
MILLION = 1_000_000
KOKKOS_FLAGS = "-std=c++17 -I/usr/include/trilinos -ltrilinos_kokkoscore -ldl"


def build(scratch: Path, compiler: str | Path, source: str, flags: str) -> Path:
    output = scratch / Path(source).stem
    command = [compiler, "-O2", ROOT / "tests/programs" / source, "-o", output, *flags.split()]
    subprocess.run([str(word) for word in command], check=True)
    return output


def require_all_recorded(traces: Path, launches: int) -> None:
    """A figure counts only if the launches are in the trace."""
    trace = next(traces.glob("*.gputrace"))
    command = [str(GPUCOLLECT), "report", str(trace), "--format", "json"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    if (report["totals"]["launches"], report["dropped"]) != (launches, 0):
        sys.exit(f"{trace}: {report['totals']['launches']} of {launches} launches were recorded")


def race(
    program: list[str | Path],
    launches: int,
    env: Mapping[str, str],
    peer: Mapping[str, str] | None = None,
    rounds: int = ROUNDS,
) -> dict[str, Usage]:
    command = [*program, str(launches)]
    with tempfile.TemporaryDirectory() as traces:
        settings = {"plain": {}, "traced": measure.preload(Path(traces))}
        if peer:
            settings["peer"] = dict(peer)
            settings["thread"] = {**peer, **measure.idle_thread(Path(traces))}
        contenders = {name: Contender(command, {**env, **own}) for name, own in settings.items()}
        # The first run fills the runtime's kernel cache.
        measure.run(Contender([*program, "1"], env))
        usages = measure.interleave(contenders, rounds)
        require_all_recorded(Path(traces), launches)
    return usages


def cost_row(
    what: str, usages: dict[str, Usage], launches: int, most_times: float | None, peer: str
) -> None:
    ours, theirs, thread = (
        measure.added_ns(usages[name], usages["plain"], launches)
        for name in ("traced", "peer", "thread")
    )
    plain_ns = usages["plain"].cpu_s * 1e9 / launches
    beside = (
        f"{peer} adds {theirs:.0f} ns, and {thread:.0f} ns beside an idle thread; "
        f"the launch itself takes {plain_ns:.0f} ns"
    )
    target = f"{most_times}× the bare one" if most_times else "–"
    measure.row(
        what, f"{ours:.0f} ns", target, not most_times or ours <= most_times * theirs, beside
    )


def added_mib(usages: dict[str, Usage]) -> float:
    return usages["traced"].peak_mib - usages["plain"].peak_mib


def memory_row(what: str, program: list[str | Path], env: Mapping[str, str]) -> None:
    few, many = (added_mib(race(program, count, env, rounds=1)) for count in (100_000, MILLION))
    beside = f"{few:.1f} MiB at 100,000"
    what = f"added memory at a million {what}"
    measure.row(what, f"{many:.1f} MiB", "flat (within 4 MiB)", many <= few + 4, beside)


def opencl(scratch: Path) -> None:
    program: list[str | Path] = [build(scratch, "gcc", "opencl/empty.c", "-lOpenCL")]
    layer = build(scratch, "gcc", "opencl/bare_layer.c", "-shared -fPIC")
    pocl = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_CACHE_DIR": str(scratch)}
    basic = {**pocl, "POCL_DEVICES": "basic"}
    usages = race(program, MILLION, basic, {"OPENCL_LAYERS": str(layer)})
    peer = "a bare layer that sums event times"
    cost_row("added cost per empty OpenCL launch", usages, MILLION, 1.3, peer)
    usages = race(program, MILLION // 5, pocl, {"OPENCL_LAYERS": str(layer)})
    cost_row("the same for a launch that outlasts its call", usages, MILLION // 5, None, peer)
    memory_row("OpenCL launches, waited for 1,000 at a time", program, pocl)


def kokkos(scratch: Path) -> None:
    program: list[str | Path] = [
        build(scratch, "g++", "kokkos/patterns.cpp", KOKKOS_FLAGS),
        "empty",
    ]
    timer = build(scratch, "g++", "kokkos/bare_timer.cpp", "-shared -fPIC")
    usages = race(program, 3 * MILLION, {}, {"KOKKOS_PROFILE_LIBRARY": str(timer)})
    peer = "a bare tool that sums times by label"
    cost_row("added cost per empty Kokkos launch", usages, 3 * MILLION, 1.3, peer)
    memory_row("Kokkos launches", program, {})


def sycl(scratch: Path) -> None:
    flags = f"-fsycl -Wl,-rpath,{TOOLS / 'sycl/lib'}"
    program = build(scratch, TOOLS / "sycl/bin/icpx", "sycl/kernels.cpp", flags)
    intel = {"OCL_ICD_VENDORS": str(TOOLS / "sycl/etc/OpenCL/vendors")}
    memory_row("SYCL launches, waited for 100 at a time", [program], intel)


def main() -> None:
    measure.header()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (opencl, kokkos, sycl) if "--full" in sys.argv else (opencl, kokkos):
            part(Path(scratch))


if __name__ == "__main__":
    main()
