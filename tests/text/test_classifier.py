import inspect
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import fastbayes as fb
from fastbayes._persistence.model_file import estimator_classes
from tests.support import as_tags, as_texts

X, Y = fb.datasets.make_corpus(300, 200, 8, words=12, tags=2)
TEXTS, TAGS, CLASSES = as_texts(X), as_tags(Y), Y.argmax(axis=1) % 3
SMALL = {"n_features": 4096, "ngrams": 2}


def dense(result):
    return [part.toarray() if sp.issparse(part) else part for part in (result if type(result) is tuple else [result])]


@pytest.mark.parametrize(
    ("model", "y", "methods", "attribute"),
    [
        (None, TAGS, ["predict_labels", "predict_top_k", "decision_function"], "threshold_"),
        (fb.MultinomialNB(), CLASSES, ["predict_log_proba", "predict_joint_log_proba"], "class_count_"),
        (fb.CircularChain(), TAGS, ["predict_cycles"], "order_"),
        (fb.LabelPowerset(), TAGS, ["predict_set_proba"], "label_sets_"),
        (fb.BayesDecision(fb.BernoulliNB()), CLASSES, ["predict_risk"], "classes_"),
    ],
)
def test_it_is_its_model_on_hashed_counts_also_from_a_file(model, y, methods, attribute, tmp_path):
    counts, tagger = fb.TextHasher(**SMALL).transform(TEXTS), fb.TextClassifier(model, **SMALL).fit(TEXTS, y)
    assert model is None or not model.__sklearn_is_fitted__()
    model = clone(model or fb.BinaryRelevance()).fit(counts, y)
    fb.save(tagger, tmp_path / "model")
    for copy in tagger, fb.load(tmp_path / "model"), pickle.loads(pickle.dumps(tagger)):
        for name in "predict", "predict_proba", *methods:
            np.testing.assert_equal(dense(getattr(copy, name)(TEXTS)), dense(getattr(model, name)(counts)))
        np.testing.assert_equal(getattr(copy, attribute), getattr(model, attribute))
        assert (copy.score(TEXTS, y), repr(copy)) == (model.score(counts, y), repr(tagger))


def test_it_has_a_method_where_its_model_has():
    for kind in set(estimator_classes().values()) - {fb.TextClassifier}:
        model = kind(fb.MultinomialNB()) if kind is fb.BayesDecision else kind()
        methods = {name for name in dir(kind) if name[0].islower() and inspect.isfunction(getattr(kind, name))}
        for name in methods - {"set_fit_request", "set_partial_fit_request", "set_score_request", "probability_table"}:
            assert hasattr(fb.TextClassifier(model), name) == hasattr(model, name), (kind, name)
    assert not hasattr(fb.TextClassifier(fb.MultinomialNB()), "decision_function")
    assert not hasattr(fb.TextClassifier(fb.LocalNB()), "partial_fit")
    assert not hasattr(fb.TextClassifier(), "classes_")
    with pytest.raises(NotFittedError, match="TextClassifier"):
        fb.TextClassifier().predict_labels(TEXTS)
    with pytest.raises(ValueError, match="put LogisticRegression in BinaryRelevance"):
        fb.TextClassifier(LogisticRegression()).fit(TEXTS, CLASSES)


def test_batches_shards_and_forgetting_give_one_fit(tmp_path):
    new = fb.TextClassifier(**SMALL)
    fb.save(clone(new).fit(TEXTS[:100], TAGS[:100]), tmp_path / "model", trainable=True)
    first, rest = fb.load(tmp_path / "model"), clone(new).fit(TEXTS[100:], TAGS[100:])
    merged = fb.merge([clone(new).partial_fit([], []), first, rest])
    grown = first.partial_fit([*TEXTS[100:], "secret"], [*TAGS[100:], ["odd"]]).forget(["secret"], [["odd"]])
    for model in merged, grown:
        np.testing.assert_allclose(model.predict_proba(TEXTS), new.fit(TEXTS, TAGS).predict_proba(TEXTS), atol=1e-4)
        assert repr(model) == repr(new)


@pytest.mark.parametrize("change", [{"ngrams": 1}, {"n_features": 64}])
def test_other_hashing_does_not_mix_in(change):
    model = fb.TextClassifier(**SMALL).fit(TEXTS, TAGS)
    before, ((name, value),) = model.predict_proba(TEXTS), change.items()
    with pytest.raises(ValueError, match=f"{name} is {SMALL[name]} in one and {value} in the other"):
        fb.merge([model, clone(model).set_params(**change).fit(TEXTS, TAGS)])
    with pytest.raises(ValueError, match="TextClassifier"):
        fb.merge([model.estimator_, model])
    with pytest.raises(ValueError, match=f"counted differently: {name}"):
        model.set_params(**change).partial_fit(TEXTS, TAGS)
    np.testing.assert_array_equal(model.predict_proba(TEXTS), before)


def test_an_assigned_threshold_holds():
    model = fb.TextClassifier(**SMALL).fit(TEXTS, TAGS)
    model.threshold_ = 0.99
    np.testing.assert_array_equal(model.predict(TEXTS).toarray(), model.predict_proba(TEXTS) > 0.99)


@pytest.mark.parametrize("n_features", [3, 4096])
def test_explain_names_words(n_features):
    texts, tags = ["Rye bread", "white bread", "steak and fries", "more steak"] * 5, [["baking"]] * 2 + [["meat"]] * 2
    model = fb.TextClassifier(n_features=n_features, ngrams=2).fit(texts, tags * 5)
    queries = ["Cre\u0300me STEAK, bread bread", None]
    (words, nothing), remainder = model.explain(queries, "baking")
    assert set(words) == {"crème", "steak", "bread", "crème steak", "steak bread", "bread bread"}
    assert (nothing, list(words.values())) == ({}, sorted(words.values(), reverse=True))
    assert n_features == 3 or next(iter(words)) == "bread"
    np.testing.assert_allclose(np.add(remainder, [sum(words.values()), 0]), model.decision_function(queries)[:, 0])


def test_in_a_search():
    grid = {"ngrams": [1, 2], "estimator__alpha": [0.1]}
    search = GridSearchCV(fb.TextClassifier(fb.MultinomialNB(), n_features=4096), grid, cv=2)
    assert search.fit(TEXTS, Y[:, [0]].toarray().ravel()).best_score_ > 0.6


def test_its_model_may_be_fitted_by_itself_to_counts_of_another_width():
    tagger = fb.TextClassifier(n_features=2**16).fit(["rye dough", "sear steak"], [["bread"], ["meat"]])
    hasher = fb.TextHasher(n_features=64)
    tagger.estimator_.fit(hasher.transform(["green tea", "red wine"]), [["tea"], ["wine"]])
    expected = tagger.estimator_.predict_top_k(hasher.transform(["wine"]))
    np.testing.assert_equal(tagger.predict_top_k(["wine"]), expected)
    assert tagger.classes_[expected[0][0, 0]] == "wine"


def test_a_block_of_late_labels_that_fails_changes_nothing():
    tagger = fb.TextClassifier(n_features=64).fit(["rye dough", "sear steak"], [["bread"], ["meat"]])
    before = tagger.state_
    with pytest.raises(ValueError, match="2 rows"), tagger.updating("from_now") as later:
        later.add(["green tea"], [["tea"]]).add(["red", "wine"], [["wine"]])
    assert tagger.state_ is before
    with tagger.updating("from_now") as later:
        later.add(["green tea"], [["tea"]]).add(["red wine"], [["wine"]])
    at_once = fb.TextClassifier(n_features=64).fit(["rye dough", "sear steak"], [["bread"], ["meat"]])
    at_once.partial_fit(["green tea", "red wine"], [["tea"], ["wine"]], new_labels="from_now")
    np.testing.assert_allclose(tagger.predict_proba(["tea", "rye"]), at_once.predict_proba(["tea", "rye"]), atol=1e-6)


def test_a_subclass_reaches_the_models_methods_by_super():
    class Doubling(fb.TextClassifier):
        def decision_function(self, X):
            return 2 * super().decision_function(X)

    expected = 2 * fb.TextClassifier().fit(TEXTS, CLASSES).decision_function(TEXTS)
    np.testing.assert_array_equal(Doubling().fit(TEXTS, CLASSES).decision_function(TEXTS), expected)


def test_a_decision_rule_sees_the_priors_of_the_model_inside():
    tagger = fb.TextClassifier(fb.BinaryRelevance(fb.MultinomialNB(class_prior=[0.1, 0.9])))
    texts, classes = ["knead dough"] * 6 + ["sear steak"] * 2, ["bread"] * 6 + ["meat"] * 2
    assert fb.BayesDecision(tagger, rule="majority").fit(texts, classes).predict(["dough"]).tolist() == ["meat"]
