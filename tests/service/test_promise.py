from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

import fastbayes as fb
from fastbayes._calibration.held_out import HeldOut, Pairs
from fastbayes._calibration.promise import _effective_sizes, promised_parameters
from fastbayes._support.csr import one_label_each
from tests.support import seeds


@pytest.fixture(scope="module")
def split():
    X, Y = fb.datasets.make_corpus(7000, 2000, 30, words=12)
    return X[:4000], Y[:4000], X[4000:], Y[4000:]


@pytest.mark.filterwarnings("ignore:no threshold keeps")
@given(seeds)
def test_the_threshold_is_the_lowest_that_wilson_allows(seed):
    rng = np.random.default_rng(seed)
    scores, promise = np.round(rng.normal(0, 3, 150), 1), rng.uniform(0.5, 0.97)
    probabilities = expit(scores)
    is_true = rng.random(150) < probabilities
    outcomes = one_label_each(np.zeros(150, int), 1)._replace(values=is_true * 1.0)
    held_out = HeldOut(
        SimpleNamespace(family_numbers=np.arange(150), n_newest=0), Pairs(outcomes, *np.ones((3, 150))), scores
    )
    found = promised_parameters(SimpleNamespace(shape=(1, 1)), held_out, promise, np.zeros(150, bool))

    def is_safe(applied):
        test = binomtest(int(is_true[applied].sum()), int(applied.sum()), alternative="greater")
        return test.proportion_ci(0.95, "wilson").low >= promise

    safe = [lowest for lowest in probabilities if is_safe(probabilities >= lowest)]
    np.testing.assert_array_equal(probabilities > found.thresholds[0], probabilities >= min(safe, default=2))
    assert found.is_kept == bool(safe)


@given(seeds)
def test_a_rows_labels_count_as_a_cluster(seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.integers(8, size=40), rng.uniform(0.5, 1, 40)
    right = weights * (rng.random(40) < rng.random(8)[rows] ** 2)
    for n, found in enumerate(_effective_sizes(rows, weights, right), 1):
        hits, applied = np.bincount(rows[:n], right[:n]), np.bincount(rows[:n], weights[:n])
        p, size = hits.sum() / applied.sum(), applied.sum() ** 2 / (weights[:n] ** 2).sum()
        variance = ((hits - p * applied) ** 2).sum() / applied.sum() ** 2
        assert found == pytest.approx(min(size, p * (1 - p) / variance) if variance > 1e-20 else size)


@pytest.mark.filterwarnings("ignore:no threshold keeps")
@pytest.mark.parametrize("has_times", [False, True])
@pytest.mark.parametrize("one_label_errs", [False, True])
def test_with_times_a_labels_rows_count_as_a_cluster(has_times, one_label_errs):
    """Each of ten labels is given to 100 rows, and a tenth of those are wrong."""
    rows = np.arange(1000)
    is_right = rows >= 100 if one_label_errs else rows % 10 > 0
    outcomes = one_label_each(rows // 100, 10)._replace(values=is_right * 1.0)
    sample = SimpleNamespace(family_numbers=rows, n_newest=1000 * has_times)
    held_out = HeldOut(sample, Pairs(outcomes, *np.ones((3, 1000))), np.zeros(1000))
    found = promised_parameters(SimpleNamespace(shape=(10, 1)), held_out, 0.8, np.zeros(1000, bool))
    assert found.is_kept != (has_times and one_label_errs)


def test_with_times_a_label_that_is_steadily_harder_costs_no_recall():
    rng = np.random.default_rng(0)
    cues = rng.integers(3, size=12_000)
    X = np.c_[np.eye(3)[cues], rng.poisson(0.03, (12_000, 200))]
    Y = (X[:, :3] * rng.random((12_000, 1)) > [0.01, 0.1, 0.18]).astype(int)
    model = fb.BinaryRelevance(min_precision=0.87).fit(X[:10_000], Y[:10_000], times=np.arange(10_000))
    assert fb.metrics.report(Y[10_000:], model.predict(X[10_000:])).micro_recall > 0.95


@pytest.mark.parametrize("base", [None, fb.MultinomialNB(), LogisticRegression()], ids=str)
def test_it_holds_on_new_rows(split, base):
    X, Y, queries, truth = split
    model = fb.BinaryRelevance(base, min_precision=0.85).fit(X, Y)
    assert 0.83 < fb.metrics.report(truth, model.predict(queries)).micro_precision < 0.92


def test_it_is_set_again_after_an_update_and_is_saved(split, tmp_path):
    X, Y, *_ = split
    model = fb.BinaryRelevance(min_precision=0.85).fit(X[:2000], Y[:2000])
    before = model.threshold_[0]
    fb.save(model, tmp_path / "model", trainable=True)
    model = fb.load(tmp_path / "model")
    assert model.threshold_[0] == before
    after = model.partial_fit(X[2000:], Y[2000:]).threshold_[0]
    assert before != after == pytest.approx(fb.BinaryRelevance(min_precision=0.85).fit(X, Y).threshold_[0], abs=1e-3)


@pytest.mark.parametrize("n_rows", [2, 500])
def test_a_promise_that_cannot_be_kept_warns_and_applies_nothing(split, n_rows):
    X, Y = split[0][:n_rows], np.random.default_rng(0).integers(2, size=(n_rows, 3))
    with pytest.warns(UserWarning, match=r"no threshold keeps min_precision=0.9.*best held-out precision is \d"):
        model = fb.BinaryRelevance(min_precision=0.9).fit(X, Y)
    assert not model.predict(X).any()


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"min_precision": 90}, [["a"], []], "from 0 to 1, not 90"),
        ({"min_precision": 0.9, "threshold": 0.5}, [["a"], []], "threshold=0.5 would do nothing"),
        ({"min_precision": 0.9}, ["a", "b"], "min_precision is for tags"),
    ],
)
def test_refusals(settings, y, message):
    with pytest.raises(ValueError, match=message):
        fb.BinaryRelevance(**settings).fit(np.eye(2), y)


def test_the_curve_by_hand():
    probabilities = sp.csr_array([[0.9, 0.6, 0], [0.3, 0, 0.2], [0, 0, 0]])
    tags = [["a"], ["c", "unseen"], ["b"]]
    curve = fb.metrics.threshold_curve(tags, probabilities, [0.1, 0.6, 0.95], labels=list("abc"))
    np.testing.assert_equal(curve[1:], [[2 / 4, 1, np.nan], [2 / 4, 1 / 4, 0], [2 / 3, 1 / 3, 0]])
    with pytest.raises(ValueError, match="probabilities has shape"):
        fb.metrics.threshold_curve(np.eye(2), probabilities)


def test_the_plot_draws_the_curve():
    from matplotlib.figure import Figure

    ax = fb.plot.threshold_curve([[1, 0], [0, 1]], [[0.9, 0.6], [0.1, 0.3]], [0.5, 0.2], ax=Figure().subplots())
    drawn = {line.get_label(): line.get_ydata().tolist() for line in ax.lines}
    assert drawn == {"precision": [2 / 3, 0.5], "recall": [1, 0.5], "rows tagged": [1, 0.5]}


@pytest.mark.parametrize("base", [None, fb.MultinomialNB()], ids=str)
def test_repeated_rows_do_not_flatter_it(split, base):
    X, Y, queries, truth = split
    model = fb.BinaryRelevance(base, min_precision=0.75).fit(X[:2000], Y[:2000])
    for _ in range(3):
        model.partial_fit(X[:1000], Y[:1000])
    assert fb.metrics.report(truth, model.predict(queries)).micro_precision > 0.73


def test_a_few_rows_that_all_repeat_cannot_test_it(split):
    X, Y, queries, _ = split
    rows = np.arange(500) % 50
    with pytest.warns(UserWarning, match="100% of the rows were learned more than once"):
        assert not fb.BinaryRelevance(min_precision=0.75).fit(X[rows], Y[rows]).predict(queries).nnz
