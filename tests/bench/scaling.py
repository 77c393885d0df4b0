"""`report` and `compare` at ten times the kernels, source lines and variants."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import measure

Command = list[str | Path]
# Sorting alone makes ten times the input take a little more than ten times as long.
MOST_GROWTH = 15
LLVM = "clang-19 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -Wl,-rpath,/usr/lib/llvm-19/lib"


def traced(folder: Path, *command: str | Path) -> Path:
    subprocess.run(command, check=True, env=os.environ | measure.preload(folder))
    return folder


def labelled(scratch: Path, count: int, prefix: str) -> Path:
    program = scratch / "labels"
    if not program.exists():
        flags = ["-I/usr/include/trilinos", "-ltrilinos_kokkoscore", "-ldl"]
        subprocess.run(["g++", measure.PROGRAMS / "labels.cpp", "-o", program, *flags], check=True)
    return traced(scratch / f"{prefix}{count}", program, str(count), prefix)


def with_directives(scratch: Path, compiler: str, count: int) -> Path:
    """Each directive stands on a line of its own and copies an array again and again."""
    name = scratch / f"{compiler.split()[0]}{count}"
    loop = "#pragma omp target map(a)\nfor (int i = 0; i < 64; i++) a[i] += 1;"
    functions = [f"void step{at}(void) {{\n{loop}\n}}" for at in range(count)]
    calls = " ".join(f"step{at}();" for at in range(count))
    main = f"int main(void) {{ for (int lap = 0; lap < 6; lap++) {{ {calls} }} }}"
    source = name.with_suffix(".c")
    source.write_text("\n".join(["double a[64];", *functions, main, ""]))
    subprocess.run([*compiler.split(), "-g", source, "-o", name], check=True)
    return traced(name.with_suffix(".run"), name)


def grow(what: str, sizes: tuple[int, int], command: Callable[[int], Command]) -> None:
    contenders = {
        f"{size:,}": measure.Contender([measure.GPUCOLLECT, *command(size)]) for size in sizes
    }
    (few, small), (many, large) = measure.interleave(contenders, 3).items()
    growth = large.cpu_s / small.cpu_s
    measure.row(
        what.format(many),
        f"{large.cpu_s:.2f} s, {large.peak_mib:.0f} MiB, {growth:.1f} times as long",
        "about 10 times",
        growth <= MOST_GROWTH,
        f"{few}: {small.cpu_s:.3f} s",
    )


def main() -> None:
    measure.header()
    with tempfile.TemporaryDirectory() as folder:
        scratch, sizes = Path(folder), (4_000, 40_000)
        flux, renamed = ({n: labelled(scratch, n, it) for n in sizes} for it in ("flux_", "Flux::"))
        grow("`report` of {} kernels", sizes, lambda n: ["report", flux[n]])
        grow("the same as HTML", sizes, lambda n: ["report", flux[n], "--format=html"])
        for names, other in ("the same", flux), ("other", renamed):
            pairs: dict[int, Command] = {
                n: ["compare", f"a={flux[n]}", f"b={other[n]}"] for n in sizes
            }
            grow(f"`compare` of {{}} kernels with {names} names", sizes, pairs.__getitem__)

        sizes = (500, 5_000)
        gcc, llvm = (
            {n: with_directives(scratch, compiler, n) for n in sizes}
            for compiler in ("gcc -fopenmp -foffload=disable", LLVM)
        )
        grow("`report` of {} source lines to look up", sizes, lambda n: ["report", gcc[n]])
        grow("`report` of {} source lines that copy", sizes, lambda n: ["report", llvm[n]])
        grow("`compare` of those two", sizes, lambda n: ["compare", f"a={gcc[n]}", f"b={llvm[n]}"])

        def variants(count: int) -> Command:
            return ["compare", *(f"v{at}={(gcc, llvm)[at % 2][500]}" for at in range(count))]

        grow("`compare` of {} variants of 500 kernels", (10, 100), variants)


if __name__ == "__main__":
    main()
