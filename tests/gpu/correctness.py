"""Counts, bytes and geometry against known values, and kernel times against CUDA events."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess

from rig import BIN, BUNDLE, Absent, Rig

MIB = 1 << 20
ARRAY_BYTES = 800_000


def cuda_c(rig: Rig) -> None:
    traced = rig.trace("known", [BIN / "workload", "known"], {"GPUCOLLECT_LOG": "info"})
    report = traced.report
    attached = f"using {rig.cupti()}" in traced.run.errors
    rig.holds("attaches to a static runtime", attached, traced.run.errors.strip())
    rig.equal("no warning", report["warnings"], [])
    rig.equal("complete, none dropped", [report["complete"], report["dropped"]], [True, 0])
    rig.equal("launches", report["totals"]["launches"], 100 + 10 + 4 + 30)

    scale = traced.kernel("scale")
    geometry = [scale["geometries"][0][key] for key in ("launches", "grid", "block")]
    rig.equal("geometry", geometry, [100, [64, 2, 1], [32, 4, 2]])
    resources = f"{scale['registers']} registers, {scale['shared_bytes']} shared bytes"
    rig.on_hardware(
        "resources", scale["registers"] > 0 and scale["shared_bytes"] == 1024, resources
    )
    rig.equal("kernels of a graph", traced.kernel("graph_node")["graph_launches"], 30)

    rig.equal("copies to the device", traced.moved("h2d"), [2, MIB + MIB // 2])
    rig.equal("copies to the host", traced.moved("d2h"), [1, MIB // 8])
    rig.equal("copies on the device", traced.moved("d2d"), [1, MIB // 4])
    rig.equal("memset", traced.moved("fill"), [1, MIB])
    allocations = report["allocations"]
    rig.equal("allocations", [allocations["count"], allocations["bytes"]], [2, 2 * MIB])

    calls = {kind: 0 for kind in ("launch", "wait")}
    for call in report["calls"]:
        calls[call["kind"]] = calls.get(call["kind"], 0) + call["count"]
    rig.equal("launch calls", calls["launch"], 100 + 10 + 4 + 3 + 10)
    rig.holds("waits", calls["wait"] >= 3, f"{calls['wait']} calls")
    loading = [call["name"] for call in report["calls"] if "lazy" in call["name"]]
    rig.on_hardware("lazy loading is start-up", bool(loading), str(loading))
    rig.equal("NVTX", [region["name"] for region in report["regions"]], ["copy and scale"])
    inside = rig.ask("report", traced.folder, "--region", "copy and scale")
    rig.equal("kernels joined to their launch calls", inside["totals"]["launches"], 100)

    spin = traced.kernel("spin_timed")
    ours, events = (spin["total_ns"] - spin["first_ns"]) / 9, traced.run.json()["spin_ns"]
    detail = f"{ours:.0f} ns, by CUDA events {events:.0f} ns"
    rig.on_hardware("kernel time within 1%", abs(ours / events - 1) < 0.01, detail)
    device = report["devices"][0]
    overlap_ns = report["totals"]["kernel_ns"] - device["kernel_busy_ns"]
    rig.holds("kernels of several streams overlap", overlap_ns > ours / 2, f"{overlap_ns} ns")
    described = [device["name"], device["architecture"]]
    rig.holds("device properties", all(described), str(described))


def kill(rig: Rig) -> None:
    traced = rig.trace("killed", [BIN / "workload", "killed"], must_succeed=False)
    report = traced.report
    kept, dropped = report["totals"]["launches"], report["dropped"]
    ending = [traced.run.status, report["complete"]]
    rig.equal("a killed run is incomplete", ending, [-signal.SIGKILL, False])
    rig.holds("kernels from before its last second are kept", kept >= 1000, f"{kept} launches")
    rig.equal("the others count as dropped", kept + dropped, 1100)


def threads(rig: Rig) -> None:
    report = rig.trace("threads", [BIN / "workload", "threads"]).report
    found = [report["totals"]["launches"], report["dropped"], report["warnings"]]
    rig.equal("launches of many threads", found, [16 * 2000 + 300, 0, []])


def unified_memory(rig: Rig) -> None:
    traced = rig.trace("managed", [BIN / "workload", "managed"], {"GPUCOLLECT_LOG": "info"})
    if "migrations of unified memory are not recorded" in traced.run.errors:
        raise Absent(traced.run.errors.strip().splitlines()[-1])
    rig.equal("migrated bytes", traced.moved("migration_h2d")[1], 4 * MIB)


def exits(rig: Rig) -> None:
    unfinished = rig.trace("unfinished", [BIN / "workload", "unfinished"]).report
    counted = unfinished["totals"]["launches"] + unfinished["dropped"]
    rig.equal("a kernel running at exit is counted", counted, 1)
    forks = rig.trace("forks", [BIN / "workload", "forks"])
    found = [forks.run.json()["child_status"], forks.report["totals"]["launches"]]
    rig.equal("a forked child exits", found, [0, 2])


def cudarc(rig: Rig) -> None:
    traced = rig.trace("cudarc", [BIN / "cudarc-workload"])
    found = [traced.kernel("mark")["launches"], traced.moved("h2d"), traced.moved("d2h")]
    rig.equal("driver API through cudarc", found, [25, [1, 16384], [1, 16384]])


def directives(rig: Rig, name: str, env: dict[str, str]) -> None:
    """`name` is the compiler and the model."""
    plain = rig.run([BIN / name], env, must_succeed=False)
    if plain.status:
        raise Absent(f"it does not run on this GPU even untraced: {plain.errors[-300:]}")
    traced = rig.trace(name, [BIN / name], env)
    model = name.split("-")[1]
    rig.on_hardware(f"{name}: result", traced.run.output == "10\n", traced.run.output.strip())
    relax = traced.kernel("relax")
    row = [relax[key] for key in ("model", "timing", "placement", "launches")]
    rig.equal(f"{name}: the directive's row", row, [model, "device", "device", 5])
    rig.equal(f"{name}: one row a launch", traced.report["totals"]["launches"], 6)
    rig.equal(f"{name}: grid", relax["geometries"][0]["grid"], [12, 1, 1])
    rig.equal(f"{name}: copy to the host", traced.moved("d2h"), [1, ARRAY_BYTES])
    uploaded = traced.moved("h2d")[1] or 0
    rig.holds(
        f"{name}: copy to the device", 0 <= uploaded - ARRAY_BYTES < 1000, f"{uploaded} bytes"
    )


def gcc_openacc(rig: Rig) -> None:
    directives(rig, "gcc-openacc", {"ACC_DEVICE_TYPE": "nvidia"})


def gcc_openmp(rig: Rig) -> None:
    directives(rig, "gcc-openmp", {"OMP_TARGET_OFFLOAD": "mandatory"})


def with_llvm() -> dict[str, str]:
    path = ":".join(filter(None, [str(BUNDLE / "lib/llvm"), os.environ.get("LD_LIBRARY_PATH")]))
    return {"OMP_TARGET_OFFLOAD": "mandatory", "LD_LIBRARY_PATH": path}


def llvm_openmp(rig: Rig) -> None:
    directives(rig, "llvm-openmp", with_llvm())


def verifying(rig: Rig) -> None:
    """A program that lacks an `update` before its sixth launch, and its repaired twin."""
    for compiler, env in (("gcc", {"OMP_TARGET_OFFLOAD": "mandatory"}), ("llvm", with_llvm())):
        results = []
        for mistake in (0, 1):
            program = BIN / f"{compiler}-update-{mistake}"
            command = [BIN / "gpucollect", "verify", "--format=json", "--", program]
            run = rig.run([*map(str, command)], {**env, "GPUCOLLECT_CUPTI": rig.cupti()}, False)
            results.append(json.loads(run.output))
        twin, wrong = results
        launches = twin["compared"]["launches"]
        rig.equal(f"verify reads {compiler}'s kernels", [launches, twin["not_judged"]], [10, None])
        rig.on_hardware(f"verify accepts {compiler}'s twin", twin["agree"], str(twin["findings"]))
        kinds = [finding["kind"] for finding in wrong["findings"]]
        found = [(wrong["first_difference"] or {}).get("launch"), kinds]
        what = f"verify finds {compiler}'s missing update"
        rig.on_hardware(what, found == [6, ["missing_update"]], str(wrong["findings"]))


def pytorch(rig: Rig) -> None:
    traced = rig.trace("torch", rig.python("torch", "known"), own_cupti=True)
    rig.equal("PyTorch: kernels", traced.kernel("sin_kernel")["launches"], 200)
    rig.equal("PyTorch: graph", traced.kernel("cos_kernel")["graph_launches"], 10)
    uploaded = traced.moved("h2d")[1] or 0
    rig.holds("PyTorch: upload", 4 * MIB <= uploaded < 5 * MIB, f"{uploaded} bytes")
    rig.holds(
        "PyTorch: NVTX", "sines" in str(traced.report["regions"]), str(traced.report["regions"])
    )


def cupy(rig: Rig) -> None:
    traced = rig.trace("cupy", rig.python("cupy"), own_cupti=True)
    rig.equal("CuPy: kernels", traced.kernel("doubled")["launches"], 30)


def ceilings(rig: Rig) -> None:
    device = rig.ask("ceilings")["devices"][0]
    rates = [device["fp32_gflops"], device["mem_gbs"]]
    detail = f"{rates[0]} GFLOP/s, {rates[1]} GB/s; table: {device.get('table')}"
    rig.holds("ceilings", device["api"] == "cuda" and all(rates), detail)


def counters(rig: Rig) -> None:
    if not shutil.which("ncu"):
        raise Absent("there is no ncu")
    # That option has no value that leaves the state alone.
    ask = ["ncu", "--clock-control", "none", "--help"]
    usage = subprocess.run(ask, capture_output=True, timeout=20, check=False).stdout
    if b"--pipeline-boost-state" in usage:
        raise Absent("this ncu would set the boost state of the Tensor Cores")
    folder = rig.traces / "counters"
    options = ["--tool", "ncu", "--clock-control", "none", "-o", str(folder)]
    program = [str(BIN / "stream-cuda"), "1000" if rig.rehearsal else "4000000", "2"]
    # On stand-ins the example's results are wrong, and it says so in its status.
    rig.run([BIN / "gpucollect", "counters", *options, "--", *program], None, not rig.rehearsal)
    if rig.rehearsal:
        raise Absent("counters need a GPU")
    kernels = rig.ask("report", folder)["roofline"]["kernels"]
    rig.equal("counters: kernels on the roofline", len(kernels), 5)


def tuning(rig: Rig) -> None:
    rig.traces.mkdir(exist_ok=True)
    sizes = {"matmul": ["1024", "5"], "gramschmidt": ["512"]}
    for example, arguments in sizes.items():
        for name in (f"{example}-openacc", f"{example}-openmp"):
            options = ["--format", "json", "--budget", "8", "-o", f"{rig.traces / name}.tuning"]
            program = [BIN / name, *(["32"] if rig.rehearsal else arguments)]
            tune = [str(word) for word in (BIN / "gpucollect", "tune", *options, "--", *program)]
            result = rig.run(tune, {"GPUCOLLECT_CUPTI": rig.cupti()})
            kernels = json.loads(result.output)["kernels"]
            trials = [trial for kernel in kernels for trial in kernel["trials"]]
            rejected = [trial.get("rejected") for trial in trials if trial.get("rejected")]
            speedups = ", ".join(f"{kernel['name']} {kernel['speedup']}" for kernel in kernels)
            met = any(trial["moved"] for trial in trials) and not rejected
            rig.holds(f"tune {name}", met, f"speed-ups: {speedups}; rejected: {rejected}")
