"""Prints the licence texts of all that is compiled into a release. Usage: notices.py TARGET"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

SHIPPED = ["gpucollect", "gpucollect-collector"]
LICENCE_FILES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE")
PREFACE = """\
gpucollect contains the Rust crates below, and also:

- the Rust standard library (MIT OR Apache-2.0), copyright The Rust Project Developers;
- SQLite, which is in the public domain;
- GCC's unwinder (GPL-3.0-or-later WITH GCC-exception-3.1), whose exception sets no terms for
  the programs that link it.
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def shipped_crates(target: str) -> list[dict[str, Any]]:
    packages = [f"--package={name}" for name in SHIPPED]
    tree = cargo("tree", *packages, "--edges=normal", "--prefix=none", f"--target={target}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={target}"))
    return [
        crate
        for crate in metadata["packages"]
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    ]


def licence_texts(crate: dict[str, Any]) -> list[str]:
    files = sorted(Path(crate["manifest_path"]).parent.iterdir())
    return [
        file.read_text(encoding="utf-8").strip()
        for file in files
        if file.is_file() and file.name.upper().startswith(LICENCE_FILES)
    ]


def main(target: str) -> None:
    print(PREFACE)
    users_of_text: dict[str, list[str]] = defaultdict(list)
    for crate in shipped_crates(target):
        texts = licence_texts(crate)
        print(f"{crate['name']} {crate['version']}: {crate['license']}")
        if not texts:
            holders = ", ".join(crate["authors"]) or "its authors"
            print(f"    by {holders}; it ships no licence file, so the standard text applies")
        for text in texts:
            users_of_text[text].append(crate["name"])
    for text, users in users_of_text.items():
        print(f"\n{'=' * 80}\n{', '.join(users)}\n{'=' * 80}\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
