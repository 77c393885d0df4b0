"""The size and speed of the HTML pages, and each export beside DuckDB rewriting the same table."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import measure
from measure import GPUCOLLECT, Contender

LAUNCHES = 10_000_000
FULL = "--full" in sys.argv
EXPORTED = LAUNCHES if FULL else LAUNCHES // 10
DUCKDB = measure.TOOLS / "viewers/duckdb_cli/duckdb"
SOURCE = """
#include <stdlib.h>
int main(int argc, char **argv) {
    for (long left = atol(argv[1]); left > 0; left -= 2) {
#pragma acc parallel num_gangs(64) vector_length(32)
        {}
#pragma acc parallel num_gangs(8)
        {}
    }
}
"""
KERNELS = 5000
# Until the frame after it has been drawn.
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
OPENING = f"(async () => {{ {PAINTED}; return performance.now(); }})()"
FILTERING = f"""(async () => {{
  const [input, times] = [document.getElementById("filter"), []];
  for (const text of ["e", "el", "functor1", "functor12", "functor123", "nothing", ""]) {{
    const start = performance.now();
    input.value = text;
    input.dispatchEvent(new Event("input"));
    {PAINTED};
    times.push(performance.now() - start);
  }}
  return Math.max(...times);
}})()"""


def in_browsers(what: str, page: Path) -> None:
    """The median of five visits: the time to the first full view, and the slowest of 7 filters."""
    node = measure.TOOLS / "viewers/playwright/driver/node"
    driver = [node, measure.ROOT / "tests/output/browser.js"]
    driver.append(measure.TOOLS / "puppeteer/node_modules/puppeteer-core")
    visit = [["open", str(page)], ["value", OPENING], ["value", FILTERING]]
    script = "".join(json.dumps(action) + "\n" for action in visit * 5)
    for browser in ("chromium", "firefox"):
        done = subprocess.run(
            [*driver, browser, page.parent],
            input=script,
            text=True,
            capture_output=True,
            check=True,
        )
        answers = [json.loads(line) for line in done.stdout.splitlines()]
        opens, filters = (statistics.median(it["value"] for it in answers[at::3]) for at in (1, 2))
        measure.row(
            f"{what}, in {browser.title()}",
            f"opens in {opens:.0f} ms, filters in {filters:.0f} ms",
            "1 s, 100 ms",
            opens < 1000 and filters < 100,
        )


def write_many_kernels(path: Path, seed: int) -> None:
    """A PyTorch trace with ten launches of each kernel."""
    draw, events, now_us = random.Random(seed), [], 1000.0
    for launch in range(10 * KERNELS):
        kernel = launch % KERNELS
        functor = f"at::native::(anonymous namespace)::Functor{kernel}<c10::BFloat16>"
        name = f"void at::native::vectorized_elementwise_kernel<4, {functor}>(int, {functor})"
        length_us = round(draw.uniform(2, 3) * (1 + kernel % 97), 3)
        sizes = {"grid": [1 + kernel, 1, 1], "block": [128, 1, 1], "registers per thread": 32}
        event = {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": now_us}
        events.append(event | {"dur": length_us, "args": {"device": 0, "stream": 7} | sizes})
        now_us = round(now_us + length_us + draw.uniform(1, 9), 3)
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))


def record(program: Path, launches: int, name: str) -> Path:
    run = program.parent / name
    measure.run(Contender([program, str(launches)], measure.preload(run)))
    return run


def pages(what: str, first: Path, second: Path) -> None:
    page = first.parent / "page.html"
    commands: dict[str, list[str | Path]] = {
        "report": [first],
        "compare": [f"first={first}", f"second={second}"],
    }
    for command, runs in commands.items():
        usage = measure.run(Contender([GPUCOLLECT, command, *runs, "-o", page]))
        megabytes = page.stat().st_size / 1e6
        measure.row(
            f"HTML of `{command}`, {what} a run",
            f"{megabytes:.2f} MB in {usage.cpu_s:.1f} s of CPU",
            "under 5 MB",
            megabytes < 5,
        )
        in_browsers("that page", page)


def exports(program: Path) -> None:
    run, folder = record(program, EXPORTED, "exported"), program.parent

    def export(to: str) -> Contender:
        return Contender([GPUCOLLECT, "export", run, "--to", to, "-o", folder / f"events.{to}"])

    def rewrite(extension: str) -> Contender:
        query = f"copy (from '{folder}/events.parquet') to '{folder}/peer.{extension}'"
        return Contender([DUCKDB, "-c", query])

    for to in ("parquet", "csv", "perfetto", "chrome"):
        contenders = {"ours": export(to)}
        if to in ("parquet", "csv"):
            contenders["peer"] = rewrite(to)
        usages = measure.interleave(contenders, rounds=3 if FULL else 1)
        ours, peer = usages["ours"], usages.get("peer")
        written = folder / f"events.{to}"
        measure.row(
            f"`export --to {to}`, {EXPORTED:,} launches",
            f"{ours.cpu_s:.2f} s of CPU, {ours.peak_mib:.0f} MiB, "
            f"{written.stat().st_size / EXPORTED:.0f} bytes a launch",
            "64 MiB",
            ours.peak_mib <= 64,
            f"DuckDB, from that Parquet file: {peer.cpu_s:.2f} s, {peer.peak_mib:.0f} MiB"
            if peer
            else "",
        )
        if to != "parquet":
            written.unlink()
        (folder / f"peer.{to}").unlink(missing_ok=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch) / "launches"
        compiler = ["gcc", "-fopenacc", "-foffload=disable", "-x", "c", "-", "-o", str(program)]
        subprocess.run(compiler, input=SOURCE, text=True, check=True)
        measure.header()
        runs = [record(program, LAUNCHES, name) for name in ("first", "second")]
        pages(f"{LAUNCHES:,} launches", *runs)
        runs = [program.with_name(f"kernels{seed}.json") for seed in range(2)]
        for seed, run in enumerate(runs):
            write_many_kernels(run, seed)
        pages(f"{KERNELS:,} kernels", *runs)
        exports(program)


if __name__ == "__main__":
    main()
