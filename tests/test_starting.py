"""A job imports and compiles only what it needs, and nothing after `precompile`."""

import os

import numba
import pytest

import fastbayes as fb
from tests.support import output_of, start_python

IMPORTED = """
import contextlib, io, sys
from fastbayes.cli import main
with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
    main(sys.argv[1:])
print(*sys.modules)
"""

# A kernel that is loaded from the cache counts too, so these tests need no empty one.
WATCHING = """
import os, sys, warnings
import fastbayes as fb
from fastbayes._kernels.support.cache import KernelCache
from fastbayes.cli import main
warnings.simplefilter("ignore")
wanted, load = [], KernelCache.load_overload
KernelCache.load_overload = lambda self, types, context: wanted.append((self.name, types)) or load(self, types, context)
"""

WHOLE_JOB = """
import numpy as np, pandas as pd
from sklearn.datasets import dump_svmlight_file
from tests.support import as_tags, as_texts
fb.precompile()
assert wanted
wanted.clear()
os.chdir(sys.argv[1])
X, Y = fb.datasets.make_corpus(12_000, 500, 5000, words=30)
pd.DataFrame({"body": as_texts(X), "tags": as_tags(Y)}).to_parquet("rows.parquet")
dump_svmlight_file(X[:300], Y[:300, :30], "rows.svm", multilabel=True)
for line in [
    "fit rows.parquet --text body --labels tags --trainable --set min_precision=0.5 --holdout 0.1 -o tagger",
    "update tagger rows.parquet --decay 0.9 -o tagger",
    "update tagger rows.parquet --forget -o tagger",
    "predict tagger rows.parquet --review-above 0.001 -o out.csv",
    "predict tagger rows.parquet --top-k 5 --explain 2 -o out.csv",
    "evaluate tagger rows.parquet --curve --errors 2",
    "fit rows.svm -o model",
    "predict model rows.svm -o out.csv",
]:
    assert main(line.split()) == 0
assert not wanted, wanted
"""

EVERY_MODEL = """
from tests.promises.models import FOLDER, MODELS, outputs_of
for path in sorted(FOLDER.glob("format-1/*.fbm")):
    model = fb.load(path)
    fb.precompile(model)
    wanted.clear()
    outputs_of(model, MODELS[path.stem][1])
    assert not wanted, (path.stem, wanted)
"""

FROM_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import fastbayes as fb
with ThreadPoolExecutor(len(fb.__all__)) as pool:
    print(len(list(pool.map(lambda name: getattr(fb, name), fb.__all__))))
"""

FORKED_WHILE_IMPORTING = """
import os, signal, threading
import fastbayes as fb
inside, forked = threading.Event(), threading.Event()
fb._import_public = lambda name: inside.set() or forked.wait()
threading.Thread(target=lambda: fb.plot).start()
inside.wait()
child = os.fork()
forked.set()
if child == 0:
    signal.alarm(10)
    fb.metrics
    os._exit(0)
print(os.waitpid(child, 0)[1])
"""


@pytest.mark.subprocess
def test_threads_can_be_the_first_to_use_the_public_names():
    for _ in range(3):  # it is a race, which one run may win
        assert int(output_of(start_python("-c", FROM_THREADS))) == len(fb.__all__)


@pytest.mark.subprocess
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_does_not_wait_for_a_thread_of_its_parent():
    assert output_of(start_python("-c", FORKED_WHILE_IMPORTING)) == "0\n"


def test_every_public_name_can_be_imported():
    assert all(getattr(fb, name).__name__.endswith(name) for name in fb.__all__)


@pytest.mark.subprocess
@pytest.mark.parametrize("line", ["--help", "--version", "predict --help", "fit data.csv", "predict m d --top-k 0"])
def test_help_and_wrong_arguments_import_no_large_library(line):
    modules = output_of(start_python("-c", IMPORTED, *line.split())).split()
    assert "fastbayes.cli.arguments" in modules
    assert not {"numba", "sklearn", "numpy"} & set(modules)


@pytest.mark.subprocess
def test_predict_imports_only_its_model_and_its_formats(write, tmp_path):
    fb.save(fb.TextClassifier().fit(["knead dough", "sear steak"], [["bread"], ["meat"]]), tmp_path / "model")
    arguments = "predict", tmp_path / "model", write("text\nknead\n", "rows.csv"), "-o", tmp_path / "out.csv"
    modules = set(output_of(start_python("-c", IMPORTED, *arguments)).split())
    assert (tmp_path / "out.csv").exists()
    unneeded = ["augmented", "multilabel.chains", "naive.gaussian", "decision", "metrics", "plot", "io.arff", "cli.fit"]
    assert not modules & {"pyarrow.parquet", *(f"fastbayes.{name}" for name in unneeded)}


@pytest.mark.subprocess
@pytest.mark.parametrize("job", [WHOLE_JOB, EVERY_MODEL], ids=["the default's whole job", "scoring each model"])
def test_no_kernel_is_missing_after_precompile(job, tmp_path):
    output_of(start_python("-c", WATCHING + job, tmp_path))


def test_precompile_refuses_what_it_cannot_do(monkeypatch, write):
    with pytest.raises(ValueError, match="model 0 is a str"):
        fb.precompile("tagger.fbm")
    with pytest.raises(ValueError, match="not fitted"):
        fb.precompile(fb.BinaryRelevance())
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(write("a file, and no folder")))
    with pytest.raises(OSError, match="set NUMBA_CACHE_DIR"):
        fb.precompile()


@pytest.mark.subprocess
def test_a_loaded_tagger_needs_no_kernel_after_precompile(tmp_path):
    fb.save(fb.TextClassifier().fit(["rye dough", "sear steak"] * 9, [["bread"], ["meat"]] * 9), tmp_path / "model")
    job = """
fb.precompile(fb.load(sys.argv[1]))
assert any("scale_by_known" in name for name, _ in wanted)
wanted.clear()
model = fb.load(sys.argv[1])
for texts in ["rye and more"], ["unknown"], ["rye steak"] * 500:
    model.predict_labels(texts), model.predict_top_k(texts), model.explain(texts, "meat")
assert not wanted, wanted
"""
    assert output_of(start_python("-c", WATCHING + job, tmp_path / "model")) == ""
