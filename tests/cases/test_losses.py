"""No update, and no part of a stored model, is lost without a word."""

import os
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import fastbayes as fb
from tests.support import as_tags, as_texts, output_of, start_python

X, Y = fb.datasets.make_corpus(900, 500, 12, words=15)
TEXTS, TAGS = as_texts(X), [[f"t{tag}" for tag in row] for row in as_tags(Y)]

# It has the lock, has read the model, and never ends.
STUCK = """
import sys, time
from fastbayes.cli import main, update
update.write_trained = lambda *_, **__: print("stuck", flush=True) or time.sleep(600)
main(sys.argv[1:])
"""


def tagger():
    return fb.TextClassifier(n_features=4096)


def assert_is_fit_of(model, rows):
    expected = tagger().fit([TEXTS[row] for row in rows], [TAGS[row] for row in rows])
    assert model.state_.n_rows == len(rows)
    np.testing.assert_allclose(model.predict_proba(TEXTS), expected.predict_proba(TEXTS), atol=1e-3)


@pytest.mark.subprocess
def test_eight_processes_update_one_file_and_one_is_killed(tmp_path):
    path = tmp_path / "tagger.fbm"
    table = pd.DataFrame({"body": TEXTS, "tags": TAGS})
    fb.save(tagger().fit(table["body"][:200], TAGS[:200]), path, trainable=True)

    def update(start, *flags):
        table[start : start + 100].to_parquet(tmp_path / f"{start}.parquet")
        return "update", path, tmp_path / f"{start}.parquet", "--labels", "tags", "-o", path, *flags

    stuck = start_python("-c", STUCK, *update(800))
    assert stuck.stdout.readline() == "stuck\n"
    jobs = [update(0, "--forget"), *map(update, range(200, 800, 100))]
    others = [start_python("-m", "fastbayes", *job) for job in jobs]
    for process in others:
        assert any("waiting for another command" in line for line in process.stderr)
    stuck.kill()
    stuck.communicate()
    for process in others:
        output_of(process)
    assert_is_fit_of(fb.load(path), range(100, 800))
    assert {file.suffix for file in tmp_path.iterdir()} == {".fbm", ".parquet"}


def test_eight_threads_change_one_model_while_another_scores():
    model = tagger().fit(TEXTS[:200], TAGS[:200])
    hasher = fb.TextHasher(n_features=4096, tokens=model.tokens)
    together = threading.Barrier(9)

    def change(thread):
        together.wait()
        for start in range(100 * thread, 100 * thread + 100, 5):
            texts, tags = TEXTS[start : start + 5], TAGS[start : start + 5]
            if thread == 0:
                model.forget(texts, tags)
            elif thread == 2:
                model.estimator_.partial_fit(hasher.transform(texts), tags)
            else:
                model.partial_fit(texts, tags)

    with ThreadPoolExecutor(8) as pool:
        changes = [pool.submit(change, thread) for thread in (0, *range(2, 9))]
        together.wait()
        while not all(future.done() for future in changes):
            assert np.isfinite(model.predict_proba(TEXTS[:2])).all()
        for future in changes:
            future.result()
    assert_is_fit_of(model, range(100, 900))


def test_scoring_does_not_wait_for_a_thread_that_changes_the_model():
    model = tagger().fit(TEXTS, TAGS)
    with model.updating(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(model.predict_proba, TEXTS).result(timeout=120).shape == (900, 12)


def test_a_trainable_file_stays_trainable(tmp_path, run, write):
    path = tmp_path / "model"
    fb.save(tagger().fit(TEXTS[:100], TAGS[:100]), path, trainable=True)
    for start in 100, 200:
        fb.save(fb.load(path).partial_fit(TEXTS[start : start + 100], TAGS[start : start + 100]), path)
    plain = tagger().fit(TEXTS[:9], TAGS[:9])
    with pytest.raises(ValueError, match=r"model is trainable.*trainable=False"):
        fb.save(plain, path)
    fit = f"fit {write('body,tags' + chr(10) + 'rye,a|b', 'a.csv')} --text body --labels tags -o model"
    assert "--no-trainable" in run(fit, fails=True)
    assert_is_fit_of(fb.load(path), range(300))
    run(fit, "--no-trainable")
    fb.save(plain.set_params(trainable=True), path)
    assert fb.load(path).state_.is_trainable
    fb.save(plain, path, trainable=False)
    assert not fb.load(path).state_.summaries


def test_a_replaced_file_keeps_its_owner_and_acl(tmp_path):
    path, model = tmp_path / "model", tagger().fit(TEXTS[:9], TAGS[:9])
    fb.save(model, path)
    entries = (1, 6, -1), (2, 4, 4321), (4, 0, -1), (16, 4, -1), (32, 0, -1)  # the user 4321 may read
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.chown(path, 1234, 5678)
        os.setxattr(path, "system.posix_acl_access", acl)
    except (OSError, AttributeError):
        pytest.skip("needs the right to give a file away, and a file system with ACLs")
    fb.save(model, path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
    assert os.getxattr(path, "system.posix_acl_access") == acl
    fb.save(model, path, trainable=True)
    assert path.stat().st_uid == 1234
    assert "system.posix_acl_access" not in os.listxattr(path)


@pytest.mark.skipif(os.name != "posix", reason="only there can a folder be synced")
def test_a_long_name_is_saved_and_its_folder_synced(tmp_path, monkeypatch):
    path, synced = tmp_path / ("寿" * 80 + ".fbm"), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists())))
    fb.save(tagger().fit(TEXTS[:9], TAGS[:9]), path)
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_weighted_row_is_forgotten_whole():
    weights = np.r_[3.0, np.ones(199)]
    model = tagger().fit(TEXTS[:200], TAGS[:200], weights)
    with pytest.raises(ValueError, match=r"row 0.*a part of it would stay"):
        model.forget(TEXTS[:1], TAGS[:1], [1.0])
    assert_is_fit_of(model.forget(TEXTS[:1], TAGS[:1]), range(1, 200))


@pytest.mark.parametrize("blank", [fb.MultinomialNB(), fb.GaussianNB(), fb.BinaryRelevance(fb.BernoulliNB())], ids=repr)
def test_a_model_that_has_seen_weights_and_holds_no_rows_asks_for_the_weight(blank):
    rows, classes = np.array([[2.0, 1], [1, 3], [4, 1], [1, 5], [3, 0]]), [0, 1, 0, 1, 0]
    model = blank.fit(rows, classes, [3, 1, 1, 1, 1])
    with pytest.raises(ValueError, match=r"row 0.*sample_weight"):
        model.forget(rows[:1], classes[:1])
    assert model.forget(rows[:1], classes[:1], [3]).state_.label_totals().total_weight == 4


def test_a_refused_forget_names_its_row():
    rows = np.array([[2, 0], [0, 3], [1, 0], [0, 1]])
    with pytest.raises(ValueError, match=r"row 2.*below zero"):
        fb.MultinomialNB().fit(rows, [0, 1, 0, 1]).forget([[1, 0], [0, 1], [9, 0], [0, 1]], [0, 1, 0, 1])
    colours = pd.DataFrame({"colour": ["red", "blue", "red", "blue"]})
    with pytest.raises(ValueError, match=r"row 1.*'green'"):
        fb.MixedNB().fit(colours, [0, 1, 0, 1]).forget(pd.DataFrame({"colour": ["red", "green"]}), [0, 1])
