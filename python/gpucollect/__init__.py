"""gpucollect from Python: its results as dicts, its events as a table, and named regions.

>>> import gpucollect
>>> gpucollect.report("runs/omp")["totals"]["kernel_ns"]
>>> gpucollect.compare(cuda="a.sqlite", omp="runs/omp")
>>> gpucollect.events("runs/omp").to_pandas()
>>> with gpucollect.region("solve"): ...
"""

from gpucollect._command import CommandError, CommandWarning
from gpucollect._events import events
from gpucollect._regions import region
from gpucollect._results import Result, compare, report

__all__ = ["CommandError", "CommandWarning", "Result", "compare", "events", "region", "report"]
