"""Tests the collector on this machine's NVIDIA GPU, within eight minutes. It changes no setting."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import correctness
import machine
import overhead
import profilers
from results import Results
from rig import BIN, Absent, Failed, Rig

Check = Callable[[Rig], None]

# The rest of eight minutes is for unpacking the bundle and packing the traces.
BUDGET_S = 440
# For a stopped check's processes to end, and for what they left in /dev/shm to be removed.
CLEAN_UP_S = 2

# Those that matter most come first. Each has its share of the budget, whatever came before it.
SHARES: dict[Check, int] = {
    machine.programs: 15,
    correctness.cuda_c: 20,
    correctness.kill: 15,
    overhead.beside_a_discarding_client: 35,
    correctness.gcc_openacc: 15,
    correctness.gcc_openmp: 15,
    correctness.llvm_openmp: 15,
    correctness.threads: 12,
    correctness.pytorch: 25,
    profilers.torch_profiler: 25,
    profilers.jax_profiler: 35,
    profilers.triton_proton: 20,
    profilers.own_client: 12,
    profilers.sharing_client: 12,
    correctness.exits: 10,
    correctness.verifying: 20,
    correctness.unified_memory: 8,
    correctness.cudarc: 8,
    correctness.cupy: 10,
    overhead.on_stream: 20,
    overhead.flat_memory: 25,
    overhead.beside_torch_profiler: 20,
    overhead.beside_nsight_systems: 15,
    correctness.ceilings: 10,
    correctness.counters: 15,
    correctness.tuning: 22,
    machine.settings_unchanged: 6,
}


def name_of(check: Check) -> str:
    return f"{check.__module__}.{check.__name__}"


def run_here(check: Check, rig: Rig) -> None:
    try:
        check(rig)
    except Absent as reason:
        rig.say("not run", name_of(check), str(reason))
    except Failed as error:
        rig.say("FAIL", name_of(check), str(error))
    # A report that lacks a value, for one.
    except Exception:  # noqa: BLE001
        rig.say("FAIL", name_of(check), traceback.format_exc(limit=-1))


def status_within(pid: int, seconds: float) -> int | None:
    deadline = time.monotonic() + seconds
    while True:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended or time.monotonic() > deadline:
            return status if ended else None
        time.sleep(0.05)


def run_apart(check: Check, rig: Rig, limit_s: float) -> None:
    """In a process group of its own, so that whatever hangs or crashes ends only this check."""
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        try:
            os.setpgid(0, 0)
            run_here(check, rig)
        finally:
            os._exit(0)
    status = None
    try:
        status = status_within(pid, limit_s)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
    if status is None:
        rig.say("FAIL", name_of(check), f"it was stopped after {limit_s:.0f} s")
        status_within(pid, CLEAN_UP_S / 4)
        remove_rings(rig)
    elif status:
        rig.say("FAIL", name_of(check), f"it ended with wait status {status}")


def remove_rings(rig: Rig) -> None:
    """Only those of our own killed programs. What they hold goes into the traces."""
    deadline = time.monotonic() + CLEAN_UP_S * 3 / 4
    folders = {trace.parent for trace in rig.scratch.rglob("*.gputrace")}
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        for folder in sorted(folders, key=os.path.getmtime, reverse=True):
            command: list[str | Path] = [BIN / "gpucollect", "recover", folder]
            timeout = deadline - time.monotonic()
            subprocess.run(command, capture_output=True, timeout=timeout, check=False)


def run_all(checks: list[Check], rig: Rig, deadline: float) -> None:
    """A check may also use what the earlier ones left over, up to three times its share."""
    second = (deadline - time.monotonic()) / sum(SHARES[check] for check in checks)
    for index, check in enumerate(checks):
        reserved_s = second * sum(SHARES[later] for later in checks[index + 1 :])
        left_s = deadline - time.monotonic() - reserved_s - CLEAN_UP_S
        if left_s > 0:
            run_apart(check, rig, min(left_s, 3 * second * SHARES[check]))
        else:
            rig.say("FAIL", name_of(check), "no time was left for it")
        rig.results.save(rig.traces)


def main() -> int:
    start = time.monotonic()
    names = {name_of(check): check for check in SHARES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", type=Path, help="folder for results.json, log.txt, traces.tar.gz"
    )
    parser.add_argument(
        "--only", action="append", choices=names, metavar="CHECK", help=", ".join(names)
    )
    parser.add_argument(
        "--seconds", type=int, default=BUDGET_S, help="for all checks (default: %(default)s)"
    )
    parser.add_argument("--rehearsal", action="store_true", help="the libraries are stand-ins")
    arguments = parser.parse_args()
    # So that the running check is ended, and the scratch folder removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))

    with tempfile.TemporaryDirectory(prefix="gpu-check-") as scratch:
        try:
            results = Results(arguments.results.resolve(), Path(scratch))
            rig = Rig(results, Path(scratch), arguments.rehearsal)
            machine.prepare(rig)
        except (Failed, OSError) as error:
            print(f"check.py: {error}", file=sys.stderr)
            return 2
        checks = [names[name] for name in arguments.only or names]
        run_all(checks, rig, start + arguments.seconds)
        counts = results.counts()
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    print(f"{tally} in {time.monotonic() - start:.0f} s; see {results.folder}")
    return 1 if counts["FAIL"] else 0


if __name__ == "__main__":
    sys.exit(main())
