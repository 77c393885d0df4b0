"""What recording adds to a Level Zero launch from many threads, over the stand-in driver."""

import json
import subprocess
import tempfile
from pathlib import Path

from measure import GPUCOLLECT, ROOT, TOOLS, header, preload, row

LAUNCHES = 512_000
ROUNDS = 5


def main() -> None:
    header()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        program, source = scratch / "scenarios", ROOT / "tests/programs/level_zero/scenarios.c"
        subprocess.run([ROOT / "tests/standins/level_zero/build", scratch], check=True)
        subprocess.run(["gcc", "-O2", "-pthread", source, "-o", program, "-lze_loader"], check=True)
        plain = {
            "ZE_ENABLE_ALT_DRIVERS": str(scratch / "libze_standin.so"),
            "LD_LIBRARY_PATH": str(TOOLS / "level-zero/lib"),
            "PRINT_TIME": "1",
        }
        costs = {}
        for threads in (1, 2, 16, 256):
            command = [str(program), "many-threads", str(threads), str(LAUNCHES)]
            traces = scratch / str(threads)
            settings: list[dict[str, str]] = [{}, preload(traces), {"ZE_ENABLE_TRACING_LAYER": "1"}]
            rounds = [
                [int(subprocess.check_output(command, env=plain | own)) for own in settings]
                for _ in range(ROUNDS)
            ]
            alone, ours, layer = (min(times) / LAUNCHES for times in zip(*rounds, strict=True))
            costs[threads] = ours - alone
            last = ["--job", "last", "--format", "json"]
            report = subprocess.check_output([GPUCOLLECT, "report", traces, *last])
            is_whole = json.loads(report)["totals"]["launches"] == LAUNCHES
            row(
                f"added CPU time per launch in {threads} launching threads",
                f"{costs[threads]:.0f} ns",
                "1.5× one thread's, none lost",
                is_whole and costs[threads] <= 1.5 * costs[1],
                f"the loader's tracing layer with no tracer {layer - alone:.0f} ns",
            )


if __name__ == "__main__":
    main()
