"""`report` and `compare`: their JSON as a dict, and their page in a notebook."""

import html
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from gpucollect import _command
from gpucollect._command import StrPath

Runs = StrPath | Sequence[StrPath]


class Result(dict[str, Any]):
    """A command's JSON. As the value of a notebook's cell, it shows the command's page."""

    _arguments: Sequence[str]
    _folder: str
    _page: str | None = None

    def html(self) -> str:
        """The page, as `--format html` writes it. The first call reads the runs again."""
        if self._page is None:
            command, *rest = self._arguments
            page = _command.run([command, "--format=html", *rest], self._folder, warn=False)
            self._page = page.decode()
        return self._page

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles, keys and scripts apart from the notebook's.
        return (
            f'<iframe title="gpucollect {self._arguments[0]}" srcdoc="{html.escape(self.html())}" '
            'sandbox="allow-scripts allow-downloads" allow="clipboard-write" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )


def _result(printed: bytes, arguments: Sequence[str]) -> Result:
    result = Result(json.loads(printed))
    result._arguments, result._folder = arguments, os.getcwd()
    return result


def _listed(paths: Runs) -> list[str]:
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in several]


def _flags(options: Sequence[str], sources: Runs, **values: str | None) -> list[str]:
    if isinstance(options, str):
        raise TypeError('options is a list of arguments, such as ["--gpu", "H100"]')
    named = [f"--{name}={value}" for name, value in values.items() if value is not None]
    return [*named, *(f"--sources={folder}" for folder in _listed(sources)), *options]


def report(
    run: StrPath,
    *,
    region: str | None = None,
    since: str | None = None,
    until: str | None = None,
    job: str | None = None,
    sources: Runs = (),
    options: Sequence[str] = (),
) -> Result:
    """What `gpucollect report` finds in a run.

    The keywords are the command's flags, so a time has its unit: `since="1.5s"`. `options` holds
    any further arguments.
    """
    flags = _flags(options, sources, region=region, since=since, until=until, job=job)
    rest = [*flags, "--", os.fspath(run)]
    return _result(_command.run(["report", "--format=json", *rest]), ["report", *rest])


def compare(
    variants: Mapping[str, Runs] | None = None,
    /,
    *,
    region: str | None = None,
    since: str | None = None,
    until: str | None = None,
    job: str | None = None,
    sources: Runs = (),
    options: Sequence[str] = (),
    **labelled: Runs,
) -> Result:
    """What `gpucollect compare` finds: `compare(cuda="a.sqlite", omp="runs/omp")`.

    The first variant is the baseline, and a list of runs is a variant's repeats. Labels that cannot
    be keywords go in the mapping `variants`. The other keywords are those of `report`.
    """
    rest = [*_flags(options, sources, region=region, since=since, until=until, job=job), "--"]
    for label, runs in [*(variants or {}).items(), *labelled.items()]:
        if "=" in label:
            raise ValueError(f"a label cannot hold '=': {label!r}")
        if not (paths := _listed(runs)):
            raise ValueError(f"{label} has no runs")
        rest += [f"{label}={path}" for path in paths]
    return _result(_command.run(["compare", "--format=json", *rest]), ["compare", *rest])
