"""Runs the `gpucollect` command, and turns what it says into exceptions and warnings."""

import functools
import os
import shutil
import subprocess
import warnings
from collections.abc import Sequence

StrPath = str | os.PathLike[str]

_PREFIX = "gpucollect: "
_WARNING = _PREFIX + "warning: "


class CommandError(RuntimeError):
    """The command failed. The message is its own, and `status` is its exit status."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class CommandWarning(UserWarning):
    """The command gave a reason to distrust a result."""


@functools.cache
def _program() -> str:
    """That of this very wheel, since a notebook's kernel often lacks its folder in PATH."""
    # It is slow to import, and a program that only names regions never needs it.
    from importlib import metadata

    try:
        files = metadata.files("gpucollect") or []
    except metadata.PackageNotFoundError:
        files = []
    own = [str(file.locate()) for file in files if file.name == "gpucollect"]
    for candidate in [*own, "gpucollect"]:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise CommandError("the gpucollect command is neither installed with this module nor in PATH")


def run(arguments: Sequence[str], folder: str | None = None, *, warn: bool = True) -> bytes:
    """Its standard output. Warnings are laid at the caller of the function that calls this."""
    done = subprocess.run(
        [_program(), *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    lines = done.stderr.decode(errors="replace").splitlines()
    for line in lines:
        if warn and line.startswith(_WARNING):
            warnings.warn(line.removeprefix(_WARNING), CommandWarning, stacklevel=3)
    # A gate that fails or cannot judge has still printed its whole result.
    if done.returncode == 0 or (done.returncode in (1, 2) and done.stdout):
        return done.stdout
    said = [line.removeprefix(_PREFIX) for line in lines if not line.startswith(_WARNING)]
    message = "\n".join(said).strip() or f"gpucollect ended with status {done.returncode}"
    raise CommandError(message, done.returncode)
