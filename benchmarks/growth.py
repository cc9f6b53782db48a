"""Time and memory on inputs of an awkward shape, at a size and at ten times that, under a cap on memory. Linux only."""

import argparse
import json
import resource
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from comparisons.measure import PeakMemory, duration, in_new_process, timed
from comparisons.results import RUNS, record

import fastbayes as fb
from fastbayes.cli import main

Job = Callable[[], object]
_CAP = 6e9  # bytes of data, touched or not


def command(*words: object) -> Job:
    def run() -> None:
        assert main([*map(str, words), "--quiet"]) == 0

    return run


def texts_of(classes: np.ndarray) -> list[str]:
    return [f"word{number} word{number * 7 % 1000} and more" for number in classes.tolist()]


def tagger_in(folder: Path, n_classes: int) -> Path:
    classes = np.arange(3 * n_classes) % n_classes
    fb.save(fb.TextClassifier().fit(texts_of(classes), classes), folder / "model")
    return folder / "model"


def many_classes(n_rows: int, folder: Path) -> Job:
    pq.write_table(pa.table({"body": texts_of(np.arange(n_rows) % 20_000)}), folder / "rows.parquet")
    return command("predict", tagger_in(folder, 20_000), folder / "rows.parquet", "-o", folder / "out.parquet")


def crowded(model: Any, tags_a_row: list[int]) -> Job:
    rng, X = np.random.default_rng(0), fb.datasets.make_corpus(len(tags_a_row), 5000, 10)[0]
    tags = [set(rng.choice(20_000, n_tags, replace=False).tolist()) for n_tags in tags_a_row]
    return lambda: model.fit(X, tags, classes=range(20_000))


def chain_with_one_crowded_row(n_tags: int, _: Path) -> Job:
    return crowded(fb.CircularChain(), [n_tags] + [3] * 2999)


def chain_with_crowded_rows(n_rows: int, _: Path) -> Job:
    return crowded(fb.CircularChain(), [200] * n_rows)


def relevance_with_crowded_rows(n_rows: int, _: Path) -> Job:
    return crowded(fb.BinaryRelevance(), [200] * n_rows)


def files(n_files: int, n_rows: int, folder: Path) -> Job:
    (folder / "parts").mkdir()
    for part in range(n_files):
        numbers = np.arange(n_rows) + part * n_rows
        rows = (
            f"{text},a{number % 50}|b{number % 7}\n" for number, text in zip(numbers, texts_of(numbers), strict=True)
        )
        (folder / "parts" / f"{part}.csv").write_text("body,tags\n" + "".join(rows))
    return command("fit", folder / "parts", "--text", "body", "--labels", "tags", "-o", folder / "model")


def small_files(n_files: int, folder: Path) -> Job:
    return files(n_files, 10, folder)


def one_file(n_rows: int, folder: Path) -> Job:
    return files(1, n_rows, folder)


def repeated_texts(n_rows: int, folder: Path) -> Job:
    texts = pa.DictionaryArray.from_arrays(np.arange(n_rows) % 10, [f"word{i} " * 5000 for i in range(10)])
    pq.write_table(pa.table({"body": texts}), folder / "rows.parquet", store_schema=False)
    return command("predict", tagger_in(folder, 10), folder / "rows.parquet", "-o", folder / "out.parquet")


def many_keys(n_keys: int, folder: Path) -> Job:
    rows = ({f"key{key}": key * row % 5 for key in range(n_keys)} | {"y": row % 2} for row in range(20))
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return lambda: fb.read(folder / "rows.jsonl", labels="y")


def one_row_at_a_time(n_tags: int, call: Callable[[Any, Any, list[str]], object]) -> Job:
    X = fb.TextHasher(n_features=2**16).transform(texts_of(np.arange(n_tags)))
    tags, row = [[f"tag{number}"] for number in range(n_tags)], X[:1]
    model = fb.BinaryRelevance(threshold=0.5).fit(X, tags)
    model.predict_top_k(row), model.predict_labels(row)  # the first calls prepare the tables
    return lambda: [call(model, row, some) for some in tags[:100]]


def top_k(n_tags: int, _: Path) -> Job:
    return one_row_at_a_time(n_tags, lambda model, row, _: model.predict_top_k(row))


def predict_labels(n_tags: int, _: Path) -> Job:
    return one_row_at_a_time(n_tags, lambda model, row, _: model.predict_labels(row))


def partial_fit(n_tags: int, _: Path) -> Job:
    return one_row_at_a_time(n_tags, lambda model, row, tags: model.partial_fit(row, [tags]))


def chunked_texts(megabytes: int, _: Path) -> Job:
    chunk = pa.array(["rye bread " * 1000] * 1000)
    return lambda: fb.TextHasher().transform(pa.chunked_array([chunk] * (megabytes // 10)))


CASES: list[tuple[Callable[[int, Path], Job], int, str]] = [
    (many_classes, 50_000, "predict, 20,000 classes: {:,} rows"),
    (chain_with_one_crowded_row, 2000, "CircularChain fit, 3,000 x 20,000 labels: a row of {:,} tags"),
    (chain_with_crowded_rows, 1000, "CircularChain fit, 200 of 20,000 tags a row: {:,} rows"),
    (relevance_with_crowded_rows, 1000, "BinaryRelevance fit, the same: {:,} rows"),
    (small_files, 1600, "fit: {:,} CSV files of 10 rows"),
    (one_file, 16_000, "fit: one CSV file of {:,} rows"),
    (repeated_texts, 40_000, "predict, dictionary-encoded Parquet: {:,} texts of 30 KB"),
    (many_keys, 8000, "read, JSON Lines of 20 rows: {:,} keys"),
    (top_k, 100_000, "100 calls of predict_top_k on one row: {:,} tags"),
    (predict_labels, 100_000, "100 calls of predict_labels on one row: {:,} tags"),
    (partial_fit, 100_000, "100 calls of partial_fit on one row: {:,} tags"),
    (chunked_texts, 2200, "TextHasher, a chunked Arrow column: {:,} MB"),
]


def measured(case: Callable[[int, Path], Job], size: int, warm_size: int) -> str:
    resource.setrlimit(resource.RLIMIT_DATA, (int(_CAP),) * 2)
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as folder:
        case(warm_size, Path(small))()  # to load the kernels
        job = case(size, Path(folder))
        memory = PeakMemory()
        return f"{duration(timed(job))}; {max(memory.gigabytes(), 0):.2f} GB"


def rows(names: list[str]) -> Iterator[dict[str, Any]]:
    for case, size, title in CASES:
        if not names or case.__name__ in names:
            figures = (in_new_process(measured, case, size * times, size // 20) for times in (1, 10))
            yield {"cells": [title.format(size), *figures]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="names of functions here (default: all)")
    parser.add_argument("--results", type=Path, default=RUNS, help="the folder for the JSON")
    arguments = parser.parse_args()
    record(
        "growth",
        ["Work", "Time; growth of peak memory", "At ten times the size"],
        rows(arguments.cases),
        arguments.results,
    )
