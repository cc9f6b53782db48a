"""Damaged files are read or refused with a ValueError. FASTBAYES_FUZZ_ROUNDS makes the run longer."""

import json
import os
import random
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import fastbayes as fb
from fastbayes._persistence.archive import Archive, write_archive
from tests.promises.models import FOLDER, keys_of, outputs_of, recipe_of
from tests.support import output_of, start_python

ROUNDS = int(os.environ.get("FASTBAYES_FUZZ_ROUNDS", "1"))
PIECES = [
    *"0129 \t\r\n,;|:#%.-+e?\\\"'{}[]\0é",
    "1e999",
    "9" * 30,
    "null",
    "NA",
    "__label__",
    "@data\n",
    '""',
    "\ufeff",
]
TAGGED = {"text": "body", "labels": "tags", "keep": "id"}
ARFF = "@relation 'r: -C 1'\n@attribute c {0,1}\n@attribute a real\n@attribute b {x,'y z'}\n"
DATA = {
    "a.svm": ("0,2 0:1 3:2.5e1 # note\n1 qid:3 2:1\n\n", {"n_features": 9, "labels": 9}),
    "b.svm": ("-1 0:1 3:2\n+1 2:1\n", {}),
    "a.txt": ("2 5 5\n0,1 0:1\n 4:2\n", {}),
    "a.arff": (ARFF + "@attribute d string\n@data\n1,2.5,'y z',\"a b\"\n0,?,x,c\n", {}),
    "b.arff": (ARFF + "@data\n{0 1, 2 'y z'}\n{}\n{1 2}\n", {}),
    "a.csv": ('Title\nid,body,tags\n1,"a, ""b""\nc",x|y\n2,d,"[\'x\', \'z\']"\n3,,\n', TAGGED),
    "b.csv": ("n;m;k;a;b\n1,5;1.200;red;0;1\n2;NA;blue;1;1\n", {"labels": -2}),
    "c.csv": ("1,a,7\n2.5,b,8\n", {"columns": ["x", "y", "z"], "labels": "z"}),
    "a.tsv": ('id\tbody\ttags\n1\t"a\tx|y\n2\tb"\tx\n', TAGGED),
    "a.jsonl": ('{"id": 1, "body": "a\\u00e9", "tags": ["x"]}\n{"id": 2, "body": null, "tags": []}\n', TAGGED),
    "b.jsonl": ('{"x": 1, "y": "a", "z": [1]}\n{"x": 2.5, "y": "b", "z": [2, 3]}\n', {"labels": "z"}),
    "c.jsonl": ('{"v": [0.5, 1], "y": "a"}\n{"v": [2, -3e1], "y": "b"}\n', {"labels": "y"}),
    "b.txt": ("__label__a __label__b some text\n__label__a more\n", {}),
    "a.parquet": (pd.DataFrame({"id": [1, 2], "body": ["a", None], "tags": [["x"], []]}).to_parquet(), TAGGED),
}
ODD_VALUES = [
    None,
    -1,
    0,
    1,
    2**31,
    2**62,
    10**30,
    0.5,
    float("nan"),
    True,
    "",
    "x",
    [],
    [0],
    {"tuple": []},
    {"array": "0.npy"},
]


def damaged(content, rng):
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        new = rng.choice([rng.choice(PIECES).encode()] * 4 + [b"", rng.randbytes(1), content[other : other + 9]])
        content = content[:at] + new + content[at + rng.choice([0, 0, 1, len(new), 5, 999]) :]
    return content


@pytest.mark.parametrize("name", DATA)
def test_data_files(name, write):
    (content, options), rng, n_read = DATA[name], random.Random(name), 0
    content = content.encode() if isinstance(content, str) else content
    fb.read(write(content, name), **options)
    for _ in range(200 * ROUNDS):
        path = write(damaged(content, rng), name)
        with suppress(ValueError), warnings.catch_warnings(action="ignore", category=UserWarning):
            data = fb.read(path, **options)
            n_read += 1
            for part in data.X, data.Y:
                assert part is None or len(data.lines) == (part.shape[0] if sp.issparse(part) else len(part))
                assert not sp.issparse(part) or part.check_format(full_check=True) is None
    assert 0 < n_read < 200 * ROUNDS


@pytest.mark.subprocess
def test_parquet_whose_metadata_would_abort_arrow_is_refused(write):
    # Of a column's counts of each definition level, one is made up: Arrow expects two, and finds three.
    content = pd.DataFrame({"body": ["a"] * 21 + [None] * 5, "tags": "x"}).to_parquet()
    counts, more = b"\x26\x0a\x2a", b"\x36\x0a\x2a\x00"
    if content.count(counts) != 1:
        pytest.skip("this version of Arrow does not write those counts")
    footer_size = (int.from_bytes(content[-8:-4], "little") + 1).to_bytes(4, "little")
    path = write(content.replace(counts, more)[:-8] + footer_size + b"PAR1", "a.parquet")
    script = "import sys, fastbayes as fb\ntry: fb.read(sys.argv[1], text='body', labels='tags')\n"
    script += "except ValueError as error: print(error)"
    assert "damaged" in output_of(start_python("-c", script, path))


def places_in(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places_in(value)


def arrays_in(archive):
    return {member: archive.array(member) for member in list(archive._members)[1:]}


def wrong_array(array, rng):
    changed = array.copy()
    if array.size and array.dtype.kind in "iuf":
        odd = [np.nan, np.inf, -np.inf, -1, 0, 1e30] if array.dtype.kind == "f" else [-1, 0, 1, 7, 60_000, 2**31 - 1]
        place = rng.choice([slice(None), rng.randrange(array.size)])
        changed.flat[place] = np.array(rng.choice(odd)).astype(array.dtype)
    return rng.choice([changed] * 4 + [array[:-1], array[::-1], array[None], np.zeros(array.shape, np.int8)])


@pytest.mark.parametrize(
    "source", sorted(FOLDER.glob("format-*/*.fbm")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_model_files_with_a_right_checksum(source, tmp_path):
    (_, X, y), rng, n_refused = recipe_of(source), random.Random(source.stem), 0
    archive = Archive(source, mapped=False)
    for _ in range(25 * ROUNDS):
        header, arrays = json.loads(json.dumps(archive.header)), arrays_in(archive)
        if rng.random() < 0.5:
            member = rng.choice(list(arrays))
            arrays[member] = wrong_array(arrays[member], rng)
        else:
            (node, key), (other, other_key) = rng.sample(list(places_in(header)), 2)
            node[key] = json.loads(json.dumps(rng.choice([rng.choice(ODD_VALUES), other[other_key]])))
        with (tmp_path / "model").open("wb") as file:
            write_archive(file, header, arrays)
        try:
            model = fb.load(tmp_path / "model")
        except ValueError:
            n_refused += 1
            continue
        with warnings.catch_warnings(action="ignore"):
            use(model, X, y, keys_of(source.stem, np.s_[:9]))
    assert n_refused


def use(model, X, y, keys):
    with suppress(ValueError):
        if isinstance(model, fb.TextClassifier):
            model.predict_top_k(X[:8], 2)
            model.explain(X[:8], model.classes_[0])
    with suppress(ValueError):
        outputs_of(model, X)
        outputs_of(model.partial_fit(X[:9], y[:9], **keys), X)
        if "ids" in keys:
            outputs_of(model.update(X[:9], y[9:18], **keys).forget(ids=keys["ids"][:2]), X)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("circular", '"objects": ["tag 0"', '"objects": ["other"'),  # the counts would outgrow the labels
        ("mixed", '"objects": ["blue"', '"objects": [["blue"]'),
        ("mixed", '{"tuple": ["categorical", "multinomial"', '{"tuple": ["multinomial", "categorical"'),
        ("local", '"var_smoothing": 1e-09', '"var_smoothing": "x"'),
        ("default", '"rows": 48.0', '"rows": Infinity'),
        ("many-labels", '"thresholds": {"array": "13.npy"}', '"thresholds": null'),
    ],
)
def test_what_fuzzing_found(name, old, new, tmp_path):
    archive = Archive(FOLDER / "format-1" / f"{name}.fbm", mapped=False)
    header = json.loads(json.dumps(archive.header).replace(old, new, 1))
    with (tmp_path / "model").open("wb") as file:
        write_archive(file, header, arrays_in(archive))
    with pytest.raises(ValueError, match="altered"):
        fb.load(tmp_path / "model")
