"""tibsid's records on a local Dask cluster, and at ten times their number. Each fit has a process of its own."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import fastbayes as fb

from .measure import PeakMemory, Row, agree, command_in_new_process, duration, in_new_process, timed
from .public_sets import FOLDER

_TRAIN, _TEST = (FOLDER / "tibsid" / f"{part}.parquet" for part in ("train", "test"))
_FIELDS = ["title", "body"]
_N_PROCESSES = 4
_ON_THIS_MACHINE = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}


def run() -> Iterator[Row]:
    if not (_TRAIN.exists() and PeakMemory.is_available):
        print(f"large_fit is skipped: it needs {_TRAIN}, and Linux's /proc")
        return
    table = pq.read_table(_TRAIN, columns=[*_FIELDS, "tags"])
    with tempfile.TemporaryDirectory() as name:
        yield _on_cluster(table, Path(name))
        yield from _at_ten_times(table, Path(name))


def _on_cluster(table: pa.Table, folder: Path) -> Row:
    (folder / "parts").mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), 2 * _N_PROCESSES)):
        pq.write_table(table.take(rows), folder / "parts" / f"{number}.parquet")
    results = [in_new_process(_fitted, folder / "parts", is_on_cluster) for is_on_cluster in (True, False)]
    (*ours, probabilities), (*local, expected) = results
    agree(probabilities, expected, 1e-3)
    shown = (f"{duration(seconds)}; {gigabytes:.2f} GB" for seconds, gigabytes in (ours, local))
    work = f"`distributed.fit` on {_N_PROCESSES} processes, `sample_budget=None`: time; the caller's peak memory"
    ratio = ours[1] / local[1]
    return Row(work, "`fit`", *shown, f"{ratio:.2f} x the memory", "0.5 x", ratio < 0.5)


def _fitted(parts: Path, is_on_cluster: bool) -> tuple[float, float, Any]:
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    models = [fb.TextClassifier(fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=None)))]
    memory = PeakMemory()
    if is_on_cluster:
        with LocalCluster(n_workers=_N_PROCESSES, threads_per_worker=1, **_ON_THIS_MACHINE) as cluster, Client(cluster):
            table = dd.read_parquet(parts)
            seconds = timed(lambda: models.append(fb.distributed.fit(models[0], table[_FIELDS], table["tags"])))
    else:
        table = pq.read_table(parts)
        seconds = timed(lambda: models[0].fit(table.select(_FIELDS), table["tags"]))
    gigabytes = memory.start / 1e9 + memory.gigabytes()
    return seconds, gigabytes, models[-1].predict_top_k(pq.read_table(_TEST))[1]


def _at_ten_times(table: pa.Table, folder: Path) -> Iterator[Row]:
    """So that the rows differ, each body ends with the second half of another row's."""
    bodies = table["body"].combine_chunks().fill_null("")
    middle = int(pc.mean(pc.utf8_length(bodies)).as_py()) // 2
    starts, ends = pc.utf8_slice_codeunits(bodies, 0, middle), pc.utf8_slice_codeunits(bodies, middle)
    (folder / "ten").mkdir()
    for number in range(10):
        others = ends.take(np.random.default_rng(number).permutation(len(ends)))
        mixed = pc.binary_join_element_wise(starts, others, pa.scalar(" ", bodies.type))
        pq.write_table(table.set_column(1, "body", mixed), folder / "ten" / f"{number}.parquet")
    model, inputs = folder / "tagger.fbm", (folder / "ten", folder / "ten" / "0.parquet")
    commands = {
        "fit": lambda data: ["fit", data, "--text", "title,body", "--labels", "tags", "-o", model],
        "predict": lambda data: ["predict", model, data, "--top-k", 5, "-o", folder / "tags.parquet"],
    }
    for name, command in commands.items():
        command_in_new_process([*command(_TEST), "-q"])  # compiles what only the command needs
        many, few = (command_in_new_process([*command(data), "-q"]) for data in inputs)
        shown = (f"{duration(seconds)}; {gigabytes:.2f} GB" for seconds, gigabytes in (many, few))
        growth = np.divide(many, few)
        most = 10, 10 if name == "fit" else 1.2
        work = f"`fastbayes {name}`, ten times tibsid's rows: time; peak memory"
        result, aim = "{:.1f} x; {:.2f} x".format(*growth), "{} x; {} x".format(*most)
        yield Row(work, "its rows once", *shown, result, aim, bool((growth <= most).all()))
