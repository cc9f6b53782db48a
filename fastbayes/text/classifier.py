"""From texts to tags in one estimator."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from types import MappingProxyType
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fastbayes._base.classifier import Classifier
from fastbayes._base.model import Model, OnlyIfAdditive
from fastbayes._base.state import State
from fastbayes._inputs.schema import Schema
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import from_scipy
from fastbayes._support.params import first_difference, params_of
from fastbayes._support.types import Label, SparseMatrix
from fastbayes.multilabel.binary_relevance import BinaryRelevance
from fastbayes.text.buffers import Texts, in_chunks, text_columns
from fastbayes.text.delegation import OnTexts
from fastbayes.text.explaining import contributions_by_word
from fastbayes.text.hasher import TextHasher
from fastbayes.text.label_names import (
    LabelNames,
    checked_names,
    forget_names,
    learn_names,
    merge_names,
    relabel_names,
    restore_names,
)
from fastbayes.text.single_text import SingleTextTagger, only_text
from fastbayes.text.state import TextState


@dataclass(eq=False, repr=False)
class TextClassifier(Model):
    """A `TextHasher` in front of a model, with all of that model's methods and fitted attributes.

    X is a list or array of strings, or a pandas, polars or Arrow column. A missing text is an empty one.
    Of a dataframe, the string columns are joined. Later dataframes must have those columns, and may have others.

    Parameters
    ----------
    estimator : a classifier of this package, optional
        The default is `BinaryRelevance()`, which takes tags or classes.
    n_features, ngrams, subwords, tokens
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

    estimator: BaseEstimator | None = None
    _: KW_ONLY
    n_features: int = 2**20
    ngrams: int = 1
    subwords: int | None = None
    tokens: str = "words"
    n_jobs: int | None = None
    verbose: bool | int = False

    # The settings when it was trained. A pickle of format 1 has only the first.
    _trained_ngrams = 1
    _trained_subwords = None
    _trained_tokens = "words"
    _label_names = MappingProxyType({})

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, label_names: Any = None) -> Self:
        """Learn from scratch.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        y : lists of tags, or any other target that `estimator` takes
        sample_weight : array of shape (n_rows,), optional
        label_names : {label: name}, optional
            Each name is counted as one more text with that label, so a label without rows can be predicted.

        Returns
        -------
        self
        """
        if label_names is None:
            return self._fit(X, y, sample_weight, None)

        def learn(model: Classifier, counts: SparseMatrix) -> None:
            model._require_additive("label_names")
            model.partial_fit(counts, y, sample_weight=sample_weight)
            if model._state is None:
                raise ValueError("TextClassifier cannot be fitted on 0 rows")

        return self._train(X, None, learn, label_names, estimates=True)

    @OnlyIfAdditive
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        label_names: Any = None,
        new_labels: str = "absent_before",
    ) -> Self:
        """Add texts. The result is that of one `fit` on all so far; new tags may come at any time.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        y : lists of tags, or any other target that `estimator` takes
        classes : array, optional
            Adds classes that have no rows yet, or names the columns of a 0/1 matrix.
        sample_weight : array of shape (n_rows,), optional
        label_names : {label: name}, optional
            As in `fit`. A name that the model has is not counted again, and a new one replaces the label's old one.
        new_labels : {"absent_before", "from_now"}, default "absent_before"
            What the earlier texts say of this batch's new tags: that they lack them, or nothing.

        Returns
        -------
        self
        """

        def learn(model: Classifier, counts: SparseMatrix) -> None:
            # A tag that has only a name is new, and the names are known for every tag.
            names = self._label_names if new_labels == "from_now" and model._state else {}
            hasher = self._new_hasher()
            forget_names(model, hasher, names)
            model.partial_fit(counts, y, classes, sample_weight, new_labels=new_labels)
            learn_names(model, hasher, {}, names)

        return self._train(X, self._state, learn, label_names)

    @OnlyIfAdditive
    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take out texts that were learned, given with the tags and weights that they had.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        y : lists of tags, or any other target that `estimator` takes
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        self
        """
        return self._train(X, self._fitted_state(), lambda model, counts: model.forget(counts, y, sample_weight))

    @OnlyIfAdditive
    def decay(self, factor: float) -> Self:
        """Multiply the weight of all texts so far. The names of labels keep their weight.

        Parameters
        ----------
        factor : float above 0, and at most 1

        Returns
        -------
        self
        """
        model = copy(self.estimator_).decay(factor)
        restore_names(model, self._hasher(), self._label_names, 1 - float(factor))
        self._take_state_of(model)
        return self

    @OnlyIfAdditive
    def relabel(self, changes: Any) -> Self:
        """Rename, join or drop labels, as the model's `relabel` does. A label's name follows it.

        Parameters
        ----------
        changes : {old label: new label or None}

        Returns
        -------
        self
        """
        model = copy(self.estimator_).relabel(changes)
        self._label_names = relabel_names(model, self._hasher(), self._label_names, changes)
        self._take_state_of(model)
        return self

    def predict_top_k(self, X: Any, k: int = 5, *, allowed: Any = None) -> tuple[Array, Array]:
        """Return each text's best labels or classes, as the model's `predict_top_k` does.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        k : int, default 5
        allowed : list of labels, or sparse matrix of shape (n_rows, n_labels), optional

        Returns
        -------
        positions : integer array of shape (n_rows, min(k, n_labels))
            Positions in `classes_`, best first.
        probabilities : array of the same shape
        """
        text = only_text(X)
        if text is not None and allowed is None and type(k) is int and k > 0:
            tagger = self._single_text_tagger()
            if tagger is not None and k <= tagger.selection.largest_k:
                return tagger.top_k(text, k)
        return self._on_texts("predict_top_k", X, k, allowed=allowed)

    @available_if(lambda self: self._inner().predict_labels)
    def predict_labels(self, X: Any, *, allowed: Any = None) -> list[list[Label]]:
        """Predict each text's labels by name, as the model's `predict_labels` does, if it has one.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        allowed : list of labels, or sparse matrix of shape (n_rows, n_labels), optional

        Returns
        -------
        labels : list of lists
        """
        text = only_text(X)
        if text is not None and allowed is None:
            tagger = self._single_text_tagger()
            labels = tagger.labels_above(text) if tagger else None
            if labels is not None:
                return [labels]
        return self._on_texts("predict_labels", X, allowed=allowed)

    predict = OnTexts()
    predict_with_review = OnTexts()
    predict_proba = OnTexts()
    predict_proba_above = OnTexts()
    predict_log_proba = OnTexts()
    predict_joint_log_proba = OnTexts()
    predict_set_proba = OnTexts()
    predict_cycles = OnTexts()
    predict_risk = OnTexts()
    decision_function = OnTexts()
    log_probability = OnTexts()
    log_likelihood = OnTexts()
    mahalanobis = OnTexts()
    _above = OnTexts()
    _selected = OnTexts()
    _ranked_and_decided = OnTexts()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the model's score: the share of texts whose tags, or class, are all right.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        y : lists of tags, or any other target that `estimator` takes
        sample_weight : array of shape (n_rows,), optional

        Returns
        -------
        exact_match : float
        """
        return self._on_texts("score", X, y, sample_weight)

    def explain(self, X: Any, label: Label) -> tuple[list[dict[str, float]], Array]:
        """Split the log-odds of one label or class among the words of each text.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        label : a value of `classes_`

        Returns
        -------
        contributions : list of dict
            A {word: contribution} for each text, largest first. Words in one column divide its contribution by
            their counts. A subword's contribution goes to its word.
        remainder : array of shape (n_rows,)
            The prior and all else. With a text's contributions, it sums to the log-odds.
        """
        tagger = self._snapshot()
        model = tagger.estimator_
        model._check_explainable()
        hasher = tagger._hasher()
        by_word = []
        remainders = []
        for texts in tagger._chunks(X):
            counts = hasher._counts([texts])
            contributions, remainder = model.explain(counts, label)
            by_word += contributions_by_word(
                texts, hasher._terms(texts), from_scipy(counts), np.asarray(contributions.data)
            )
            remainders.append(remainder)
        return by_word, np.concatenate(remainders)

    @property
    def label_names_(self) -> dict[Label, str]:
        """The names of labels that the model has learned."""
        self._fitted_state()
        return dict(self._label_names)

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
        """The inner model's state. `__dict__["_state"]` holds that model, so that the two cannot differ."""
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

    def __getstate__(self) -> dict[str, object]:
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

    def _inner(self) -> Classifier:
        """Return the model whose methods this one has."""
        state = self._state
        return state.estimator if state else self._base()

    def _snapshot(self) -> Self:
        """Return the model with the hasher and the inner model that it has now, even if another thread fits it anew."""
        snapshot = object.__new__(type(self))
        snapshot.__dict__.update(vars(self))
        return snapshot

    def _on_texts(self, method: str, X: Any, *arguments: Any, **keywords: Any) -> Any:
        tagger = self._snapshot()
        return getattr(tagger.estimator_, method)(tagger._hashed(X), *arguments, **keywords)

    def _single_text_tagger(self) -> SingleTextTagger | None:
        state = self._fitted_state()
        if "_single_text" not in vars(state):
            tagger = self._snapshot()
            state = tagger._fitted_state()
            vars(state)["_single_text"] = SingleTextTagger.of(state, tagger._hasher(), self._workers())
        return vars(state)["_single_text"]

    def _around(self, estimator: Classifier, state: State | None) -> Classifier:
        model = copy(estimator)
        model._state = state
        model.n_jobs = self.n_jobs
        model.verbose = self.verbose
        return model

    def _hasher(self) -> TextHasher:
        """Return the hasher that the model was trained with."""
        return TextHasher(
            n_features=self._fitted_state().columns.n_features,
            ngrams=self._trained_ngrams,
            subwords=self._trained_subwords,
            tokens=self._trained_tokens,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _new_hasher(self) -> TextHasher:
        """Return the hasher that the arguments now ask for, having checked them."""
        return TextHasher(
            n_features=self.n_features,
            ngrams=self.ngrams,
            subwords=self.subwords,
            tokens=self.tokens,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        ).fit()

    def _chunks(self, X: Any) -> Iterator[Texts]:
        return in_chunks(text_columns(X, self._fitted_state().schema.text)[0])

    def _hashed(self, X: Any) -> SparseMatrix:
        return self._hasher()._counts(self._chunks(X))

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        return self._train(X, None, lambda model, counts: model._fit(counts, y, sample_weight, classes))

    def _train(
        self,
        X: Any,
        known: State | None,
        step: Callable[[Classifier, SparseMatrix], object],
        label_names: Any = None,
        *,
        estimates: bool = False,
    ) -> Self:
        """Take a step on a copy of the model inside, and keep the result only if all went well."""
        hasher = self._new_hasher()
        change = known and first_difference(params_of(self._hasher()), params_of(hasher))
        if change:
            raise ValueError(f"the batches would be counted differently: {change}")
        given_names = {} if label_names is None else checked_names(label_names)
        texts, columns = text_columns(X, known.schema.text if known else ())
        model = self._around(self._base(), known)
        step(model, hasher.transform(texts))
        names = learn_names(model, hasher, self._label_names if known else {}, given_names)
        state = model._state
        if state and estimates:
            state.get_parameters(self._workers())
        if known:
            self._take_state_of(model)
        else:
            # With the names of the text columns, later dataframes and the command line find them.
            state = state and replace(state, schema=Schema(text=columns))
            self.__dict__.update(  # in one step, so that no other thread hashes for one model and scores with another
                _state=state and self._around(state.estimator, state),
                _trained_ngrams=int(self.ngrams),
                _trained_subwords=None if self.subwords is None else int(self.subwords),
                _trained_tokens=self.tokens,
            )
        self._label_names = names
        return self

    def _take_state_of(self, model: Classifier) -> None:
        """Change `estimator_` in place, since a caller may hold it."""
        state = model._fitted_state()
        self.estimator_.__dict__.update(vars(self._around(state.estimator, state)))

    def _forget_names(self) -> None:
        forget_names(self.estimator_, self._hasher(), self._label_names)
        self._label_names = {}

    def _learn_names(self, label_names: LabelNames) -> None:
        """Learn names without any texts."""
        self._train([], self._fitted_state(), lambda model, counts: None, label_names)

    def _target_type(self) -> str:
        return self._base()._target_type()

    def _check_params(self) -> None:
        self._new_hasher()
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
        model._restore(self._text_state(state))
        return model

    def _merged(self, models: Sequence[Self], state: State) -> Self:
        model = self._with_state(state)
        model._label_names = merge_names(model.estimator_, self._hasher(), (part._label_names for part in models))
        return model

    def _text_state(self, state: State) -> TextState:
        names = dict(self._label_names)
        return TextState(self._trained_ngrams, state, self._trained_subwords, self._trained_tokens, names)

    def _state_for_saving(self, *, trainable: bool) -> TextState:
        return self._text_state(cast(State, self.estimator_._state_for_saving(trainable=trainable)))

    def _restore(self, state: object) -> None:
        if not isinstance(state, TextState):
            raise ValueError("wrong state for its estimator")
        self._state = state.state
        self._trained_ngrams = state.ngrams
        self._trained_subwords = state.subwords
        self._trained_tokens = state.tokens
        self._label_names = state.label_names

    def __sklearn_tags__(self) -> Tags:
        tags = self._base().__sklearn_tags__()
        tags.input_tags = TextHasher().__sklearn_tags__().input_tags
        return tags
