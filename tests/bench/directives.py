"""What the collector costs OpenMP and OpenACC programs, and what their traces cost to read."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import measure
from measure import COLLECTOR, GPUCOLLECT, Contender, added_ns, build, interleave, preload, row

LLVM_LIBRARIES = "/usr/lib/llvm-19/lib"
LLVM = f"clang-19 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -Wl,-rpath,{LLVM_LIBRARIES}"
GCC = "gcc -fopenacc -foffload=disable"
MILLION = 1_000_000


def openmp_cost(scratch: Path, program: Path) -> None:
    """Short runs, so that some go undisturbed; a run of one launch gives the start to subtract."""
    bare = build("clang-19 -shared -fPIC", "bare_recorder.c", scratch / "bare-omp.so")
    launches = MILLION // 10
    floor = {"OMP_TOOL_LIBRARIES": str(bare), "LD_LIBRARY_PATH": LLVM_LIBRARIES}
    settings = {
        "plain": {},
        "ours": preload(scratch / "omp"),
        "bare": floor,
        "threaded": {**floor, **measure.idle_thread(scratch)},
        "peer": {"LIBOMPTARGET_PROFILE": str(scratch / "peer.json")},
    }
    short, long = (
        interleave(
            {name: Contender([program, str(count)], env) for name, env in settings.items()}, 31
        )
        for count in (1, launches)
    )
    ours, least, peer, thread = (
        added_ns(long[name], long["plain"], launches)
        - added_ns(short[name], short["plain"], launches)
        for name in ("ours", "bare", "peer", "threaded")
    )
    row(
        "added CPU time per empty `omp target` launch",
        f"{ours:.0f} ns",
        "2× the bare recorder, and an eighth of the peer's",
        ours <= min(2 * least, peer / 8),
        f"`LIBOMPTARGET_PROFILE` {peer:.0f} ns; a bare C recorder {least:.0f} ns, "
        f"and {thread:.0f} ns beside an idle thread",
    )


def estimate_error(scratch: Path, program: Path, event: str) -> None:
    """What a report books as the collector's, against what the run really took longer."""
    command, folder = [str(program), str(MILLION)], scratch / f"estimate-{program.name}"
    usage = interleave(
        {"plain": Contender(command), "ours": Contender(command, preload(folder))}, 11
    )
    ours = added_ns(usage["ours"], usage["plain"], MILLION)
    report = subprocess.check_output([GPUCOLLECT, "report", folder, "--job=last", "--format=json"])
    booked = json.loads(report)["time"]["collector_ns"] / MILLION
    is_near = abs(booked / ours - 1) <= 0.25
    row(
        f"a report's estimate per {event}",
        f"{booked:.0f} ns",
        "25%",
        is_near,
        f"{ours:.0f} ns added",
    )


def start_cost(scratch: Path, program: Path, model: str) -> None:
    command = [str(program), "1"]
    settings = {"plain": {}, "ours": preload(scratch / "start")}
    usage = interleave({name: Contender(command, env) for name, env in settings.items()}, 100)
    added_ms = added_ns(usage["ours"], usage["plain"], 1) / 1e6
    what = f"added CPU time for a process that records one {model} launch"
    row(what, f"{added_ms:.1f} ms", "2 ms", added_ms <= 2)


def openacc_cost(scratch: Path, program: Path) -> None:
    bare = build("gcc -shared -fPIC", "bare_recorder.c", scratch / "bare-acc.so")
    launches = 2 * MILLION
    command = [str(program), str(launches)]
    usage = interleave(
        {
            "plain": Contender(command),
            "ours": Contender(command, preload(scratch / "acc")),
            "bare": Contender(command, {"ACC_PROFLIB": str(bare)}),
            "flight": Contender(command, {**preload(scratch / "acc"), "GPUCOLLECT_KEEP_MB": "1"}),
        },
        rounds=11,
    )
    ours, floor = (added_ns(usage[name], usage["plain"], launches) for name in ("ours", "bare"))
    what, beside = "added CPU time per empty OpenACC launch", f"a bare C recorder {floor:.0f} ns"
    row(what, f"{ours:.0f} ns", "2.5× the bare recorder", ours <= 2.5 * floor, beside)
    flight = added_ns(usage["flight"], usage["plain"], launches)
    row("the same in a flight recording of 1 MiB", f"{flight:.0f} ns", "–", True)


def threads_cost(scratch: Path, model: str, compiler: str, launches: int) -> None:
    """A runtime may itself make threads queue once it has a tool, which the bare recorder shows."""
    program = build(compiler, "threaded_launches.c", scratch / f"threaded-{model}")
    bare = {
        "OpenACC": {"ACC_PROFLIB": str(scratch / "bare-acc.so")},
        "OpenMP": {
            "OMP_TOOL_LIBRARIES": str(scratch / "bare-omp.so"),
            "LD_LIBRARY_PATH": LLVM_LIBRARIES,
        },
    }.get(model)
    costs = {}
    for threads in (1, 2, 16, 256):
        command = [str(program), str(threads), str(launches)]
        folder = scratch / f"{model}-{threads}"
        settings = {"plain": {}, "ours": preload(folder), **({"bare": bare} if bare else {})}
        usage = interleave({name: Contender(command, env) for name, env in settings.items()}, 5)
        added = {name: added_ns(usage[name], usage["plain"], launches) for name in settings}
        costs[threads] = added["ours"]
        report = json.loads(
            subprocess.check_output([GPUCOLLECT, "report", folder, "--format=json"])
        )
        count = report["totals"]["launches"] + sum(it["count"] for it in report["regions"])
        is_whole = count == launches and report["time"] is not None
        row(
            f"added CPU time per event of {model} from {threads} threads",
            f"{costs[threads]:.0f} ns",
            "1.5× one thread's, none lost",
            is_whole and costs[threads] <= 1.5 * costs[1],
            f"a bare C recorder {added['bare']:.0f} ns" if bare else "",
        )


def long_run(scratch: Path, program: Path, model: str) -> None:
    launches = 10 * MILLION
    folder = scratch / f"long-{model}"
    plain = measure.run(Contender([program, str(MILLION)]))
    short = measure.run(Contender([program, str(MILLION)], preload(scratch / "short")))
    long = measure.run(Contender([program, str(launches)], preload(folder)))
    result = scratch / "report.json"
    report = Contender([GPUCOLLECT, "report", folder, "--format", "json", "-o", result])
    reading = interleave({"report": report}, rounds=2)["report"]

    summary = json.loads(result.read_text())
    lost = launches - summary["totals"]["launches"]
    size = sum(trace.stat().st_size for trace in folder.iterdir()) / launches
    memory = long.peak_mib - plain.peak_mib
    row(
        f"10 million {model} launches",
        f"{lost} dropped, {size:.1f} bytes each, {memory:.1f} MiB more memory",
        "none, 16 bytes, 40 MiB",
        lost == summary["dropped"] == 0 and size <= 16 and memory <= 40,
        f"{short.peak_mib - plain.peak_mib:.1f} MiB at 1 million",
    )
    measured = f"{reading.wall_s:.2f} s, {reading.peak_mib:.0f} MiB"
    row(
        "`report` on those", measured, "2 s, 64 MiB", reading.wall_s <= 2 and reading.peak_mib <= 64
    )


def idle_cost(scratch: Path) -> None:
    empty = scratch / "empty.so"
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", empty], check=True)
    folder = scratch / "idle"
    libraries = {"plain": "", "ours": str(COLLECTOR), "empty": str(empty)}
    times: dict[str, list[float]] = {name: [] for name in libraries}
    for _ in range(1000):
        for name, library in libraries.items():
            environment = {"LD_PRELOAD": library, "GPUCOLLECT_OUTPUT": str(folder)}
            start = time.perf_counter()
            os.waitpid(os.posix_spawn("/bin/true", ["true"], environment), 0)
            times[name].append((time.perf_counter() - start) * 1e3)
    ours, floor = (
        statistics.median(times[name]) - statistics.median(times["plain"])
        for name in ("ours", "empty")
    )
    row(
        "added time for a process that uses no runtime",
        f"{ours:.2f} ms",
        "0.2 ms",
        ours <= 0.2 and not folder.exists(),
        f"an empty C library {floor:.2f} ms",
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        openmp = build(LLVM, "empty.c", scratch / "empty-omp")
        openacc = build(GCC, "empty.c", scratch / "empty-acc")
        measure.header()
        openmp_cost(scratch, openmp)
        openacc_cost(scratch, openacc)
        estimate_error(scratch, openmp, "OpenMP launch")
        estimate_error(scratch, build(LLVM, "updates.c", scratch / "updates"), "OpenMP copy")
        estimate_error(scratch, openacc, "OpenACC launch")
        threads_cost(scratch, "regions", f"gcc -I{measure.ROOT}/include", 2048 * 1000)
        threads_cost(scratch, "OpenMP", LLVM, 256 * 1000)
        threads_cost(scratch, "OpenACC", GCC, 512 * 1000)
        start_cost(scratch, openacc, "OpenACC")
        start_cost(scratch, openmp, "OpenMP")
        long_run(scratch, openmp, "OpenMP")
        long_run(scratch, openacc, "OpenACC")
        idle_cost(scratch)


if __name__ == "__main__":
    main()
