"""The large sets are built from stand-ins for their repositories, which have the real formats and invented content."""

import dataclasses
import importlib
import io
import json
import os
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rdata

TITLES = b"title\ttags\r\nHow do I fold a  list?\t['lisp']\r\n"
TIBSID = "library-records-dataset/data"
CVE = "dataset/description_data/dataset_merged_cleaned.zip"
MAKUPALAT = "fulltext/makupalat/makupalat-train.tsv"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def commit(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message", "Add files")
    return git(folder, "rev-parse", "--short", "HEAD")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Builder:
    """The command, with every source's address replaced by a local one."""

    def __init__(self, command, root):
        self.command = command
        self.remotes = root / "remotes"
        self.output = root / "output"
        for name, (repository, _) in command.SETS.items():
            self.pin(name, url=(self.remotes / repository.url.rpartition("/")[2]).as_uri())

    def pin(self, name, **changes):
        repository, build = self.command.SETS[name]
        self.command.SETS[name] = (dataclasses.replace(repository, **changes), build)

    def publish(self, name, files):
        folder = self.remotes / self.command.SETS[name][0].url.rpartition("/")[2]
        self.pin(name, commit=commit(folder, files))
        git(folder, "config", "uploadpack.allowFilter", "true")
        return folder

    def run(self, *arguments):
        return self.command.main([*map(str, arguments), "--output", str(self.output)])

    def build(self, name, files):
        self.publish(name, files)
        assert self.run(name) == 0
        return [pq.read_table(self.output / name / f"{part}.parquet") for part in ("train", "test")]

    def labels(self, name):
        return (self.output / name / "labels.tsv").read_text("utf-8").splitlines()


@pytest.fixture
def builder(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    command = importlib.import_module("build_sets")
    monkeypatch.setattr(command, "SETS", dict(command.SETS))
    monkeypatch.setattr("sources.tables.HELD_OUT_ROWS", 3)
    monkeypatch.setattr("sources.tables.TEST_ROWS", 2)
    return Builder(command, tmp_path)


def library_record(title, abstract, subjects):
    nodes = [{"@id": tag, "sameAs": name} for tag, name in subjects.items()]
    links = [{"@id": tag} for tag in subjects]
    record = {"title": title, "abstract": abstract, "dcterms:subject": links[0] if len(links) == 1 else links}
    return {"@graph": [{"@id": "gnd:0", "sameAs": "An author"}, *nodes, record]}


def artwork(number, subjects=(7,), **fields):
    leaves = [{"id": subject, "name": f"thing {subject}"} for subject in subjects]
    top = {"id": 2, "name": "outdoors", "children": [{"id": 3, "name": "garden", "children": leaves}]}
    record = {"acno": f"Z{number}", "title": f"Study {number}", "all_artists": "Ada Brush", "groupTitle": None}
    record |= {"medium": "Chalk", "dateText": "undated", "dateRange": None, "width": "", "height": ""}
    if subjects:
        record["subjects"] = {"id": 1, "name": "subject", "children": [top]}
    return {f"artworks/z/000/z{number}-{number}.json": record | fields}


def artworks():
    fields = {"title": "Two\r\nSheds", "groupTitle": "Sheds", "dateText": "c.1901", "dateRange": {"startYear": 1901}}
    fields |= {"classification": "drawing", "creditLine": "A gift", "acquisitionYear": 1950}
    fields |= {"width": "20.5", "height": "30"}
    files = artwork(1, (9, 10), **fields) | artwork(2, groupTitle="", height="varies")
    for number in (3, 4, 5):
        files |= artwork(number)
    return files | artwork(6, title="Study 2") | artwork(7, (9,), title="Study 2") | artwork(8, ())


def r_table(name, **columns):
    file = io.BytesIO()
    table = pd.DataFrame(columns).astype(dict.fromkeys(columns, "string[python]") | {"gutenberg_id": "int32"})
    r_data = rdata.conversion.convert_python_to_r_data({name: table}, file_type="rda")
    rdata.unparser.unparse_fileobj(file, r_data, file_type="rda")
    return {f"data/{name}.rda": file.getvalue()}


def zipped(text, name="dataset_merged_cleaned.csv"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("__MACOSX/other", "")
        archive.writestr(name, text)
    return file.getvalue()


def test_tibsid_keeps_its_given_split(builder):
    files = {
        "train/Thesis/en/a": library_record("Kites", ["First\n part.", "Second."], {"gnd:2": "Wind", "gnd:1": "Seil"}),
        "train/Book/de/b": library_record(["Öfen", "Ovens"], "Warm.", {"gnd:3": "Wärme"}),
        "train/Book/de/c": library_record("No subject", "Dropped.", {}),
        "dev/Book/en/d": library_record("Dev", "Unused.", {"gnd:4": ["Lehm", "Ton"]}),
    }
    files |= {f"test/gold/Report/en/{key}": library_record(key, "Text.", {"gnd:5": "Sand"}) for key in "efgh"}
    train, test = builder.build("tibsid", {f"{TIBSID}/{path}.jsonld": record for path, record in files.items()})
    assert train.to_pylist() == [
        {"title": "Öfen Ovens", "body": "Warm.", "tags": ["gnd:3"], "lang": "de", "kind": "Book"},
        {"title": "Kites", "body": "First part. Second.", "tags": ["gnd:1", "gnd:2"], "lang": "en", "kind": "Thesis"},
    ]
    assert test.select(["title", "kind"]).to_pydict() == {"title": ["g", "h"], "kind": ["Report", "Report"]}
    names = ["tag\tname", "gnd:1\tSeil", "gnd:2\tWind", "gnd:3\tWärme", "gnd:4\tLehm", "gnd:5\tSand"]
    assert builder.labels("tibsid") == names


def test_tate_loses_copies_and_untagged_artworks(builder, monkeypatch):
    monkeypatch.setattr("sources.tables.TEST_ROWS", 3)
    train, test = builder.build("tate", artworks())
    rows = sorted(tuple(row.values()) for row in train.to_pylist() + test.to_pylist())
    plain = "Ada Brush; Chalk; undated"
    assert rows == [
        ("Study 2", plain, ["s7"]),
        ("Study 2", plain, ["s9"]),
        *((f"Study {number}", plain, ["s7"]) for number in (3, 4, 5)),
        ("Two Sheds", "Ada Brush; Sheds; Chalk; c.1901", ["s10", "s9"]),
    ]
    labels = [f"s{number}\tthing {number}\tgarden\toutdoors" for number in (10, 7, 9)]
    assert builder.labels("tate") == ["tag\tname\tparent\ttop", *labels]


def test_tate_records_keep_copies_and_missing_cells(builder):
    train, test = builder.build("tate-records", artworks())
    assert test["id"].to_pylist() == ["Z1", "Z7"]  # The two lowest SHA-1 hashes.
    rows = {row.pop("id"): list(row.values()) for row in train.to_pylist() + test.to_pylist()}
    assert len(rows) == 7
    texts = ["Two\r\nSheds", "Ada Brush", "Sheds", "Chalk", "drawing", "A gift"]
    assert rows["Z1"] == [*texts, 1901, 1950, 20.5, 30, ["s10", "s9"]]
    assert rows["Z2"] == rows["Z6"] == ["Study 2", "Ada Brush", None, "Chalk", *[None] * 6, ["s7"]]
    names = "id title artist series medium kind credit year acquired width height tags"
    types = [pa.large_string()] * 7 + [pa.int64()] * 2 + [pa.float64()] * 2 + [pa.list_(pa.string())]
    assert train.schema == test.schema == pa.schema(zip(names.split(), types, strict=True))


def test_gutenberg_joins_authors_and_keeps_only_subject_headings(builder):
    metadata = r_table(
        "gutenberg_metadata",
        gutenberg_id=[1, 2, 2, 2, 3, 4, 5, 6, 7, 8],
        title=["A", "Moss\r\nand Ferns", "Moss\r\nand Ferns", "Moss\r\nand Ferns", "C", "D", "E", "F", "G", "F"],
        author=["Oak, A.", "Yew, B.", "Elm, C.", "Elm, C.", "Oak, A.", "Oak, A.", "Oak, A.", None, "Oak, A.", None],
    )
    subjects = r_table(
        "gutenberg_subjects",
        gutenberg_id=[1, 2, 2, 2, 3, 4, 5, 6, 7, 8],
        subject_type=["lcsh", "lcsh", "lcsh", "lcc", "lcsh", "lcsh", "lcsh", "lcsh", "lcc", "lcsh"],
        subject=["Bark", "Moss", "Ferns", "QQ", "Bark", "Bark", "Bark", "Bark", "QQ", "Bark"],
    )
    train, test = builder.build("gutenberg", metadata | subjects)
    # Of the ids 1 to 6, the lowest SHA-1 hashes are those of 1, 3 and 4.
    assert train.to_pylist() == [
        {"title": "Moss and Ferns", "body": "Yew, B.; Elm, C.", "tags": ["Ferns", "Moss"]},
        {"title": "E", "body": "Oak, A.", "tags": ["Bark"]},
        {"title": "F", "body": "", "tags": ["Bark"]},
    ]
    assert test["title"].to_pylist() == ["D", "C"]


def test_cve_is_split_by_year(builder):
    lines = [
        ",cve_id,cleaned,matchers,merged,zip;unzip,ark,unused",
        "0,CVE-2017-1,leak,zip,leak  zip,1,1,0",
        "1,CVE-2017-2,,,,1,0,0",
        "2,CVE-2018-1,crash,ark,crash ark,0,1,0",
    ]
    train, test = builder.build("cve", {CVE: zipped("\n".join(lines))})
    assert train.to_pylist() == [{"id": "CVE-2017-1", "year": 2017, "text": "leak zip", "tags": ["zip;unzip", "ark"]}]
    assert test.to_pylist() == [{"id": "CVE-2018-1", "year": 2018, "text": "crash ark", "tags": ["ark"]}]
    assert builder.labels("cve") == ["tag\tname", "zip;unzip\tzip unzip", "ark\tark", "unused\tunused"]


def test_every_third_row_of_makupalat_is_a_test_row(builder):
    lines = '"Yksi  ää\t<b> <a>\nKaksi\t<a>\nKolme\t<c>\nNeljä\t<a>\nViisi\t\n'
    train, test = builder.build("makupalat", {MAKUPALAT: lines.encode()})
    assert train.to_pydict() == {"text": ['"Yksi ää', "Kaksi", "Neljä"], "tags": [["<a>", "<b>"], ["<a>"], ["<a>"]]}
    assert test.to_pylist() == [{"text": "Kolme", "tags": ["<c>"]}]


def test_a_source_is_fetched_once_and_read_at_its_commit(builder):
    remote = builder.publish("stackoverflow", {"data/validation.tsv": TITLES})
    commit(remote, {"data/validation.tsv": TITLES + b"Later\t['c']\n"})
    titles = builder.output / "stackoverflow" / "titles.tsv"
    assert builder.run("stackoverflow") == 0
    assert titles.read_bytes() == TITLES
    assert (builder.output / "clones" / remote.name).is_dir()

    remote.rename(remote.with_name("gone"))
    titles.write_text("stale")
    titles.with_name("notes.txt").write_text("mine")
    assert builder.run("stackoverflow") == 0
    assert contents(titles.parent) == {titles: TITLES, titles.with_name("notes.txt"): b"mine"}


def test_a_users_clone_is_read_at_the_commit_and_left_as_it_is(builder):
    clone = builder.publish("stackoverflow", {"data/validation.tsv": TITLES})
    commit(clone, {"data/validation.tsv": TITLES + b"Later\t['c']\n"})
    (clone / "data/validation.tsv").write_text("not committed")
    before = contents(clone)
    assert builder.run("stackoverflow", "--clones", clone.parent) == 0
    assert contents(builder.output) == {builder.output / "stackoverflow" / "titles.tsv": TITLES}
    assert contents(clone) == before


def test_a_clone_without_the_commit_is_refused(builder, capsys):
    clone = builder.publish("stackoverflow", {"data/validation.tsv": TITLES})
    builder.pin("stackoverflow", commit="0123abc")
    assert builder.run("stackoverflow", "--clones", clone.parent) == 1
    assert capsys.readouterr().err.startswith(f"stackoverflow failed: {clone} lacks commit 0123abc")


def test_the_other_sets_go_on_when_a_fetch_fails(builder, capsys):
    remote = builder.publish("stackoverflow", {"data/validation.tsv": TITLES})
    assert builder.run() == 1
    failed = [line.partition(" failed: cannot fetch file:")[0] for line in capsys.readouterr().err.splitlines()]
    assert failed == ["tibsid", "tate", "gutenberg", "tate-records", "cve", "makupalat"]
    assert {path.name for path in builder.output.iterdir()} == {"clones", "stackoverflow"}
    assert [path.name for path in (builder.output / "clones").iterdir()] == [remote.name]


@pytest.mark.parametrize(
    ("name", "files", "reason"),
    [
        ("tibsid", {"README": b""}, f"no .jsonld file in {TIBSID}/train"),
        ("tibsid", {f"{TIBSID}/train/Book/de/a.jsonld": {}}, "a.jsonld is not as expected: KeyError: '@graph'"),
        ("tate", artwork(1), "the test split has 1 rows, and 2 are needed"),
        ("tate-records", artwork(1), "no rows are left for train.parquet"),
        ("gutenberg", r_table("gutenberg_metadata", gutenberg_id=[1], title=["A"]), "author"),
        ("cve", {CVE: zipped("", "other.csv")}, "dataset_merged_cleaned.csv"),
        ("cve", {CVE: zipped("cve_id,cleaned,matchers,merged,note\nCVE-2017-1,a,b,a b,c")}, "column 'note' holds"),
        ("makupalat", {"README": b""}, f"cannot read {MAKUPALAT}"),
        ("stackoverflow", {"data/validation.tsv": b"title\nWhy?\n"}, "its columns are not title and tags"),
    ],
)
def test_an_unexpected_source_fails_in_one_line(builder, capsys, name, files, reason):
    builder.publish(name, files)
    assert builder.run(name) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"{name} failed: ")
    assert reason in line
    assert not (builder.output / name).exists()


def test_a_failed_write_leaves_no_folder(builder):
    with pytest.raises(FileNotFoundError):
        builder.command.write({"first": b"1", "absent/second": b"2"}, builder.output / "set")
    assert not list(builder.output.iterdir())


def test_an_unknown_set_is_refused_before_any_is_built(builder, capsys):
    with pytest.raises(SystemExit):
        builder.run("tate", "tait")
    assert "unknown set 'tait'" in capsys.readouterr().err
    assert not builder.output.exists()
