"""Descriptions of vulnerabilities from Chronos: a zipped CSV with a column of 0 and 1 for each affected library."""

import io
import zipfile

import pandas as pd

from sources.repository import Repository, Snapshot
from sources.tables import Files, labels_file, one_line, parquet_files, usable

REPOSITORY = Repository("https://github.com/soarsmu/Chronos", "3f9330d5af478890a1ebf379d1dac7583817ff1e", partial=True)
FIRST_TEST_YEAR = 2018


def parse_table(content: bytes) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows, and all tags in the order of their columns."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open("dataset_merged_cleaned.csv") as file:
        table = pd.read_csv(file)
    marks = table.drop(columns=["cve_id", "cleaned", "matchers", "merged"])
    marks = marks.loc[:, ~marks.columns.str.startswith("Unnamed: ")]
    for tag in marks:
        if not marks[tag].isin([0, 1]).all():
            raise ValueError(f"column {tag!r} holds values other than 0 and 1")
    rows = {
        "id": table["cve_id"],
        "year": [int(key.split("-")[1]) for key in table["cve_id"]],
        "text": table["merged"].map(one_line),
        "tags": [list(marks.columns[row]) for row in marks.to_numpy(bool)],
    }
    return pd.DataFrame(rows), list(marks.columns)


def build(snapshot: Snapshot) -> Files:
    """Return the rows, split by the year of their ids."""
    rows, tags = snapshot.read("dataset/description_data/dataset_merged_cleaned.zip", parse_table)
    rows = usable(rows, "text")
    is_test = rows["year"] >= FIRST_TEST_YEAR
    # A tag can be several libraries, with semicolons between them.
    labels = [(tag, tag.replace(";", " ")) for tag in tags]
    return parquet_files(rows[~is_test], rows[is_test]) | labels_file(labels, "name")
