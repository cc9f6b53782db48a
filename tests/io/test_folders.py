"""Folders, and tables that are split into files."""

import itertools
import json
import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastbayes as fb
from fastbayes.cli import main
from tests.support import as_tags, as_texts

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NAMES = {"text": "body", "labels": "tags"}


def test_links_to_folders_are_followed_once(tmp_path):
    for name in "data/own", "elsewhere":
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "a.csv").write_text(f"body,tags\n{name},a\n")
    for link, target in ("linked", "elsewhere"), ("latest", "data/own"), ("own/loop", "data"):
        (tmp_path / "data" / link).symlink_to(tmp_path / target)
    assert fb.read(tmp_path / "data", **NAMES).X == ["elsewhere", "data/own"]


def test_an_unreadable_folder_is_an_error(tmp_path, write, monkeypatch):
    write("body,tags\nx,a\n", "a.csv")
    (tmp_path / "locked").mkdir()

    def scandir(path, scan=os.scandir):  # permissions would not stop a superuser
        if os.fspath(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", os.fspath(path))
        return scan(path)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(PermissionError, match="locked"):
        fb.read(tmp_path, **NAMES)


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("given", ["", "table", "table/day=1"])
def test_a_table_with_a_log_is_refused(tmp_path, log, given):
    for name in log, "day=1/a.csv":
        (path := tmp_path / "table" / name).parent.mkdir(parents=True)
        path.write_text("body,tags\nx,a\n")
    with pytest.raises(ValueError, match=f"keeps deleted rows too .*{log.partition('/')[0]}"):
        fb.read(tmp_path / given, **NAMES)
    assert fb.read(path, **NAMES).X == ["x"]


def test_an_index_without_a_name_is_no_feature(tmp_path):
    table = pd.DataFrame({"x": [1.0, 2, 3], "y": list("aba")}, index=[5, 7, 9])
    dd.from_pandas(table, 2).to_parquet(tmp_path / "dask")
    table.to_parquet(tmp_path / "pandas.parquet")
    table.to_feather(tmp_path / "pandas.feather")
    dd.from_pandas(table, 2).to_csv(tmp_path / "texts" / "*.csv")
    arrow = pa.Table.from_pandas(table)
    renamed = {b"pandas": arrow.schema.metadata[b"pandas"].replace(b"__index_level_0__", b"row")}
    pq.write_table(arrow.rename_columns(["x", "y", "row"]).replace_schema_metadata(renamed), tmp_path / "other")
    assert [fb.read(path, labels="y").feature_names for path in tmp_path.iterdir()] == [["x"]] * 5
    table.rename_axis("age").to_parquet(tmp_path / "named")
    assert fb.read(tmp_path / "named", labels="y").feature_names == ["x", "age"]


@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_hive_partitions_are_columns(tmp_path, writer):
    table = pd.DataFrame({"x": [1.0, 2, 3], "_day": [5, 10, 5], "town": ["a/b=c é", None, "007"], "y": list("aba")})
    if writer == "pandas":
        table.to_parquet(tmp_path, partition_cols=["y", "_day", "town"])
    else:
        pl.from_pandas(table).write_parquet(tmp_path, partition_by=["y", "_day", "town"])
    data = fb.read(tmp_path, labels="y")
    found = data.X.assign(y=data.Y).sort_values("x", ignore_index=True)
    assert found.fillna("-").to_dict("list") == table.fillna("-").to_dict("list")
    assert sorted(fb.read(tmp_path, labels="y", keep=["_day", "town"]).kept["_day"]) == [5, 5, 10]


def test_partitions_beside_text_files(tmp_path):
    for kind, number in ("a", "1,5"), ("b", "2,5"):
        (tmp_path / f"kind={kind}").mkdir()
        (tmp_path / f"kind={kind}" / "0.csv").write_text(f"x;z\n{number};7\n")
    data = fb.read(tmp_path, labels="kind")
    assert (data.X.tolist(), data.Y.tolist()) == ([[1.5, 7], [2.5, 7]], ["a", "b"])
    assert fb.read(tmp_path, labels=-1).label_names == ["z"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_part_that_spark_wrote_may_lack_a_key(write, step):
    paths = [write('{"body": "x"}\n', "0.json"), write('{"body": "y", "tags": ["a"]}\n', "1.json")]
    assert fb.read(paths[::step], **NAMES).Y[::step] == [[], ["a"]]
    assert [batch.Y for batch in fb.read_batches(paths[::step], 5, **NAMES)][::step] == [[[]], [["a"]]]
    with pytest.raises(ValueError, match="no column 'tag' "):
        fb.read(paths[::step], text="body", labels="tag")
    write('{"body": "x", "labels": ["b"]}\n', "0.json")
    with pytest.raises(ValueError, match=r"0\.json has 'labels' but not 'tags'"):
        fb.read(paths[::step], **NAMES)
    paths = [write('{"x": 1, "y": "a"}\n', "0.json"), write('{"x": 2, "z": 3, "y": "b"}\n', "1.json")]
    np.testing.assert_array_equal(fb.read(paths[::step], labels="y").X[::step], [[1, np.nan], [2, 3]])


def test_a_count_of_labels_means_the_same_columns_in_every_file(write):
    paths = [write("body,id,tags\nx,1,a\n", "0.csv"), write("body,tags,id\ny,b,2\n", "1.csv")]
    with pytest.raises(ValueError, match="means 'id' here, and 'tags' in another file"):
        fb.read(paths, text="body", labels=-1)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ([[1, 2], ["3", "a"]], ["1", "2", "3", "a"]),
        ([[1, 2], ["3", "4"]], ["1", "2", "3", "4"]),
        ([["a", "b"], [["c"], ["d"]]], [["a"], ["b"], ["c"], ["d"]]),
        ([[[1, 2], [3]], [["4"], []]], [["1", "2"], ["3"], ["4"], []]),
        ([["a", "b"], ["c", None]], [["a"], ["b"], ["c"], []]),
    ],
)
def test_the_kind_of_the_labels_does_not_follow_the_order_of_files(tmp_path, tags, expected):
    for i, some in enumerate(tags):
        pd.DataFrame({"body": "x", "tags": some}).to_parquet(tmp_path / f"{i}.parquet")
    paths = sorted(tmp_path.iterdir())
    assert list(fb.read(paths, **NAMES).Y) == expected
    assert list(fb.read(paths[::-1], **NAMES).Y) == expected[2:] + expected[:2]


SPELLINGS = [
    "|".join,
    " | ".join,
    str,
    json.dumps,
    lambda tags: str(tuple(tags)),
    lambda tags: str(set(tags)),
    lambda tags: str(np.array(tags)),
    lambda tags: str(list(np.array(tags))),
    lambda tags: f"[{', '.join(tags)}]",
    lambda tags: f"{{{','.join(tags)}}}" if tags else "NULL",
    lambda tags: f"c({json.dumps(tags)[1:-1]})" if tags else "character(0)",
]
TYPED_SPELLINGS = [list, lambda tags: dict.fromkeys(tags, 1) | {"never": 0}]


def as_spark_json(table, path):
    rows = (
        {key: value for key, value in row.items() if value == value and value != []} for row in table.to_dict("records")
    )
    path.write_text("\n".join(map(json.dumps, rows)))


WRITERS = {
    "csv": lambda table, path: table.to_csv(path),
    "de.csv": lambda table, path: table.rename(columns=str.upper).to_csv(path, sep=";", decimal=",", index=False),
    "tsv": lambda table, path: table.to_csv(path, sep="\t", index=False, lineterminator="\r\n"),
    "csv.xz": lambda table, path: table.to_csv(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "feather": lambda table, path: table.to_feather(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "json": as_spark_json,
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("of_texts", [True, False])
def test_one_table_gives_one_model_however_it_is_spelled_split_and_ordered(tmp_path, corpus, seed, of_texts):
    rng, forms = np.random.default_rng(seed), []
    for extension in WRITERS:
        forms += itertools.product([extension], SPELLINGS + TYPED_SPELLINGS * ("sv" not in extension))
    n_rows = corpus[0].shape[0]
    tags = [[] if rng.random() < 0.2 else list(map(str, some)) for some in as_tags(corpus[1])]
    if of_texts:
        X, model = pd.DataFrame({"body": as_texts(corpus[0])}), fb.TextClassifier(n_features=512)
        flags = ["--text", "body", "--set", "n_features=512"]
    else:
        size = np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(0, 999, n_rows) / 4)
        X = pd.DataFrame({"size": size, "colour": rng.choice(["red", "dark blue", "7"], n_rows)})
        model, flags = fb.BinaryRelevance(fb.MixedNB()), ["--model", "MixedNB"]
    paths = []
    for number, rows in enumerate(np.array_split(rng.permutation(n_rows), len(forms))):
        extension, spell = forms[number]
        part = X.iloc[rows].assign(tags=[spell(tags[row]) for row in rows])
        paths.append(tmp_path / f"{number}.{extension}")
        WRITERS[extension](part[rng.permutation(part.columns)], paths[-1])
    paths = list(map(str, rng.permutation(paths) if seed % 2 else paths))
    assert main(["fit", *paths, "--labels", "tags", *flags, "-q", "-o", str(tmp_path / "model")]) == 0
    loaded, expected = fb.load(tmp_path / "model"), model.fit(X, tags)
    assert loaded.classes_.tolist() == expected.classes_.tolist()
    names = [name.lower() for name in getattr(loaded, "feature_names_in_", ["body"])]
    asked = X[names].set_axis(getattr(loaded, "feature_names_in_", names), axis=1)
    np.testing.assert_allclose(loaded.predict_proba(asked), expected.predict_proba(X), atol=1e-4)
