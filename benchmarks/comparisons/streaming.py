"""The commands at ten times the rows: time should grow tenfold, and memory not at all."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

import fastbayes as fb

from .measure import PeakMemory, Row, command_in_new_process, duration
from .public_sets import COOKING, NO_COOKING, write_drawn_rows

_FEW, _MANY = 1_000_000, 10_000_000


def run() -> Iterator[Row]:
    if not COOKING.exists() or not PeakMemory.is_available:
        print(f"{NO_COOKING}; memory is measured through Linux's /proc")
        return
    data = fb.read(COOKING)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for n_rows in 1000, _FEW, _MANY:
            table = write_drawn_rows(pa.table({"body": data.X, "tags": data.Y}), n_rows, folder / f"{n_rows}.parquet")
            csv.write_csv(table.set_column(1, "tags", pc.binary_join(table["tags"], "|")), folder / f"{n_rows}.csv")
        for kind in "parquet", "csv":
            model, out = folder / "model.fbm", folder / f"out.{kind}"
            for command, *flags in (
                ["fit", "--text", "body", "--labels", "tags", "--trainable", "-o", model],
                ["predict", model, "--keep", "id", "--top-k", "5", "-o", out],
            ):
                at = int(command == "predict")
                _, few, many = (
                    command_in_new_process([command, *flags[:at], folder / f"{n_rows}.{kind}", *flags[at:], "-q"])
                    for n_rows in (1000, _FEW, _MANY)
                )
                shown = (f"{duration(seconds)}; {gigabytes:.2f} GB" for seconds, gigabytes in (many, few))
                growth = f"{many[0] / few[0]:.1f} x; {many[1] / few[1]:.2f} x"
                work = f"fastbayes {command}, 10 million titles in {kind}: time; peak memory"
                yield Row(work, "1 million", *shown, growth, "10 x; 1.2 x", many[1] <= 1.2 * few[1])
