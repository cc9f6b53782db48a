"""Each kernel on one thread, through the smallest function that calls it. Run: pytest benchmarks"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pytest
from sklearn.datasets import dump_svmlight_file

import fastbayes as fb
from fastbayes._calibration.calibrator import fit_calibrator
from fastbayes._calibration.families import families_of
from fastbayes._calibration.held_out import draw_pairs
from fastbayes._calibration.tuning import tuned_thresholds
from fastbayes._inputs.matrices import check_csr, check_weights
from fastbayes._kernels.inputs import checking, encoding
from fastbayes._kernels.scoring import probability
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._statistics import label_sums
from fastbayes._statistics.kept_rows import KeptRows
from fastbayes._statistics.sample import hash_rows
from fastbayes._support.csr import from_scipy, row_range
from fastbayes._support.csr_checks import check_structure
from fastbayes._support.threads import Workers
from fastbayes.io.options import ReadOptions
from fastbayes.io.reader import open_data
from fastbayes.naive.default_model.estimation import linear_scorer
from fastbayes.naive.default_model.refinement import Refinement

ONE = Workers(1)


@pytest.fixture(autouse=True)
def _warm(benchmark: Any) -> None:
    benchmark._warmup = 1  # so that compilation is not timed


@pytest.fixture(scope="module", params=[100, 4000], ids="{} labels".format)
def corpus(request: Any) -> Any:
    return fb.datasets.make_corpus(20_000, 20_000, request.param)


@pytest.fixture(scope="module")
def X() -> Any:
    return fb.datasets.make_corpus(20_000, 20_000, 100)[0]


def test_find_index_faults(benchmark: Any, X: Any) -> None:
    assert benchmark(check_structure, X.indptr, X.indices, X.nnz, X.shape, ONE, "X")


def test_find_value_faults(benchmark: Any, X: Any) -> None:
    assert benchmark(checking.find_value_faults, X.data) == 0


def test_gather_nonzeros(benchmark: Any, X: Any) -> None:
    assert len(benchmark(check_csr, X[:200].toarray(), ONE).values) == X[:200].nnz


def test_mark_presence(benchmark: Any, X: Any) -> None:
    benchmark(encoding.mark_presence, X.data, 0.0, present := np.empty_like(X.data))
    assert present.all()


def test_sum_columns(benchmark: Any, X: Any) -> None:
    assert benchmark(label_sums.sum_columns, from_scipy(X), check_weights(None, 20_000), ONE).sum() == X.sum()


def test_sum_by_label(benchmark: Any, corpus: Any) -> None:
    X, Y = corpus
    weights = check_weights(None, 20_000)
    members = label_sums.members_of(from_scipy(Y), weights)[0]
    assert len(benchmark(label_sums.sum_by_label, from_scipy(X), weights, members, ONE).values) == (Y.T @ X).nnz


def test_fill_table(benchmark: Any, corpus: Any) -> None:
    X, Y = corpus
    weights = from_scipy((Y.T @ X).tocsr().sorted_indices())
    table = benchmark(pack_weights, np.zeros(Y.shape[1]), [weights], [], ONE)
    assert np.count_nonzero(table.dense) + len(table.sparse.values) == len(weights.values)


@pytest.mark.parametrize("estimator", [fb.MultinomialNB(), fb.InfoWeightedNB()], ids=repr)
@pytest.mark.parametrize("kernel", ["score_all", "score_top_k", "score_above"])
def test_scoring(benchmark: Any, corpus: Any, estimator: Any, kernel: str) -> None:
    _, parameters, rows, _ = fb.BinaryRelevance(estimator).fit(*corpus)._prepared(corpus[0])
    scorer, rows = parameters.scorer, row_range(rows, 0, 2000)
    calls = {
        "score_all": lambda: scorer.scores(rows, ONE),
        "score_top_k": lambda: scorer.select(rows, ONE, k=5).positions,
        "score_above": lambda: scorer.select(rows, ONE, thresholds=parameters.thresholds).above.indptr[1:],
    }
    assert len(benchmark(calls[kernel])) == 2000


def test_best_classes(benchmark: Any, X: Any) -> None:
    _, parameters, rows, _ = fb.MultinomialNB().fit(X, np.arange(20_000) % 20)._prepared(X)
    assert benchmark(parameters.scorer.best_classes, rows, ONE).max() == 19


def test_log_normalize(benchmark: Any, X: Any) -> None:
    assert benchmark(fb.InfoWeightedNB()._likelihood().encoder.encode, X, None, ONE).values.max() <= 1


def test_hash_rows(benchmark: Any, X: Any) -> None:
    assert len(set(benchmark(hash_rows, from_scipy(X), ONE))) > 19_900


@pytest.mark.parametrize(
    "kernel", ["weigh_pairs", "raise_bars", "learn_rows", "leave_blocks_out", "logistic_sums", "best_f1_cuts"]
)
def test_estimating(benchmark: Any, corpus: Any, kernel: str) -> None:
    base, state = fb.InfoWeightedNB(), fb.BinaryRelevance().fit(*corpus)._state
    counts, sample = state.summary().statistics, state.summary().sample.for_calibration()
    counted = base._likelihood().counted_weights(counts, None, ONE)
    pairs = draw_pairs(KeptRows(sample), counts, [linear_scorer(counted.weights, 0, ONE)], ONE)
    evidence, refinement = (
        counted.left_out(sample, pairs, ONE),
        Refinement(counted.weights, KeptRows(sample), counts, ONE, 0),
    )
    calls = {
        "weigh_pairs": lambda: (
            fb.InfoWeightedNB(labels_per_feature=None)._likelihood().counted_weights(counts, None, ONE).weights.values
        ),
        "raise_bars": lambda: base._likelihood().counted_weights(counts, None, ONE).weights.values,
        "learn_rows": lambda: refinement.learn_from_held_out(pairs),
        "leave_blocks_out": lambda: counted.left_out(sample, pairs, ONE),
        "logistic_sums": lambda: fit_calibrator(pairs, evidence, np.diff(sample.rows.indptr), counts, ONE)[1],
        "best_f1_cuts": lambda: tuned_thresholds("micro_f1", pairs, evidence),
    }
    assert np.isfinite(benchmark(calls[kernel])).all()


def test_look_up_weights(benchmark: Any, corpus: Any) -> None:
    _, parameters, rows, _ = fb.BinaryRelevance(calibrate=False).fit(*corpus)._prepared(corpus[0])
    assert benchmark(parameters.scorer.contributions, rows, np.zeros(20_000, np.int64), ONE).any()


@pytest.mark.parametrize("kernel", ["count_small_values", "information_by_pair", "conditional_information"])
def test_information(benchmark: Any, kernel: str) -> None:
    X, Y = fb.datasets.make_corpus(20_000, 500, 20, words=20, tags=1)
    calls = {
        "count_small_values": lambda: fb.mutual_information(X, Y.indices, n_jobs=1),
        "information_by_pair": lambda: fb.mutual_information(X, Y, n_jobs=1),
        "conditional_information": lambda: fb.conditional_mutual_information(X, Y.indices, n_jobs=1),
    }
    assert benchmark(calls[kernel]).max() > 0


@pytest.mark.parametrize("kernel", ["apply_sigmoid", "apply_softmax"])
def test_probabilities(benchmark: Any, kernel: str) -> None:
    scores = np.random.default_rng(0).normal(0, 5, 200_000 if kernel == "apply_softmax" else (10_000, 20))
    class_offsets = [np.array([0, 20])] if kernel == "apply_softmax" else []

    def convert() -> Any:
        getattr(probability, kernel)(copy := scores.copy(), *class_offsets)
        return copy

    assert 0 < benchmark(convert).mean() < 1


@pytest.mark.parametrize("kernel", ["parse_svmlight", "parse_arff"])
def test_parsing(benchmark: Any, X: Any, tmp_path: Path, kernel: str) -> None:
    path = tmp_path / "data"
    if kernel == "parse_svmlight":
        dump_svmlight_file(X[:5000], np.zeros(5000), str(path))
    else:
        header = "".join(f"@attribute a{i} real\n" for i in range(100)) + "@data"
        np.savetxt(path, np.random.default_rng(0).random((5000, 100)), "%.6f", ",", header=header, comments="")

    def parse() -> Any:
        with open_data(path, ReadOptions()) as source:
            return source.whole(ONE)

    assert benchmark(parse).X.shape[0] == 5000


DENSE = {
    "gaussian": fb.GaussianNB(n_jobs=1),
    "categories": fb.CategoricalNB(n_jobs=1),
    "mixtures": fb.MixedNB(likelihoods="mixture", n_jobs=1),
    "distances": fb.GaussianBayes(n_jobs=1),
    "pairs and networks": fb.TAN(n_jobs=1),
    "averaging": fb.AODE(n_jobs=1),
    "searching": fb.SemiNaiveBayes(direction="forward", n_jobs=1),
}
CHAINS = {
    "chain_labels": fb.CircularChain(fb.MultinomialNB(), n_jobs=1),
    "chain_candidates": fb.CircularChain(n_jobs=1),
    "max_product": fb.BayesianChain(fb.MultinomialNB(), inference="exact", n_jobs=1),
}


@pytest.mark.parametrize("step", ["fit", "score"])
@pytest.mark.parametrize("kernels", DENSE)
def test_dense_features(benchmark: Any, kernels: str, step: str) -> None:
    X, y = np.random.default_rng(0).integers(6, size=(20_000, 20)).astype(float), np.arange(20_000) % 5
    assert benchmark(getattr(DENSE[kernels].fit(X, y), step), X, y)


@pytest.mark.parametrize("kernel", CHAINS)
def test_chains(benchmark: Any, corpus: Any, kernel: str) -> None:
    assert benchmark(CHAINS[kernel].fit(*corpus).predict, corpus[0][:2000]).nnz


@pytest.mark.parametrize("ngrams", [1, 2])
def test_count_words(benchmark: Any, ngrams: int) -> None:
    rows = np.random.default_rng(0).zipf(1.2, (10_000, 20)).tolist()
    texts = pa.array(" ".join(map("w{}".format, row)) for row in rows)
    assert benchmark(fb.TextHasher(ngrams=ngrams, n_jobs=1).transform, texts).sum() == 10_000 * (1 + 19 * ngrams)


@pytest.fixture(scope="module")
def records() -> Any:
    rng = np.random.default_rng(0)
    X, Y = fb.datasets.make_corpus(10_000, 20_000, 4000, words=20)
    words = [[f"w{word}" for word in row] for row in np.split(X.indices, X.indptr[1:-1])]
    fields = {"title": [" ".join(row[:5]) for row in words], "body": [" ".join(row[5:]) for row in words]}
    return pa.table(fields | {"maker": rng.integers(100, size=10_000)}), Y


def test_add_field(benchmark: Any, records: Any) -> None:
    encoder = fb.TextClassifier().fit(*records).state_.text_encoder(ONE)
    assert benchmark(encoder.features, records[0]).n_rows == 10_000


@pytest.mark.parametrize("kernel", ["find_positions", "scale_by_known"])
def test_known_features(benchmark: Any, records: Any, kernel: str) -> None:
    state = fb.TextClassifier().fit(*records).state_
    known, rows = state.parameters.known, state.text_encoder(ONE).features(records[0])
    calls = {"find_positions": known.table.renumbered, "scale_by_known": known.scaled}
    assert benchmark(calls[kernel], rows, ONE).n_columns == len(known.columns)


def test_min_hashes_and_similarities(benchmark: Any, corpus: Any) -> None:
    sample = fb.BinaryRelevance().partial_fit(*corpus).state_.summary().sample
    assert len(benchmark(families_of, sample, ONE)) == sample.rows.n_rows


def test_find_nearest(benchmark: Any, records: Any) -> None:
    model = fb.TextClassifier(fb.BinaryRelevance(rerank=True), n_jobs=1).fit(*records)
    assert benchmark(model.predict_top_k, records[0][:2000], 5)[0].shape == (2000, 5)


def test_sum_classes(benchmark: Any, corpus: Any) -> None:
    X, Y = corpus
    model = fb.BinaryRelevance(n_jobs=1).fit(X, Y.indices[Y.indptr[1:] - 1])
    assert benchmark(model.predict_top_k, X[:2000], 5)[1].sum(axis=1).max() <= 1 + 1e-6


def test_learn_means(benchmark: Any, corpus: Any) -> None:
    X, Y = corpus
    assert benchmark(fb.BinaryRelevance(fb.InfoWeightedNB(sample_budget=X.nnz // 10), n_jobs=1).fit, X, Y)


def test_deal_rows(benchmark: Any, corpus: Any) -> None:
    assert len(benchmark(lambda: list(fb.model_selection.StratifiedLabelKFold().split(*corpus)))) == 5
