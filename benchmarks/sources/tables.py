"""The steps that the sets share: cleaning, splitting and writing."""

import hashlib
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sources.repository import SourceError

HELD_OUT_ROWS = 10_000
TEST_ROWS = 5_000

Files = dict[str, bytes]


def one_line(text: str | None) -> str:
    """Return the text with single spaces between its words. A missing text becomes an empty one."""
    return "" if pd.isna(text) else " ".join(text.split())


def usable(rows: pd.DataFrame, *text_columns: str) -> pd.DataFrame:
    """Return the rows that have both text and tags."""
    has_text = rows[list(text_columns)].fillna("").ne("").any(axis=1)
    return rows[has_text & rows["tags"].map(bool)]


def split_by_hash(rows: pd.DataFrame, n_held_out: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hold out the rows whose ids have the lowest SHA-1 hashes. Both parts keep the rows' order."""
    hashes = [hashlib.sha1(str(key).encode()).hexdigest() for key in rows["id"]]
    lowest = set(sorted(hashes)[:n_held_out])
    held_out = pd.Series([value in lowest for value in hashes], index=rows.index, dtype=bool)
    return rows[~held_out], rows[held_out]


def draw_test_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the same random rows on every run."""
    if len(rows) < TEST_ROWS:
        raise SourceError(f"the test split has {len(rows)} rows, and {TEST_ROWS} are needed")
    return rows.sample(TEST_ROWS, random_state=0)


def split_texts(rows: pd.DataFrame) -> Files:
    """Return the files of a set that has no given split. Of rows equal in title, body and tags, the first stays."""
    rows = usable(rows, "title", "body")
    columns = ["title", "body", "tags"]
    copies = rows.assign(tags=rows["tags"].map(tuple)).duplicated(columns)
    train, held_out = split_by_hash(rows[~copies], HELD_OUT_ROWS)
    return parquet_files(train[columns], draw_test_rows(held_out)[columns])


def parquet_files(train: pd.DataFrame, test: pd.DataFrame) -> Files:
    """Return `train.parquet` and `test.parquet`."""
    files = {}
    for name, rows in {"train.parquet": train, "test.parquet": test}.items():
        if rows.empty:
            raise SourceError(f"no rows are left for {name}")
        types = {column: pa.large_string() for column in rows.select_dtypes(exclude="number")}
        types["tags"] = pa.list_(pa.string())
        inferred = pa.Schema.from_pandas(rows, preserve_index=False)
        schema = pa.schema((field.name, types.get(field.name, field.type)) for field in inferred)
        stream = pa.BufferOutputStream()
        table = pa.Table.from_pandas(rows, schema, preserve_index=False)
        pq.write_table(table, stream, compression="zstd", row_group_size=20_000)
        files[name] = stream.getvalue().to_pybytes()
    return files


def labels_file(labels: list[tuple[str, ...]], *columns: str) -> Files:
    """Return `labels.tsv`, with a row for each tag."""
    table = pd.DataFrame(labels, columns=["tag", *columns])
    return {"labels.tsv": table.to_csv(sep="\t", index=False, lineterminator="\n").encode()}


def write(files: Files, folder: Path) -> None:
    """Put the files into the folder once all are written. Its other files stay."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        for name, content in files.items():
            Path(staging, name).write_bytes(content)
        folder.mkdir(exist_ok=True)
        for name in files:
            Path(staging, name).replace(folder / name)
