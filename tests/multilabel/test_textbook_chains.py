"""Uncalibrated chains equal the lecture's formulas, fused and cloned."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, rel_entr
from sklearn import multioutput, naive_bayes
from sklearn.linear_model import LogisticRegression

import fastbayes as fb
from tests.reference import chains as reference
from tests.reference.gaussian import gaussian_joint
from tests.reference.naive import bernoulli_joint, multinomial_joint
from tests.support import one_hot, seeds

BASES = {
    "bernoulli": (fb.BernoulliNB(alpha=0.5), lambda *data: bernoulli_joint(*data, 0.5), 0.5),
    "multinomial": (fb.MultinomialNB(), multinomial_joint, 1),
    "gaussian": (
        fb.GaussianNB(var_smoothing=0.1),
        lambda X, *more: gaussian_joint(X, *more, 0.1 * X.var(axis=0).max()),
        1,
    ),
    "cloned": (naive_bayes.BernoulliNB(alpha=0.5), lambda *data: bernoulli_joint(*data, 0.5), 0.5),
}


class Problem:
    """Labels, or targets of up to four classes, that depend on each other; with the reference's conditionals."""

    def __init__(self, seed, base, has_classes):
        rng = self.rng = np.random.default_rng(seed)
        self.n_nodes, n_rows = int(rng.integers(2, 6)), 60
        self.sizes = rng.integers(2, 5, self.n_nodes) if has_classes and base != "cloned" else [2] * self.n_nodes
        hidden = rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, self.n_nodes)) + rng.normal(
            size=(n_rows, self.n_nodes)
        )
        cuts = [
            np.quantile(column, np.linspace(0, 1, size + 1)[1:-1] ** rng.uniform(0.2, 1))
            for column, size in zip(hidden.T, self.sizes, strict=True)
        ]
        self.Y = np.column_stack(list(map(np.digitize, hidden.T, cuts)))
        self.X = rng.poisson(np.exp(0.2 * hidden @ rng.normal(size=(self.n_nodes, 7)) / self.n_nodes)) * 1.0
        self.weights, self.queries = rng.uniform(0.5, 2, n_rows), self.X[:8]
        self.estimator, joint, self.alpha = BASES[base]
        self.evidence = [joint(self.X, one_hot(column), self.weights, self.queries) for column in self.Y.T]
        self.kind = "multidimensional" if has_classes else "indicator"

    def fit(self, model, **arguments):
        return model(self.estimator, target_type=self.kind, **arguments).fit(self.X, self.Y, self.weights)

    def conditionals(self, row):
        evidence = [scores[row] for scores in self.evidence]
        cached = cache(
            lambda i, known: reference.conditional(evidence, self.Y, self.weights, i, dict(known), self.alpha)
        )
        return lambda i, known: cached(i, tuple(known.items()))

    def assert_equal(self, model, results):
        values, conditionals, *_ = zip(*results, strict=True)
        assert model.predict(self.queries).tolist() == list(values)
        expected = [np.exp(np.array(column)) for column in zip(*conditionals, strict=True)]
        found = model.predict_proba(self.queries)
        if self.kind == "indicator":
            np.testing.assert_allclose(found.T, [column[:, 1] for column in expected], atol=1e-5)
        else:
            np.testing.assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-9)


problems = st.builds(Problem, seeds, st.sampled_from(list(BASES)), st.booleans())


@given(problems, st.sampled_from([1, 2, 10]))
def test_plain_and_circular_chains(problem, max_cycles):
    order = problem.rng.permutation(problem.n_nodes).tolist()
    results = [reference.chain(problem.conditionals(row), order, max_cycles) for row in range(8)]
    problem.assert_equal(model := problem.fit(fb.CircularChain, order=order, max_cycles=max_cycles), results)
    assert list(zip(*model.predict_cycles(problem.queries), strict=True)) == [result[2:] for result in results]
    if max_cycles == 1:
        problem.assert_equal(problem.fit(fb.ClassifierChain, order=order), results)


@given(problems)
def test_greedy_inference_and_log_probability_on_any_graph(problem):
    order = problem.rng.permutation(problem.n_nodes).tolist()
    parents = {i: sorted(j for j in order[:place] if problem.rng.random() < 0.6) for place, i in enumerate(order)}
    model = problem.fit(fb.BayesianChain, structure=parents)
    assert model.parents_ == parents
    problem.assert_equal(model, [reference.chain(problem.conditionals(row), order, 1, parents) for row in range(8)])
    expected = [reference.log_probability(problem.conditionals(row), parents, problem.Y[row]) for row in range(8)]
    np.testing.assert_allclose(model.log_probability(problem.queries, problem.Y[:8]), expected, atol=1e-4)


@settings(max_examples=40)
@given(problems)
def test_exact_inference_on_the_chow_liu_tree_equals_brute_force(problem):
    model = problem.fit(fb.BayesianChain, inference="exact")
    parents, results = model.parents_, []
    for conditional in map(problem.conditionals, range(8)):
        best = reference.most_probable(conditional, parents, problem.sizes)
        results.append((best, [conditional(i, {j: best[j] for j in parents[i]}) for i in parents]))
    problem.assert_equal(model, results)

    tables = [[(one_hot(a).T * problem.weights) @ one_hot(b) for b in problem.Y.T] for a in problem.Y.T]
    shares = [[table / table.sum() for table in row] for row in tables]
    information = np.array([[rel_entr(p, np.outer(p.sum(axis=1), p.sum(axis=0))).sum() for p in row] for row in shares])
    assert parents[0] == []
    assert sum(information[i, j] for i in parents for j in parents[i]) == pytest.approx(
        reference.tree_information(information), abs=1e-6
    )


@settings(max_examples=25)
@given(seeds)
def test_the_circular_chain_converges_to_a_fixed_point(seed):
    X, Y = fb.datasets.make_corpus(150, 60, 25, words=5, seed=seed)
    weights, labels = np.random.default_rng(seed).uniform(0.5, 2, 150), Y.toarray()
    model = fb.CircularChain(fb.BernoulliNB(), order="random", random_state=seed, max_cycles=100).fit(X, Y, weights)
    assert model.predict_cycles(X)[1].all()
    predicted, features = model.predict(X).toarray(), X.toarray()
    for i in np.flatnonzero(labels.any(axis=0)):
        train, asked = (np.c_[features, np.delete(some, i, axis=1)] for some in (labels, predicted))
        log_odds = np.diff(bernoulli_joint(train, one_hot(labels[:, i]), weights, asked))[:, 0]
        np.testing.assert_allclose(model.predict_proba(X)[:, i], expit(log_odds), atol=1e-4)
        assert (predicted[:, i] == (log_odds > 0))[np.abs(log_odds) > 1e-3].all()


@pytest.mark.parametrize("estimator", [fb.BernoulliNB(), LogisticRegression()])
def test_the_plain_chain_is_scikit_learns(estimator):
    X, Y = fb.datasets.make_corpus(500, 300, 12, words=20)
    order, theirs = (
        list(range(12))[::-1],
        naive_bayes.BernoulliNB() if isinstance(estimator, fb.BernoulliNB) else estimator,
    )
    theirs = multioutput.ClassifierChain(theirs, order=order).fit(X := sp.csr_matrix(X, dtype=float), Y.toarray())
    ours = fb.ClassifierChain(estimator, order=order).fit(X, Y)
    np.testing.assert_array_equal(ours.predict(X).toarray(), theirs.predict(X))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


def test_clones_see_each_class_of_a_target_in_a_column_of_its_own():
    problem = Problem(3, "multinomial", True)
    X, Y = problem.X, np.c_[problem.Y[:, 0] + 2 * problem.Y[:, 1], problem.Y[:, 1]]
    model = fb.ClassifierChain(LogisticRegression()).fit(X, Y)
    assert len(model.classes_[0]) > 2
    second = LogisticRegression().fit(np.c_[X, one_hot(Y[:, 0])], Y[:, 1])
    expected = second.predict_proba(np.c_[X, model.predict(X)[:, [0]] == model.classes_[0]])
    np.testing.assert_allclose(model.predict_proba(X)[1], expected, atol=1e-9)
