import contextlib
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import MultinomialNB

import fastbayes as fb
from fastbayes._persistence.archive import write_archive
from tests.support import as_tags


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fbm"


@pytest.fixture
def saved(path):
    X, Y = fb.datasets.make_corpus(30, 20, 9, words=3, tags=1.2)
    fb.save(fb.BinaryRelevance().fit(X, Y), path, trainable=True)
    return X, Y


def contents(path):
    with np.load(path) as archive:
        return json.loads(archive["header.json"]), {f"{name}.npy": archive[name] for name in archive if name.isdigit()}


def rewrite(path, header, arrays):
    with path.open("wb") as file:
        write_archive(file, header, arrays)


TARGETS = {
    "sparse": lambda Y: Y,
    "tags": lambda Y: [[f"é\n{tag}" for tag in tags] for tags in as_tags(Y)],
    "frame": lambda Y: pd.DataFrame(Y.toarray().astype(bool)).add_prefix("l"),
    "single": lambda Y: np.array(["a", "bb", "c"])[Y.argmax(axis=1) % 3],
    "dimensions": lambda Y: pd.DataFrame({"p": Y.argmax(axis=1) % 3, "q": (Y.argmax(axis=1) % 2).astype(str)}),
}


@pytest.mark.parametrize("verify", [True, False])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "base", [None, fb.BernoulliNB(alpha=np.float32(0.5)), fb.MultinomialNB(alpha=np.arange(1.0, 301))]
)
def test_a_loaded_model_is_the_saved_one(corpus, path, base, target, verify):
    X, Y = pd.DataFrame(corpus[0].toarray()).add_prefix("f"), TARGETS[target](corpus[1])
    model = fb.BinaryRelevance(base).partial_fit(X, Y)
    fb.save(model, path)
    loaded = fb.load(path, verify=verify)
    np.testing.assert_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.predict_labels(X) == model.predict_labels(X)
    assert (type(loaded.predict(X)), loaded.predict(X).dtype) == (type(model.predict(X)), model.predict(X).dtype)
    np.testing.assert_equal((loaded.classes_, loaded.feature_names_in_), (model.classes_, model.feature_names_in_))


def test_arguments_survive(corpus, path):
    model = fb.BinaryRelevance(fb.MultinomialNB(class_prior=(0.9, 0.1)), threshold={3: 0.25}, n_jobs=1)
    fb.save(model.fit(*corpus), path)
    assert repr(fb.load(path)) == repr(model)


@pytest.mark.parametrize("verify", [True, False])
def test_only_a_trainable_file_can_be_trained(saved, path, verify):
    X, Y = saved
    twice = fb.BinaryRelevance().fit(X, Y).partial_fit(X, Y)
    np.testing.assert_array_equal(
        fb.load(path, verify=verify).partial_fit(X, Y).predict_proba(X), twice.predict_proba(X)
    )
    size = path.stat().st_size
    fb.save(twice, path, trainable=False)
    assert path.stat().st_size < size
    lean = fb.load(path)
    for call in (
        lambda: lean.partial_fit(X, Y),
        lambda: fb.merge([twice, lean]),
        lambda: fb.save(lean, path, trainable=True),
    ):
        with pytest.raises(ValueError, match="trainable=True"):
            call()
    np.testing.assert_array_equal(lean.fit(X, Y).predict_proba(X), fb.BinaryRelevance().fit(X, Y).predict_proba(X))


def test_a_naive_model_keeps_its_counts(path):
    fb.save(fb.MultinomialNB().fit([[1, 2], [3, 0]], ["a", "b"]), path)
    assert fb.load(path).partial_fit([[1, 1]], ["a"]).feature_count_.tolist() == [[2, 3], [3, 0]]


def test_a_mapped_model_is_aligned_and_outlives_its_replacement(saved, path):
    model = fb.load(path, verify=False)
    before, dense = model.predict_proba(saved[0]), model._state.parameters.scorer.packed.dense
    assert dense.ctypes.data % 64 == 0
    assert not dense.flags.owndata
    fb.save(fb.MultinomialNB().fit([[1]], [0]), path, trainable=False)
    np.testing.assert_array_equal(model.predict_proba(saved[0]), before)


def test_the_same_model_gives_the_same_bytes_which_are_a_zip(saved, path, tmp_path):
    fb.save(fb.load(path), tmp_path / "again", trainable=True)
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None


def test_any_cut_or_changed_byte_is_refused(saved, path):
    whole = path.read_bytes()
    for place in [*range(0, len(whole), 23), *range(len(whole) - 40, len(whole))]:
        for damaged in whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"model\.fbm: .*cut short or altered"):
                fb.load(path)


def test_a_newer_format_is_refused(saved, path):
    header, arrays = contents(path)
    rewrite(path, header | {"version": 99}, arrays)
    with pytest.raises(ValueError, match=r"model\.fbm: model format version 99 is newer"):
        fb.load(path)


@pytest.mark.parametrize("verify", [True, False])
def test_wrong_arrays_under_a_right_checksum_never_reach_a_kernel(saved, path, verify):
    header, arrays = contents(path)
    n_refused = 0
    for name, array in arrays.items():
        large = np.full(array.shape, 60_000)
        extremes = [large, np.where(array > 0, large, array)] if array.dtype.kind in "iu" else []
        for wrong in (
            array[:-1],
            np.zeros(array.shape, np.int8),
            array[None],
            *(e.astype(array.dtype) for e in extremes),
        ):
            rewrite(path, header, arrays | {name: wrong})
            try:
                model = fb.load(path, verify=verify)
            except ValueError:
                n_refused += 1
            else:  # it is harmless, as the run with bounds checking shows
                with contextlib.suppress(ValueError):
                    model.predict_top_k(saved[0]), model.predict(saved[0]), model.partial_fit(*saved).predict(saved[0])
    assert n_refused > 2.5 * len(arrays)


def test_a_failed_save_leaves_the_old_file(saved, path, monkeypatch):
    before = path.read_bytes()
    foreign = fb.load(path).set_params(estimator=MultinomialNB())
    with pytest.raises(ValueError, match=r"sklearn\.naive_bayes\.MultinomialNB.*pickle"):
        fb.save(foreign, path)
    with pytest.raises(NotFittedError):
        fb.save(fb.BinaryRelevance(), path)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fb.save(fb.MultinomialNB().fit([[1]], [0]), path, trainable=False)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_permissions_and_links(saved, path, tmp_path):
    path.chmod(0o640)
    (link := tmp_path / "link").symlink_to(path)
    fb.save(fb.MultinomialNB().fit([[1]], [0]), link, trainable=False)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640
    assert isinstance(fb.load(path), fb.MultinomialNB)
