import os
import signal
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker
from sklearn.base import clone

import fastbayes as fb
from fastbayes.multilabel.binary_relevance import RelevanceLearner
from fastbayes.naive.multinomial import MultinomialLikelihood
from tests.support import as_tags, as_texts, mixed_table

X, Y = fb.datasets.make_corpus(600, 300, 40, words=20)
TABLE = pd.DataFrame({"body": as_texts(X), "tags": as_tags(Y)}, index=np.arange(600) * 2)
ROWS = (100, 0, 250, 1, 49, 200)


@pytest.fixture(autouse=True)
def in_this_process():
    with dask.config.set(scheduler="threads"):
        yield


def blocks(matrix, rows=ROWS):
    return da.from_array(matrix, chunks=(rows, *matrix.shape[1:]), asarray=False)


def test_sparse_blocks():
    model, expected = fb.distributed.fit(fb.BinaryRelevance(), blocks(X), blocks(Y, 77)), fb.BinaryRelevance().fit(X, Y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)
    assert model.get_params() == expected.get_params()
    lazy = fb.distributed.predict(model, blocks(X))
    assert (lazy.shape, (lazy.compute() != model.predict(X)).nnz) == (Y.shape, 0)
    np.testing.assert_equal(dask.compute(*fb.distributed.predict(model, blocks(X), k=3)), model.predict_top_k(X, 3))


def test_dense_blocks_of_one_target():
    dense, y = X.toarray(), Y.argmax(axis=1) % 3
    model = fb.distributed.fit(fb.GaussianNB(), da.from_array(dense, (250, 100)), da.from_array(y))
    lazy = fb.distributed.predict(model, da.from_array(dense, (250, 100)))
    np.testing.assert_array_equal(lazy.compute(), fb.GaussianNB().fit(dense, y).predict(dense))


def test_a_dataframe_of_features():
    table, y = mixed_table()
    frame = dd.from_pandas(table.assign(y=np.array(list("abc"))[y]), 3)
    model = fb.distributed.fit(fb.MixedNB(), frame.drop(columns="y"), frame.y)
    np.testing.assert_allclose(model.predict_proba(table), fb.MixedNB().fit(table, y).predict_proba(table))
    assert fb.distributed.predict(model, frame.drop(columns="y")).compute().labels.list[0].tolist() == list(
        model.predict(table)
    )


@pytest.mark.parametrize("lists_become_texts", [True, False])
def test_columns_of_texts_and_tags(lists_become_texts):
    with dask.config.set({"dataframe.convert-string": lists_become_texts}):
        frame = dd.from_pandas(TABLE, 6)
        frame, table = frame.query("index >= 250"), TABLE.loc[250:]  # which empties a partition
        model = fb.distributed.fit(fb.TextClassifier(n_features=4096), frame.body, frame.tags)
        tagged = fb.distributed.predict(model, frame.body, k=2).compute()
    expected = fb.TextClassifier(n_features=4096).fit(table.body, table.tags)
    positions, probabilities = expected.predict_top_k(table.body, 2)
    assert (tagged.index.tolist(), tagged.labels.tolist()) == (
        table.index.tolist(),
        expected.classes_[positions].tolist(),
    )
    np.testing.assert_allclose(tagged.probabilities.tolist(), probabilities, atol=1e-4)


@pytest.mark.parametrize("form", [list, tuple, frozenset, np.array, lambda tags: list(np.array(tags))])
@pytest.mark.parametrize("kind", [int, str])
def test_lists_that_became_texts_are_the_same_tags(form, kind):
    tags = [form(list(map(kind, row))) for row in ([1], [2, 10], [], [3, 1])]
    frame = dd.from_pandas(pd.DataFrame({"body": TABLE.body[:4], "tags": pd.Series(tags, TABLE.index[:4])}), 4)
    model = fb.distributed.fit(fb.TextClassifier(n_features=64), frame.body, frame[["tags"]])
    assert model.classes_.tolist() == sorted(map(kind, [1, 2, 3, 10]))


def test_classes_in_brackets_stay():
    frame = dd.from_pandas(pd.DataFrame({"body": ["aa", "bb"], "y": ["[a]", "[b]"]}), 2)
    assert fb.distributed.fit(fb.TextClassifier(n_features=64), frame.body, frame.y).classes_.tolist() == ["[a]", "[b]"]


def test_tasks_use_one_thread_and_tables_are_estimated_once(monkeypatch):
    threads, estimates = set(), []
    count, estimate = MultinomialLikelihood.count, RelevanceLearner.estimate
    monkeypatch.setattr(
        MultinomialLikelihood, "count", lambda *given: threads.add(given[-1].threads) or count(*given[1:])
    )
    monkeypatch.setattr(RelevanceLearner, "estimate", lambda *given: estimates.append(1) or estimate(*given))
    model = fb.distributed.fit(fb.BinaryRelevance(fb.MultinomialNB(), n_jobs=4), blocks(X), blocks(Y))
    fb.distributed.predict(model, blocks(X)).compute()
    assert (threads, estimates, model.n_jobs) == ({1}, [1], 4)


@pytest.mark.parametrize(
    ("estimator", "features", "labels", "message"),
    [
        (fb.LocalNB(), blocks(X), blocks(Y), "has no distributed.fit"),
        (fb.BinaryRelevance(), X, blocks(Y), "X must be a Dask array"),
        (fb.BinaryRelevance(), blocks(X), blocks(Y[:9], 9), "X has 600 rows, but Y has 9"),
        (fb.BinaryRelevance(), blocks(X[:0], 1), blocks(Y[:0], 1), "cannot be fitted on 0 rows"),
        (fb.BinaryRelevance(), blocks(X - 9 * (np.arange(600) == 103)[:, None]), blocks(Y), "X, partition 2, row 3"),
        (
            fb.TextClassifier(),
            dd.from_pandas(TABLE.body, 2),
            dd.from_pandas(TABLE.tags, 3),
            "2 partitions, but Y has 3",
        ),
    ],
)
def test_refusals(estimator, features, labels, message):
    with pytest.raises(ValueError, match=message):
        fb.distributed.fit(estimator, features, labels)


def numbers(seed, n_rows=2000):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, n_rows)
    return pd.DataFrame({"x": 3.0 * y, "y": y, "g": rng.integers(0, 50, n_rows), "z": rng.random(n_rows)})


STEPS = [
    lambda t: t.shuffle("g"),
    lambda t: t.shuffle("z", ignore_index=True, npartitions=5),
    lambda t: t.merge(dd.from_pandas(pd.DataFrame({"g": range(50)}), 4), on="g", broadcast=False),
    lambda t: t.sort_values("g"),
    lambda t: t.set_index("g", drop=False).rename_axis(index=None),
    lambda t: t.repartition(npartitions=3),
    lambda t: t.repartition(npartitions=11),
    lambda t: t[t.z > 0.2],
    lambda t: t.sample(frac=0.8),
    lambda t: dd.concat([t, t.shuffle("z")]),
]


def assert_rows_stay_together(seed):
    rng, table = np.random.default_rng(seed), dd.from_pandas(numbers(seed), 8)
    for step in [seed % len(STEPS), *rng.choice(len(STEPS), seed // len(STEPS))]:
        table = STEPS[step](table)
    for features in table[["x"]], table[["x", "z"]].fillna(0) * 1, table.drop(columns=["y", "g"]):
        model = fb.distributed.fit(fb.GaussianNB(), features, table["y"])
        np.testing.assert_allclose(model.theta_[:, 0], [0, 3], atol=1e-9)


@pytest.mark.parametrize("seed", range(3 * len(STEPS)))
def test_no_shuffle_join_or_sort_parts_rows_from_their_labels(seed):
    assert_rows_stay_together(seed)


def test_predictions_stay_with_their_index():
    table = numbers(0)
    model, shuffled = fb.GaussianNB().fit(table[["x"]], table.y), dd.from_pandas(table, 8).shuffle("g")
    predicted = fb.distributed.predict(model, shuffled[["x"]])
    assert predicted.compute().sort_index().labels.list[0].tolist() == table.y.tolist()
    both = shuffled.assign(labels=predicted.labels).compute()
    assert both.labels.list[0].tolist() == both.y.tolist()


def test_columns_of_many_parquet_files(tmp_path):
    table = numbers(0).assign(**dict.fromkeys("abcde", 1.5))
    dd.from_pandas(table, 8).to_parquet(tmp_path)
    read = dd.read_parquet(tmp_path)
    for features in (
        read[[name for name in table if name != "y"]],
        read.drop(columns="y").abs(),
        read[["x"]].values,
        dd.read_parquet(tmp_path, columns=["x", "g", "z", "a", "b"]),
    ):
        assert fb.distributed.fit(fb.GaussianNB(), features, read["y"]).theta_[:, 0].tolist() == [0, 3]


def test_columns_that_are_not_needed_are_not_read(tmp_path, monkeypatch):
    numbers(0).to_parquet(tmp_path / "a.parquet")
    engine, asked = dd.io.parquet.arrow.ArrowDatasetEngine, set()
    read = engine.read_partition
    monkeypatch.setattr(
        engine, "read_partition", lambda *given, **more: asked.update(part := read(*given, **more)) or part
    )
    table = dd.read_parquet(tmp_path).shuffle("x")
    fb.distributed.fit(fb.GaussianNB(), table[["x"]].fillna(0), table.y.fillna(0))
    assert asked == {"x", "y"}


def test_an_estimator_matches_a_dask_dataframe_by_name():
    table = numbers(0)
    model = fb.GaussianNB().fit(table[["x", "z"]], table.y)
    assert model.score(dd.from_pandas(table[["z", "x"]], 3), table.y) == 1


def assert_separate_shuffles_are_refused():
    table = dd.from_pandas(numbers(0), 8).shuffle("g")
    with pytest.raises(ValueError, match="separate shuffles"):
        fb.distributed.fit(fb.GaussianNB(), table[["x"]].to_dask_array(), table.y.to_dask_array())
    with pytest.raises(ValueError, match="separate shuffles"):
        fb.distributed.fit(fb.GaussianNB(), table[["x"]].persist(), table.y)
    with pytest.raises(ValueError, match="left to chance"):
        fb.GaussianNB().fit(table[["x"]], table.y)
    table = table.persist()
    model = fb.distributed.fit(fb.GaussianNB(), table[["x"]].to_dask_array(), table.y.to_dask_array())
    assert model.theta_[:, 0].tolist() == [0, 3]


def test_rows_that_came_apart_are_refused():
    assert_separate_shuffles_are_refused()
    table = dd.from_pandas(numbers(0), 8)
    with pytest.raises(ValueError, match=r"Y, partition \d, row \d: its index is"):
        fb.distributed.fit(fb.GaussianNB(), table[["x"]], table.y.sample(frac=1.0))
    model = fb.distributed.fit(fb.GaussianNB(), table[["x"]].reset_index(drop=True), table.y)
    assert model.theta_[:, 0].tolist() == [0, 3]
    with_ids = dd.from_pandas(numbers(0).y.set_axis(np.arange(2000) * 7 + 9000), 8)
    assert fb.distributed.fit(fb.GaussianNB(), table[["x"]], with_ids).theta_[:, 0].tolist() == [0, 3]


@pytest.mark.parametrize("lists_become_texts", [True, False])
@pytest.mark.parametrize("form", [list, np.array, np.ndarray.tolist])
@pytest.mark.parametrize("kind", [int, float, bool])
def test_a_column_of_matrix_rows_is_no_tags(lists_become_texts, form, kind):
    with dask.config.set({"dataframe.convert-string": lists_become_texts}):
        frame = dd.from_pandas(pd.DataFrame({"a": [1, 2, 3] * 2, "y": list(map(form, np.eye(3, dtype=kind))) * 2}), 2)
        with pytest.raises(ValueError, match="target_type='indicator'"):
            fb.distributed.fit(fb.BinaryRelevance(), frame[["a"]], frame.y)
        assert len(fb.distributed.fit(fb.BinaryRelevance(target_type="indicator"), frame[["a"]], frame.y).classes_) == 3


@pytest.mark.subprocess
def test_rows_stay_together_on_a_cluster(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options) as cluster,
        Client(cluster),
    ):
        for seed in range(len(STEPS)):
            assert_rows_stay_together(seed)
        assert_separate_shuffles_are_refused()


def assert_refines_on_workers_that_may_die(client, folder):
    """Each worker leaves a mark when it refines. One that does not hold the summary dies there, once."""

    def watch():
        from fastbayes._base import cluster

        def advanced(*arguments, original=cluster._advanced):
            Path(folder, f"refined-{os.getpid()}").touch()
            is_in_charge = any("estimated_on" in str(task.key) for task in get_worker().state.long_running)
            if not is_in_charge and not Path(folder, "died-refining").exists():
                Path(folder, "died-refining").touch()
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return original(*arguments)

        cluster._advanced = advanced

    counts, tags = fb.datasets.make_corpus(11_000, 300, 2100, words=20)
    blank = fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=None))
    expected = clone(blank).fit(counts, tags).predict_top_k(counts[:200])[1]
    client.run(watch)
    for trainable in False, True:
        model = fb.distributed.fit(blank.set_params(trainable=trainable), blocks(counts, 3000), blocks(tags, 3000))
        np.testing.assert_allclose(model.predict_top_k(counts[:200])[1], expected, atol=1e-4)
        assert bool(model.state_.summaries) == trainable
        client.wait_for_workers(2, timeout=60)
    assert (folder / "died-refining").exists()
    assert len(list(folder.glob("refined-*"))) >= 2
    with pytest.warns(UserWarning, match="no threshold keeps"):
        model = fb.distributed.fit(fb.BinaryRelevance(min_precision=1.0), blocks(X), blocks(Y))
    assert model.partial_fit(X, Y).state_.n_rows == 1200


@pytest.mark.subprocess
def test_worker_processes_of_which_one_is_killed(tmp_path):
    def dying_once(texts, mark):
        if 1000 in texts.index and not Path(mark).exists():
            Path(mark).touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return texts

    expected, frame = fb.TextClassifier().fit(TABLE.body, TABLE.tags), dd.from_pandas(TABLE, 12)
    positions, probabilities = expected.predict_top_k(TABLE.body, 5)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        texts = frame.body.map_partitions(dying_once, str(tmp_path / "died"), meta=frame.body._meta)
        model = fb.distributed.fit(fb.TextClassifier(), texts, frame.tags)
        lazy = fb.distributed.predict(model, frame.body, k=5)
        tagged = lazy.compute()
        client.wait_for_workers(2, timeout=60)  # the dead one's replacement
        assert_refines_on_workers_that_may_die(client, tmp_path)
    assert (tmp_path / "died").exists()
    assert sum("unpacked" in str(key) for key in lazy.optimize().dask) == 1
    assert tagged.labels.tolist() == expected.classes_[positions].tolist()
    np.testing.assert_allclose(tagged.probabilities.tolist(), probabilities, atol=1e-3)


def test_bounds():
    model = fb.BinaryRelevance().fit(X, Y)
    expected = model.predict_labels(X, at_least=1, at_most=2)
    assert expected != model.predict_labels(X)
    matrix = fb.distributed.predict(model, blocks(X), at_least=1, at_most=2).compute()
    assert (matrix.shape, matrix.tolil().rows.tolist()) == (Y.shape, expected)
    tagger = fb.TextClassifier(n_features=4096).fit(TABLE.body, TABLE.tags)
    texts = dd.from_pandas(TABLE.body, 3)
    tagged = fb.distributed.predict(tagger, texts, at_least=2, at_most=2).compute()
    assert tagged.labels.tolist() == tagger.classes_[tagger.predict_top_k(TABLE.body, 2)[0]].tolist()
    with pytest.raises(ValueError, match="cannot go with top-k"):
        fb.distributed.predict(tagger, texts, k=2, at_least=1)


@pytest.mark.parametrize("step", [lambda t: t, lambda t: t.shuffle("z", ignore_index=True, npartitions=3)])
def test_an_ids_rows_may_lie_in_any_partitions(step):
    table = TABLE.assign(id=[f"t{row}" for row in range(600)], day=1 + np.arange(600) % 9)
    drafts = table[:200].assign(day=0, body=table.body[200:400].tolist())
    lines = pd.concat([table.assign(tags=table.tags.str[:1]), table.assign(tags=table.tags.str[1:]), drafts])
    frame = step(dd.from_pandas(lines.reset_index(drop=True).assign(z=np.arange(1400)), 7))
    model = fb.distributed.fit(fb.TextClassifier(), frame.body, frame.tags, ids=frame.id, times=frame.day)
    expected = fb.TextClassifier().fit(table.body, table.tags, ids=table.id, times=table.day)
    np.testing.assert_allclose(model.predict_proba(table.body), expected.predict_proba(table.body), atol=1e-3)
    assert model.forget(ids=["t0"]).state_.n_rows == 599


def test_ids_and_times_as_arrays():
    ids, times = np.arange(600) % 500, np.arange(600.0)
    model = fb.distributed.fit(fb.BinaryRelevance(), blocks(X), blocks(Y), ids=blocks(ids, 77), times=blocks(times, 9))
    expected = fb.BinaryRelevance().fit(X[100:], Y[100:], ids=ids[100:], times=times[100:])
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-3)


def test_ids_and_times_must_pair_with_their_rows():
    rows = numbers(0).assign(id=range(2000))
    table = dd.from_pandas(rows, 8)

    def refused(message, of=table, **keys):
        with pytest.raises(ValueError, match=message):
            fb.distributed.fit(fb.GaussianNB(), of[["x"]], of.y, **keys)

    refused("ids must be a Dask array", ids=rows.id)
    refused("X has 8 partitions, but times has 3", times=dd.from_pandas(rows.z, 3))
    refused("X and ids come from separate shuffles", table.shuffle("g"), ids=table.shuffle("z").id)
    refused("ids, partition .*: its index is", ids=table.map_partitions(lambda part: part[::-1]).id)
    refused("times, partition 1, row 3", times=table.z.where(table.id != 253))
