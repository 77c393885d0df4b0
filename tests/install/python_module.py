"""The wheel's module. wheel.sh runs this in a scratch folder, without its environment in PATH.

Usage: python_module.py EXAMPLES PROGRAMS
"""

import contextlib
import csv
import html
import json
import os
import pickle
import shutil
import subprocess
import sys
import unittest
import warnings
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import gpucollect
import nbclient
import nbformat
import polars

COMMAND = Path(sys.executable).with_name("gpucollect")
EXAMPLES, PROGRAMS = (Path(argument).resolve() for argument in sys.argv[1:])
# A shell or a parser of options would misread it.
AWKWARD = "-run $(touch ran); a=b"


def printed(*arguments: str | Path) -> str:
    return subprocess.run([COMMAND, *arguments], check=True, capture_output=True, text=True).stdout


def setUpModule() -> None:
    for run, model, steps in [("omp", "openmp", 7), ("omp2", "openmp", 7), ("acc", "openacc", 900)]:
        printed("record", "-o", run, "--", PROGRAMS / model, "128", str(steps))
    shutil.copytree("omp", AWKWARD)
    warnings.simplefilter("ignore", gpucollect.CommandWarning)


@contextlib.contextmanager
def elsewhere() -> Iterator[None]:
    here = Path.cwd()
    os.chdir(PROGRAMS)
    try:
        yield
    finally:
        os.chdir(here)


class Results(unittest.TestCase):
    def test_it_is_the_installed_module_and_is_typed(self) -> None:
        module = Path(gpucollect.__file__)
        self.assertTrue(module.is_relative_to(sys.prefix), module)
        self.assertTrue(module.with_name("py.typed").exists())

    def test_a_report_is_the_commands_json(self) -> None:
        report = gpucollect.report(Path("omp"))
        self.assertEqual(report, json.loads(printed("report", "omp", "--format", "json")))
        self.assertEqual([row["launches"] for row in report["kernels"]], [7, 7, 7])
        self.assertEqual(json.loads(json.dumps(report)), report)

    def test_keywords_are_flags(self) -> None:
        window = gpucollect.report("acc", since="1ms", options=["--until", "3ms"])["window"]
        self.assertEqual((window["since_ns"], window["until_ns"]), (1_000_000, 3_000_000))

    def test_a_path_stays_a_path(self) -> None:
        self.assertEqual(gpucollect.report(AWKWARD)["totals"]["launches"], 21)
        self.assertEqual(gpucollect.compare({"-a": AWKWARD}, b="acc")["baseline"], "-a")
        self.assertGreater(gpucollect.events(AWKWARD).num_rows, 20)
        self.assertFalse(Path("ran").exists())

    def test_a_comparison_keeps_the_order_and_takes_repeats(self) -> None:
        comparison = gpucollect.compare(omp=["omp", "omp2"], acc="acc")
        expected = printed("compare", "omp=omp", "omp=omp2", "acc=acc", "--format", "json")
        self.assertEqual(comparison, json.loads(expected))
        variants = [(variant["label"], variant["repeats"]) for variant in comparison["variants"]]
        self.assertEqual(variants, [("omp", 2), ("acc", 1)])

    def test_a_gate_that_does_not_pass_is_a_result(self) -> None:
        gate = gpucollect.compare(omp="omp", acc="acc", options=["--fail-above=1"])["gate"]
        self.assertIn(gate["outcome"], ["failed", "not_judged"])

    def test_the_page_is_the_commands_even_from_another_folder(self) -> None:
        report = pickle.loads(pickle.dumps(gpucollect.report("omp")))
        page = printed("report", "omp", "--format", "html")
        with elsewhere():
            self.assertEqual(report.html(), page)
        self.assertIn(f'srcdoc="{html.escape(page)}"', report._repr_html_())


class Failures(unittest.TestCase):
    def test_an_error_has_the_commands_message_and_status(self) -> None:
        said = subprocess.run(
            [COMMAND, "report", "nowhere"], capture_output=True, text=True, check=False
        )
        for call in [gpucollect.report, gpucollect.events]:
            with self.assertRaises(gpucollect.CommandError) as caught:
                call("nowhere")
            self.assertEqual(f"gpucollect: {caught.exception}\n", said.stderr)
            self.assertEqual(caught.exception.status, 2)

    def test_bad_arguments_say_what_is_wrong(self) -> None:
        with self.assertRaisesRegex(gpucollect.CommandError, "needs two variants"):
            gpucollect.compare(omp="omp")
        with self.assertRaisesRegex(gpucollect.CommandError, "give a time with its unit"):
            gpucollect.report("omp", since="5")
        with self.assertRaisesRegex(ValueError, "cannot hold '='"):
            gpucollect.compare({"n=1": "omp", "n=2": "acc"})
        with self.assertRaisesRegex(ValueError, "acc has no runs"):
            gpucollect.compare(omp="omp", acc=[])
        with self.assertRaisesRegex(TypeError, "list of arguments"):
            gpucollect.report("omp", options="--job last")

    def test_a_warning_points_at_the_callers_line(self) -> None:
        (trace,) = Path("acc").glob("*.gputrace")
        Path("cut.gputrace").write_bytes(trace.read_bytes()[: trace.stat().st_size // 2])
        with self.assertWarnsRegex(gpucollect.CommandWarning, "^cut.gputrace") as caught:
            self.assertFalse(gpucollect.report("cut.gputrace")["complete"])
        self.assertEqual(caught.filename, __file__)

    def test_events_name_the_missing_package(self) -> None:
        absent = mock.patch.dict(sys.modules, {"pyarrow": None})
        with absent, self.assertRaisesRegex(ImportError, "pip install pyarrow"):
            gpucollect.events("omp")


class Events(unittest.TestCase):
    def test_pandas_and_polars_get_the_reports_sums(self) -> None:
        events = gpucollect.events("acc")
        header = next(csv.reader(printed("export", "acc", "--to", "csv", "-o", "-").splitlines()))
        self.assertEqual(events.column_names, header)
        expected = {row["name"]: row["total_ns"] for row in gpucollect.report("acc")["kernels"]}
        self.assertEqual(len(expected), 3)
        launches = events.to_pandas().query("kind == 'kernel'")
        self.assertEqual(launches.groupby("name")["duration_ns"].sum().to_dict(), expected)
        kernels = polars.DataFrame(events).filter(polars.col("kind") == "kernel")
        sums = kernels.group_by("name").agg(polars.col("duration_ns").sum())
        self.assertEqual(dict(sums.iter_rows()), expected)


PHASES = """
import sys, threading, gpucollect

@gpucollect.region("step ü")
def step(depth):
    "Its own words."
    return step(depth - 1) + 1 if depth else 0

with gpucollect.region("solve"):
    thread = threading.Thread(target=step, args=[0])
    thread.start()
    steps = step(2)
    thread.join()
    try:
        with gpucollect.region("failing"):
            raise KeyError
    except KeyError:
        print(steps, step.__name__, step.__doc__, "pyarrow" in sys.modules)
"""


class Regions(unittest.TestCase):
    def test_they_are_recorded_and_nest(self) -> None:
        output = printed("record", "-o", "phases", "--", sys.executable, "-c", PHASES)
        self.assertEqual(output, "2 step Its own words. False\n")
        regions = gpucollect.report("phases")["regions"]
        counts = {row["name"]: row["count"] for row in regions}
        self.assertEqual(counts, {"solve": 1, "step ü": 4, "failing": 1})
        events = {row["name"]: row for row in gpucollect.events("phases").to_pylist()}
        solve, failing = events["solve"], events["failing"]
        self.assertLess(solve["start_ns"], failing["start_ns"])
        ends = [row["start_ns"] + row["duration_ns"] for row in (failing, solve)]
        self.assertLess(*ends)

    def test_without_the_collector_they_do_nothing(self) -> None:
        before = set(Path.cwd().iterdir())
        done = subprocess.run(
            [sys.executable, "-c", PHASES], check=True, capture_output=True, text=True
        )
        self.assertEqual((done.stdout, done.stderr), ("2 step Its own words. False\n", ""))
        self.assertEqual(set(Path.cwd().iterdir()), before)

    def test_what_would_time_nothing_is_refused(self) -> None:
        async def later() -> None: ...

        with self.assertRaisesRegex(TypeError, "coroutine or generator"):
            gpucollect.region("later")(later)
        with self.assertRaisesRegex(TypeError, "needs a name"):
            gpucollect.region(later)  # type: ignore[arg-type]


class Notebook(unittest.TestCase):
    def test_the_example_runs_and_shows_the_page(self) -> None:
        examples = shutil.copytree(EXAMPLES, "examples")
        notebook = nbformat.read(f"{examples}/notebook.ipynb", as_version=4)
        nbclient.execute(notebook, cwd=examples, timeout=300)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        launches, page, table, slowest, regions = (it.data for it in outputs if "data" in it)
        self.assertRegex(launches["text/plain"], r"'sweep:\d+': 50")
        self.assertRegex(page["text/html"], "^<iframe .*&lt;title&gt;openacc against openmp")
        self.assertIn("sweep", table["text/html"])
        self.assertIn("shape: (3, 3)", slowest["text/plain"])
        self.assertEqual(regions["text/plain"], "{'solve': 1, 'step': 20}")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
