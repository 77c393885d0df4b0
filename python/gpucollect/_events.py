"""A run's single events, by way of `gpucollect export`."""

import os
import tempfile
from typing import TYPE_CHECKING

from gpucollect import _command
from gpucollect._command import StrPath

if TYPE_CHECKING:
    import pyarrow


def events(run: StrPath) -> "pyarrow.Table":
    """One row for each event, with the columns of `gpucollect export`."""
    try:
        from pyarrow import parquet
    except ImportError as error:
        raise ImportError("gpucollect.events needs pyarrow: pip install pyarrow") from error

    with tempfile.TemporaryDirectory(prefix="gpucollect-") as folder:
        file = os.path.join(folder, "events.parquet")
        _command.run(["export", "--to=parquet", f"--output={file}", "--", os.fspath(run)])
        with parquet.ParquetFile(file) as table:
            return table.read()
