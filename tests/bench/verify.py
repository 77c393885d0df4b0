"""How fast digests are, and how much longer `verify` takes than the two runs that it compares."""

import subprocess
import tempfile
from pathlib import Path

import measure
from directives import LLVM
from measure import GPUCOLLECT, ROOT, Contender, interleave, row


def digests() -> None:
    command = ["cargo", "run", "--quiet", "--release", "--example", "speed"]
    copied, *rates = map(float, subprocess.check_output(command, cwd=ROOT).split())
    for what, rate in zip(("new", "unchanged"), rates, strict=True):
        measured, beside = f"{rate / 1e9:.1f} GB/s", f"`memcpy` {copied / 1e9:.1f} GB/s"
        row(f"digests of {what} data", measured, "half of `memcpy`", 2 * rate >= copied, beside)


def example(name: str, scratch: Path) -> None:
    program, source = scratch / name, ROOT / "examples" / name / "openmp.c"
    subprocess.run([*LLVM.split(), "-O2", "-g", source, "-o", program, "-lm"], check=True)
    contenders = {
        "device": Contender([program]),
        "host": Contender([program], {"OMP_TARGET_OFFLOAD": "disabled"}),
        "verify": Contender(["sh", "-c", '"$0" verify -- "$1" 2>/dev/null', GPUCOLLECT, program]),
    }
    device, host, verified = (usage.wall_s for usage in interleave(contenders, 3).values())
    ratio = verified / (device + host)
    beside = f"{verified:.2f} s; the device alone {device:.2f} s, the host {host:.2f} s"
    row(f"`verify` of {name} over its plain runs", f"{ratio:.1f}×", "5×", ratio <= 5, beside)


def main() -> None:
    measure.header()
    digests()
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("stream", "jacobi", "matmul", "gramschmidt"):
            example(name, Path(scratch))


if __name__ == "__main__":
    main()
