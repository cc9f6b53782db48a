"""Models of known densities, tables of probabilities, explanations of a TAN, and decision regions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from matplotlib.figure import Figure
from scipy.special import logit
from scipy.stats import multivariate_normal, norm

import fastbayes as fb
from tests.support import mixed_table, seeds


@given(seeds)
def test_known_densities(tmp_path, seed):
    rng = np.random.default_rng(seed)
    n_classes, width = rng.integers(1, 5, 2)
    means, roots = rng.normal(size=(n_classes, width)), rng.normal(size=(n_classes, width, width))
    covariances, priors = roots @ roots.mT + np.eye(width), rng.dirichlet(np.ones(n_classes))
    covariances = covariances[0] if seed % 2 else covariances
    names, X = rng.permutation(list("abcd")[:n_classes]), rng.normal(size=(9, width))
    fb.save(fb.GaussianBayes.from_parameters(means, covariances, priors, names), tmp_path / "model")
    model, order = fb.load(tmp_path / "model"), np.argsort(names)
    each = np.broadcast_to(covariances, roots.shape)
    expected = np.column_stack([multivariate_normal(means[k], each[k]).logpdf(X) + np.log(priors[k]) for k in order])
    np.testing.assert_allclose(model.predict_joint_log_proba(X), expected, atol=1e-9)
    np.testing.assert_allclose(model.means_, means[order])
    np.testing.assert_allclose(model.covariance_, covariances if seed % 2 else covariances[order], atol=1e-6)
    np.testing.assert_allclose(model.decay(1).predict_joint_log_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"priors": [0.5, 0.6]}, "priors must be 'uniform' or probabilities that sum to 1"),
        ({"priors": [1.0]}, "priors must be 'uniform' or 2 probabilities"),
        ({"priors": None}, "priors must be"),
        ({"means": [[0, np.nan], [1, 1]]}, "means must be finite"),
        ({"means": [[0, 1], [1]]}, "means must be an array of numbers"),
        ({"covariances": [1, 1]}, r"covariances must have the shape \(2, 2, 2\) or \(2, 2\)"),
        ({"covariances": [[1, 0.5], [0, 1]]}, "the covariance is not symmetric"),
        ({"covariances": [np.eye(2), [[1, 2], [2, 1]]]}, "covariance of class 1 is not positive definite"),
        ({"classes": ["a", "a"]}, "classes must be 2 different values"),
    ],
)
def test_parameters_that_are_no_distribution(changes, message):
    with pytest.raises(ValueError, match=message):
        fb.GaussianBayes.from_parameters(
            **{"means": np.eye(2), "covariances": np.eye(2), "priors": "uniform"} | changes
        )


@pytest.fixture(scope="module")
def complete():
    table, y = mixed_table()
    is_whole = table.notna().all(axis=1)
    return table[is_whole], y[is_whole]


@pytest.mark.parametrize(
    "model", [fb.TAN(), fb.BAN(structure={"colour": ["new", "doors"], "calls": ["size"]})], ids=str
)
def test_a_networks_tables_multiply_to_its_joint_probability(complete, model):
    table, y = complete
    model.fit(table, y)
    tables = {feature: model.probability_table(feature) for feature in table}
    for row, expected in zip(table[:15].to_dict("records"), model.predict_joint_log_proba(table[:15]), strict=True):
        found = model.class_prior_.copy()
        for feature, probabilities in tables.items():
            for name in model.parents_[feature]:
                is_it = [
                    row[name] in v if isinstance(v, pd.Interval) else row[name] == v
                    for v in probabilities.index.get_level_values(name)
                ]
                probabilities = probabilities[is_it]
            found *= probabilities[row[feature]].to_numpy()
        np.testing.assert_allclose(np.log(found), expected)
    assert all(np.allclose(each.sum(axis=1), 1) for each in tables.values())


def test_the_tables_of_a_mixed_model_give_its_probabilities(complete):
    table, y = complete
    table = table.assign(twice=table["size"] ** 3, binned=table["size"] * 2)
    kinds = {
        "calls": "multinomial",
        "mails": "multinomial",
        "twice": "mixture",
        "binned": "histogram",
        "new": "bernoulli",
    }
    model, row = fb.MixedNB(likelihoods=kinds).fit(table, y), table.iloc[3]
    of = model.probability_table
    found = model.class_prior_ * norm.pdf(row["size"], of("size")["mean"], np.sqrt(of("size")["variance"]))
    for name in "colour", "doors", "binned":
        found *= of(name)[row[name]].to_numpy()
    found *= of("new").iloc[:, int(row["new"])].to_numpy()
    for name in "calls", "mails":
        found *= of(name)["probability"].to_numpy() ** row[name]
    mixture = of("twice")
    found *= (
        (mixture.weight * norm.pdf(row["twice"], mixture["mean"], np.sqrt(mixture.variance)))
        .groupby("class")
        .sum()
        .to_numpy()
    )
    np.testing.assert_allclose(found / found.sum(), model.predict_proba(table.iloc[3:4])[0], rtol=1e-6)
    with pytest.raises(ValueError, match="nothing"):
        of("nothing")


def test_a_tans_contributions():
    table, y = mixed_table()
    model = fb.TAN().fit(table, y > 0)
    contributions, remainder = model.explain(table, True)
    np.testing.assert_allclose(
        contributions.sum(axis=1) + remainder, logit(model.predict_proba(table)[:, 1]), atol=1e-9
    )
    np.testing.assert_allclose(remainder[table.notna().all(axis=1)], logit(model.class_prior_[1]))
    assert not contributions[table.isna()].any()


def test_regions_are_coloured_as_the_model_predicts():
    X, y = pd.DataFrame({"a": [0, 1, 9, 10.0], "$b$": [0, 1, 0, 1.0]}), ["_low", "_low", "high", "high"]
    ax = fb.plot.regions(fb.GaussianNB().fit(X, y), X, y, resolution=10, ax=Figure().subplots())
    image = ax.images[0].get_array()
    for dots, half in zip(ax.collections, (image[:, :5], image[:, 5:]), strict=True):
        np.testing.assert_allclose(half.reshape(-1, 3), np.tile(dots.get_facecolor()[0, :3], (50, 1)))
    assert [text.get_text().strip("\u200b ") for text in ax.get_legend().texts] == ["_low", "high"]
    assert ax.get_ylabel() == r"\$b\$"
    with pytest.raises(ValueError, match="two numeric features"):
        fb.plot.regions(fb.GaussianNB().fit(np.eye(3), [0, 1, 2]), np.eye(3), [0, 1, 2])
