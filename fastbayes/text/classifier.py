"""From texts to tags in one estimator."""

from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import wraps
from itertools import pairwise
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from fastbayes._base.classifier import Classifier
from fastbayes._base.model import Model, OnlyIfAdditive
from fastbayes._base.state import State
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.params import first_difference, params_of
from fastbayes._support.records import Record, require
from fastbayes._support.stored_names import stored_as
from fastbayes._support.types import Label
from fastbayes.multilabel.binary_relevance import BinaryRelevance
from fastbayes.text.buffers import in_chunks
from fastbayes.text.hasher import TextHasher


@stored_as("TextState")
@dataclass(frozen=True, eq=False)
class TextState(Record):
    """What a model file holds of a `TextClassifier`. The number of columns is the state's."""

    ngrams: int
    state: State

    def check(self) -> None:
        require(isinstance(self.state, State) and isinstance(self.state.estimator, Classifier), "model of the texts")
        TextHasher(n_features=self.state.columns.n_features, ngrams=self.ngrams).fit()


class _OnTexts:
    """The method of the same name of the model inside, taking texts. It exists where the model has it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, outer: Any, owner: type) -> Callable[..., Any]:
        def method(X: Any, *arguments: Any, **keywords: Any) -> Any:
            return getattr(outer.estimator_, self.name)(outer._hasher().transform(X), *arguments, **keywords)

        if outer is None:
            method.__doc__ = f"Hash the texts X, and call the model's `{self.name}`, if it has one."
            return method
        return wraps(getattr(outer._state.estimator if outer._state else outer._base(), self.name))(method)


class TextClassifier(Model):
    """A `TextHasher` in front of a model, with all of that model's methods and fitted attributes.

    X is a list or array of strings, or a pandas, polars or Arrow column. A missing text is an empty one.

    Parameters
    ----------
    estimator : a classifier of this package, optional
        The default is `BinaryRelevance()`, which takes tags or classes.
    n_features, ngrams
        As in `TextHasher`.
    n_jobs : int, optional
        Threads. None and -1 mean every core. That of `estimator` is not used.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> tagger = TextClassifier().fit(["knead the dough", "sear the steak"], [["bread"], ["meat", "grill"]])
    >>> tagger.classes_[tagger.predict_top_k(["Sticky dough"], k=1)[0]].tolist()
    [['bread']]
    """

    _trained_ngrams: int

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_features: int = 2**20,
        ngrams: int = 1,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.estimator = estimator
        self.n_features = n_features
        self.ngrams = ngrams
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch.

        Parameters
        ----------
        X : list, array or column of strings
        y : lists of tags, or any other target that `estimator` takes
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, None)

    @OnlyIfAdditive
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add texts. The result is that of one `fit` on all so far; new tags may come at any time.

        Parameters
        ----------
        X : list, array or column of strings
        y : lists of tags, or any other target that `estimator` takes
        classes : array, optional
            Adds classes that have no rows yet, or names the columns of a 0/1 matrix.
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        self
        """
        return self._train(X, self._state, lambda model, counts: model.partial_fit(counts, y, classes, sample_weight))

    @OnlyIfAdditive
    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take out texts that were learned, given with the tags and weights that they had.

        Parameters
        ----------
        X : list, array or column of strings
        y : lists of tags, or any other target that `estimator` takes
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        self
        """
        return self._train(X, self._fitted_state(), lambda model, counts: model.forget(counts, y, sample_weight))

    predict = _OnTexts()
    predict_labels = _OnTexts()
    predict_top_k = _OnTexts()
    predict_proba = _OnTexts()
    predict_proba_above = _OnTexts()
    predict_log_proba = _OnTexts()
    predict_joint_log_proba = _OnTexts()
    predict_set_proba = _OnTexts()
    predict_cycles = _OnTexts()
    predict_risk = _OnTexts()
    decision_function = _OnTexts()
    log_probability = _OnTexts()
    log_likelihood = _OnTexts()
    mahalanobis = _OnTexts()
    _decided = _OnTexts()
    _ranked_and_decided = _OnTexts()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the model's score: the share of texts whose tags, or class, are all right.

        Parameters
        ----------
        X : list, array or column of strings
        y : lists of tags, or any other target that `estimator` takes
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        exact_match : float
        """
        return self.estimator_.score(self._hasher().transform(X), y, sample_weight)

    def explain(self, X: Any, label: Label) -> tuple[list[dict[str, float]], Array]:
        """Split the log-odds of one label or class among the words of each text.

        Parameters
        ----------
        X : list, array or column of strings
        label : a value of `classes_`

        Returns
        -------
        contributions : list of dict
            A {word: contribution} for each text, largest first. Words in one column divide its contribution by
            their counts.
        remainder : array of shape (n_rows,)
            The prior and all else. With a text's contributions, it sums to the log-odds.
        """
        model = self.estimator_
        hasher = self._hasher()
        chunks = list(in_chunks(X))
        if not hasattr(model, "explain"):
            raise ValueError(f"{type(model).__name__} has no explain: its log-odds are no sum over the features")
        counts = hasher._counts(chunks)
        contributions, remainder = model.explain(counts, label)
        texts = (chunk.data[start:stop] for chunk in chunks for start, stop in pairwise(chunk.offsets))
        by_word = []
        for text, entries in zip(texts, pairwise(counts.indptr), strict=True):
            each = contributions.data[slice(*entries)] / counts.data[slice(*entries)]
            of_column = dict(zip(counts.indices[slice(*entries)].tolist(), each.tolist(), strict=True))
            words: Any = Counter()
            for word, column in hasher._named_columns(text):
                words[word] += of_column[column]
            by_word.append(dict(words.most_common()))
        return by_word, remainder

    @property
    def estimator_(self) -> Classifier:
        """The fitted model, which takes the hashed counts. What is assigned to it, or learned by it, takes effect."""
        self._fitted_state()
        model = vars(self)["_state"]
        model.n_jobs = self.n_jobs
        model.verbose = self.verbose
        return model

    @property
    def _state(self) -> State | None:
        """The state lives in `estimator_`, so that the two cannot differ."""
        model = vars(self).get("_state")
        return None if model is None else model._state

    @_state.setter
    def _state(self, state: State | None) -> None:
        self.__dict__["_state"] = None if state is None else self._around(state.estimator, state)

    @property
    def threshold_(self) -> Array:
        """That of the model. It can be assigned."""
        return self.estimator_.threshold_

    @threshold_.setter
    def threshold_(self, threshold: Any) -> None:
        model = self.estimator_
        if not hasattr(model, "threshold_"):
            raise AttributeError(f"{type(model).__name__} has no threshold_")
        model.threshold_ = threshold

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | ({"_state": self._state} if self._state else {})

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__(attributes)
        if "_state" in attributes:
            self._state = vars(self)["_state"]

    def __getattr__(self, name: str) -> Any:
        is_fitted_attribute = name.endswith("_") and not name.startswith("_") and not hasattr(type(self), name)
        if is_fitted_attribute and name not in ("n_features_in_", "feature_names_in_"):
            return getattr(self.estimator_, name)
        return object.__getattribute__(self, name)  # which fails again, in its own words

    def _base(self) -> Classifier:
        if not isinstance(self.estimator, Classifier | None):
            foreign = type(self.estimator).__name__
            raise ValueError(f"estimator must be one of fastbayes's classifiers: put {foreign} in BinaryRelevance")
        return BinaryRelevance() if self.estimator is None else self.estimator

    def _around(self, estimator: Classifier, state: State | None) -> Classifier:
        model = copy(estimator)
        model._state = state
        model.n_jobs = self.n_jobs
        model.verbose = self.verbose
        return model

    def _hasher(self) -> TextHasher:
        """Return the hasher that the model was trained with."""
        n_features = self._fitted_state().columns.n_features
        return TextHasher(n_features=n_features, ngrams=self._trained_ngrams, n_jobs=self.n_jobs, verbose=self.verbose)

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        return self._train(X, None, lambda model, counts: model._fit(counts, y, sample_weight, classes))

    def _train(self, X: Any, known: State | None, step: Callable[[Any, Any], Any]) -> Self:
        hasher = TextHasher(n_features=self.n_features, ngrams=self.ngrams, n_jobs=self.n_jobs, verbose=self.verbose)
        if known and (change := first_difference(params_of(self._hasher()), params_of(hasher))):
            raise ValueError(f"the batches would be counted differently: {change}")
        state = step(self._around(self._base(), known), hasher.transform(X))._state
        if state and not known and isinstance(name := getattr(X, "name", None), str) and name:
            state = replace(state, schema=Schema(text=(name,)))  # the command line then finds the column
        if known:  # in place, since a caller may hold `estimator_`
            self.estimator_.__dict__.update(vars(self._around(state.estimator, state)))
        else:
            self._state, self._trained_ngrams = state, int(self.ngrams)
        return self

    def _target_type(self) -> str:
        return self._base()._target_type()

    def _check_params(self) -> None:
        TextHasher(n_features=self.n_features, ngrams=self.ngrams).fit()
        self._base()._check_params()

    def _outcomes(self) -> list[Label]:
        return self.estimator_._outcomes()

    def _why_not_additive(self) -> str | None:
        return self._around(self._base(), self._state)._why_not_additive()

    def _trained_params(self) -> dict[str, object]:
        inner = super()._trained_params()
        return inner | {"the class": f"TextClassifier({inner['the class']})"} | params_of(self._hasher())

    def _with_state(self, state: State) -> Self:
        estimator = None if self.estimator is None else clone(state.estimator)
        model = type(self)(estimator, **self._hasher().get_params())
        model._restore(TextState(self._trained_ngrams, state))
        return model

    def _state_for_saving(self, *, trainable: bool) -> TextState:
        return TextState(self._trained_ngrams, self.estimator_._state_for_saving(trainable=trainable))

    def _restore(self, state: Any) -> None:
        require(isinstance(state, TextState), "state for its estimator")
        self._state = state.state
        self._trained_ngrams = state.ngrams

    def __sklearn_tags__(self) -> Tags:
        tags = self._base().__sklearn_tags__()
        tags.input_tags = TextHasher().__sklearn_tags__().input_tags
        return tags
