from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from scipy.special import softmax
from sklearn.mixture import GaussianMixture

import fastbayes as fb
from fastbayes._kernels.scoring.mixtures import expect
from tests.reference.gaussian import gaussian_joint, log_priors, mixture_step, moments
from tests.reference.naive import bernoulli_joint, categorical_joint, multinomial_joint
from tests.support import mixed_table, one_hot, seeds

COUNTS = {"calls": "multinomial", "mails": "multinomial", "new": "bernoulli"}


def reference_joint(table, members, weights):
    size, new, counts = (table[names].to_numpy(float) for names in (["size"], ["new"], ["calls", "mails"]))
    codes = np.column_stack([pd.factorize(table[name])[0] for name in ("colour", "doors")])
    codes, priors = np.where(codes < 0, np.nan, codes), log_priors(members, weights)
    return (
        gaussian_joint(size, members, weights, size, 1e-9 * moments(size[:, 0], weights)[1])
        + categorical_joint(codes, members, weights, codes, seen_only=True)
        + bernoulli_joint(new, members, weights, new)
        + multinomial_joint(counts, members, weights, counts)
        - 3 * priors
    )


@settings(max_examples=15)
@given(seeds)
def test_classes_and_labels_equal_the_sum_of_the_references(seed):
    (table, y), weights = mixed_table(120, seed), np.random.default_rng(seed).uniform(0.1, 3, 120)
    model = fb.MixedNB(likelihoods=COUNTS).fit(table, y, weights)
    np.testing.assert_allclose(model.predict_joint_log_proba(table), reference_joint(table, one_hot(y), weights))
    Y = np.column_stack([y > 0, y < 2]).astype(int)
    log_odds = fb.BinaryRelevance(fb.MixedNB(likelihoods=COUNTS)).fit(table, Y, weights).decision_function(table)
    np.testing.assert_allclose(
        log_odds, reference_joint(table, Y, weights) - reference_joint(table, 1 - Y, weights), atol=1e-4
    )


def test_likelihoods_go_by_the_type_of_the_column():
    table, y = mixed_table()
    table = table.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(y, "D"), band=pd.cut(table["size"], 3))
    model = fb.MixedNB(likelihoods={5: "categorical"}).fit(table, y)
    assert [name for name, kind in model.likelihoods_.items() if kind == "gaussian"] == ["size", "calls", "day"]
    assert model.score(table, y) > 0.95


FORMS = {
    "polars": lambda table: pl.from_pandas(table.astype({"doors": float})).with_columns(
        pl.col("colour").cast(pl.Categorical)
    ),
    "arrow": lambda table: pl.from_pandas(table.astype({"doors": float})).to_arrow(),
    "nullable": lambda table: table.convert_dtypes(),
    "objects": lambda table: table.astype(object),
    "array": lambda table: table.to_numpy(object),
    "lists": lambda table: table.astype(object).where(table.notna(), None).to_numpy().tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_model(form):
    table, y = mixed_table()
    expected = fb.MixedNB().fit(table, y)
    model = fb.MixedNB(likelihoods={2: "categorical"}).fit(FORMS[form](table), y)
    np.testing.assert_allclose(model.predict_proba(table), expected.predict_proba(table), atol=1e-12)
    np.testing.assert_allclose(expected.predict_proba(FORMS[form](table)), expected.predict_proba(table), atol=1e-12)


@pytest.mark.filterwarnings("ignore:column .colour. has no say")
def test_missing_and_unseen_values_are_summed_out():
    table, y = mixed_table()
    model, rest = fb.MixedNB().fit(table, y), table.drop(columns=["colour", "size"])
    expected = fb.MixedNB().fit(rest, y).predict_proba(rest)
    for colour in None, np.nan, "mauve":
        np.testing.assert_allclose(model.predict_proba(table.assign(colour=colour, size=None)), expected, atol=1e-12)


@pytest.mark.parametrize("wrap", [lambda base: base, lambda base: fb.BinaryRelevance(base, calibrate=True)])
def test_categories_may_come_in_any_batch_or_shard(wrap):
    table, y = mixed_table()
    expected = wrap(fb.MixedNB(likelihoods=COUNTS)).fit(table, y).predict_proba(table)
    parts = [np.flatnonzero(table["colour"].fillna("red") == name) for name in ("red", "blue", "grey", "green")]
    streamed = wrap(fb.MixedNB(likelihoods=COUNTS))
    for rows in parts:
        streamed.partial_fit(table.iloc[rows], y[rows])
    merged = fb.merge(wrap(fb.MixedNB(likelihoods=COUNTS)).fit(table.iloc[rows], y[rows]) for rows in parts[::-1])
    for model in streamed, merged:
        np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-5)


def test_the_callers_array_is_not_written_to_and_may_be_sparse():
    X, y = np.random.default_rng(0).poisson(1, (60, 4)) * 1.5, np.arange(60) % 2
    likelihoods, before = dict(enumerate(["categorical", "histogram", "bernoulli", "mixture"])), X.copy()
    dense, sparse = (fb.MixedNB(likelihoods=likelihoods).fit(x, y).predict_proba(x) for x in (X, sp.csr_array(X)))
    np.testing.assert_array_equal(X, before)
    np.testing.assert_allclose(sparse, dense)


def test_a_histogram_has_bins_of_equal_weight_and_open_ends():
    X, y = np.arange(12.0)[:, None] ** 2, np.array([0] * 5 + [1] * 7)
    model = fb.MixedNB(likelihoods="histogram", n_bins=3, priors="uniform").fit(X, y)
    bins = np.array([[5, 2, 1], [1, 4, 5]]) / [[8], [10]]
    queries = [[-1e9], [12.4], [12.6], [1e9]]  # the first border lies midway between 9 and 16
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba(queries)), bins.T[[0, 0, 1, 2]] / 2)


@given(seeds)
def test_the_expectation_step_equals_the_reference(seed):
    rng = np.random.default_rng(seed)
    n, (shares, means, variances) = rng.integers(1, 400), rng.uniform(0.2, 2, (3, rng.integers(1, 5)))
    values, weights = rng.normal(size=n), rng.random(n)
    components = np.column_stack([means, (2 * variances) ** -0.5, np.log(shares / np.sqrt(2 * np.pi * variances))])
    values.flags.writeable = weights.flags.writeable = False
    likelihood = expect(components, values, weights, np.empty((3, 128)), sums := np.zeros_like(components))
    logs, parts = mixture_step(values, weights, shares, means, variances)
    assert likelihood == pytest.approx(weights @ logs)
    np.testing.assert_allclose(sums.T, [(parts * (values[:, None] - means) ** power).sum(axis=0) for power in range(3)])


def test_mixtures_equal_scikit_learns_and_tell_apart_what_a_gaussian_cannot():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    x = np.where(y, rng.normal(size=4000) * 2 + 20 * (rng.random(4000) < 0.05), rng.normal(rng.choice([-4, 4], 4000)))
    X = x[:, None]
    model = fb.MixedNB(likelihoods="mixture").fit(X, y)
    theirs = [GaussianMixture(2, tol=1e-8, random_state=0).fit(X[y == k]).score_samples(X) for k in (0, 1)]
    np.testing.assert_allclose(model.predict_proba(X), softmax(np.transpose(theirs), axis=1), atol=2e-3)
    assert model.score(X, y) > 0.85 > 0.7 > fb.MixedNB().fit(X, y).score(X, y)
    one = fb.MixedNB(likelihoods="mixture", n_components=1).fit(X, y)
    np.testing.assert_allclose(one.predict_joint_log_proba(X), fb.MixedNB().fit(X, y).predict_joint_log_proba(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"likelihoods": "normal"}, "likelihoods must be one of"),
        ({"likelihoods": {"size": None}}, r"likelihoods\['size'\] must be one of"),
        ({"likelihoods": {"sise": "mixture"}}, "names the column 'sise', which X lacks: it has 'size'"),
        ({"likelihoods": "gaussian"}, r"row \d: column 'colour' is '\w+', but the model takes it as numbers"),
        ({"likelihoods": {"colour": "bernoulli"}}, "column 'colour' cannot be 'bernoulli'"),
        ({"likelihoods": {"size": "multinomial"}}, r"row \d+: column 0 is -.*Negative"),
        ({"n_bins": 4}, "n_bins would do nothing"),
        ({"n_components": 3}, "n_components would do nothing"),
        ({"likelihoods": "histogram", "n_bins": 1}, "n_bins must be"),
    ],
)
def test_wrong_settings_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fb.MixedNB(**arguments).fit(*mixed_table())


def test_alpha_needs_a_column_to_smooth():
    with pytest.raises(ValueError, match="alpha would do nothing"):
        fb.MixedNB(alpha=2).fit([[1.0], [2.0]], [0, 1])


def test_a_column_that_changes_its_type_is_refused():
    table, y = mixed_table()
    model = fb.MixedNB().fit(table, y)
    with pytest.raises(ValueError, match=r"row 0: column 'colour' is 1\.0, but the model knows it as text"):
        model.predict(table.assign(colour=1))
    with pytest.raises(ValueError, match="row 0: column 'calls' is 'many', but the model takes it as numbers"):
        model.partial_fit(table.assign(calls="many"), y)
    with pytest.raises(ValueError, match="column 'doors' is nominal in one model and numeric in another"):
        fb.merge([model, fb.MixedNB().fit(table.astype({"doors": float}), y)])


def test_a_column_is_not_lost_silently():
    y = np.arange(40) % 2
    days = pd.DataFrame({"day": [date(2020, 1, 1 + k) for k in y]})
    assert fb.MixedNB().fit(days, y).score(pl.from_pandas(days), y) == 1
    model = fb.MixedNB(likelihoods="categorical").fit(0.1 * y[:, None] + 0.1, y)
    with pytest.raises(ValueError, match="in column 0, the model has seen none of its values"):
        model.predict(np.float32(0.1 * y[:, None] + 0.1))
    with pytest.raises(ValueError, match="row 0: column 0 is too large"):
        model.fit(2**60 + y[:, None], y)
    with pytest.raises(ValueError, match="lazy dataframe"):
        model.fit(pl.from_pandas(days).lazy(), y)
