"""From texts to tags in one estimator."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fastbayes._base.classifier import Classifier
from fastbayes._base.label_names import checked_names, with_names
from fastbayes._base.learner import Learner
from fastbayes._base.model import OnlyIfAdditive, require_additive
from fastbayes._base.reading import Given
from fastbayes._base.settings import Settings, base_of
from fastbayes._base.state import State
from fastbayes._inputs.fields import (
    Roles,
    embedding_widths,
    fields_beside_texts,
    frame_of,
    refuse_labels_as_field,
    roles_in,
    roles_of,
    without_columns,
)
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.hashing_encoder import HashingEncoder
from fastbayes._inputs.schema import Schema
from fastbayes._inputs.texts import text_column_name
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.batch import Batch
from fastbayes._support.errors import list_first
from fastbayes._support.limits import MAX_FEATURES
from fastbayes._support.params import check_flag
from fastbayes._support.threads import Workers
from fastbayes._support.types import Label
from fastbayes.multilabel.binary_relevance import BinaryRelevance
from fastbayes.text.borrowing import Borrowed, borrowed
from fastbayes.text.explaining import contributions_by_word
from fastbayes.text.hasher import TextHasher
from fastbayes.text.single_text import only_text, single_text_tagger


@dataclass(eq=False, repr=False)
class TextClassifier(Classifier):
    """A `TextHasher` in front of a model, with all of that model's methods and fitted attributes.

    X is a list or array of strings, or a pandas, polars or Arrow column. A missing text is an empty one.
    In a dataframe, every column is a field, which is read by its type: as a text, a category, a binned number, a year,
    a list of tokens or an embedding. Later dataframes must have those columns, and may have others.

    Parameters
    ----------
    estimator : a classifier of this package, optional
        The default is `BinaryRelevance()`, which takes tags or classes.
    n_features : int, optional
        The number of hashed columns. None means 2**27 for the default model, whose size depends only on the columns
        that are used, and 2**20 for any other.
    ngrams, subwords, tokens, fold_accents
        As in `TextHasher`, but the default `tokens` is "universal".
    categories : names of columns, optional
        The columns of strings or floats whose cells are whole values, such as an author or a product.
    ignore : names of columns, optional
        The columns that are not read, such as an id.
    join_fields : bool, default False
        Whether the columns, which must then all be texts, are read as one text.
    own_names : bool, default True
        Whether the default model takes a tag that is words as its own name.
    trainable : bool, default False
        Whether model files and pickles hold the counts and the training rows, which `partial_fit`, `forget` and `merge`
        need. A model in memory always has them.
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
    n_features: int | None = None
    ngrams: int = 1
    subwords: int | None = None
    tokens: str = "universal"
    fold_accents: bool = False
    categories: Collection[str] = ()
    ignore: Collection[str] = ()
    join_fields: bool = False
    own_names: bool = True
    trainable: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False

    default_estimator = BinaryRelevance

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        classes: Any = None,
        ids: Any = None,
        times: Any = None,
        label_names: Any = None,
    ) -> Self:
        """Learn from scratch.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        y : lists of tags, or any other target that `estimator` takes
        sample_weight : array of shape (n_rows,), optional
        classes : array, optional
            Adds classes that have no rows, or names the columns of a 0/1 matrix.
        ids : strings or integers, one for each text, optional
            The model then keeps all its rows, so that they can be replaced and forgotten by id.
        times : dates, timestamps or numbers, one for each text, optional
            The newest rows are then the ones held out, for the calibrator, the thresholds and `min_precision`.
        label_names : {label: name}, optional
            Each name is counted as one more text with that label, so a label without rows can be predicted.

        Returns
        -------
        self
        """
        if label_names is None:
            return super().fit(X, y, sample_weight, classes=classes, ids=ids, times=times)
        names = checked_names(label_names)
        require_additive(self, "label_names")
        state = self._extended(None, Given(X, y, sample_weight, classes, ids, times), None)
        if state is None:
            raise ValueError("TextClassifier cannot be fitted on 0 rows")
        state.check_has_words()
        state = replace(with_names(state, names, self._workers()), is_checkpoint=False)
        state.get_parameters(self._workers())
        with self._turn():
            self._begin(state)
        return self

    @OnlyIfAdditive
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        ids: Any = None,
        times: Any = None,
        label_names: Any = None,
        new_labels: str | None = None,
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
        ids, times, new_labels : optional
            As in `update`. By default, the earlier texts lack this batch's new tags.

        Returns
        -------
        self
        """
        names = {} if label_names is None else checked_names(label_names)
        with self._turn():
            state = self._extended(self._state, Given(X, y, sample_weight, classes, ids, times), new_labels)
            if names and state is None:
                raise ValueError("label_names needs some rows first, which show the kind of target")
            self._state = state and with_names(state, names, self._workers())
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
            tagger = single_text_tagger(self)
            if tagger is not None and k <= tagger.selection.largest_k:
                return tagger.top_k(text, k)
        return super().predict_top_k(X, k, allowed=allowed)

    @available_if(lambda self: self._model_class().predict_labels)
    def predict_labels(
        self, X: Any, *, allowed: Any = None, at_least: int = 0, at_most: int | None = None
    ) -> list[list[Label]]:
        """Predict each text's labels by name, as the model's `predict_labels` does, if it has one.

        Parameters
        ----------
        X : list, array, column or dataframe of strings
        allowed : list of labels, or sparse matrix of shape (n_rows, n_labels), optional
        at_least : int, default 0
        at_most : int, optional
            Bounds on the number of labels in a row.

        Returns
        -------
        labels : list of lists
        """
        text = only_text(X)
        if text is not None and allowed is None and at_least == 0 and at_most is None:
            tagger = single_text_tagger(self)
            labels = tagger.labels_above(text) if tagger else None
            if labels is not None:
                return [labels]
        return borrowed(self, "predict_labels")(X, allowed=allowed, at_least=at_least, at_most=at_most)

    predict_with_review = Borrowed()
    predict_log_proba = Borrowed()
    predict_joint_log_proba = Borrowed()
    predict_set_proba = Borrowed()
    predict_cycles = Borrowed()
    predict_risk = Borrowed()
    decision_function = Borrowed()
    log_probability = Borrowed()
    log_likelihood = Borrowed()
    mahalanobis = Borrowed()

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
        return borrowed(self, "score")(X, y, sample_weight)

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
            their counts. A subword's contribution goes to its word. A record's words have their field in front,
            as in "title: dough". An embedding is one entry, and so is each of the nearest rows of `rerank=True`.
        remainder : array of shape (n_rows,)
            The prior and all else. With a text's contributions, it sums to the log-odds.
        """
        model = self.estimator_  # its hashing stays, even if another thread fits the tagger anew
        model.state_.check_explainable()
        return contributions_by_word(model, X, label)

    @property
    def label_names_(self) -> dict[Label, str]:
        """The names of labels that the model has learned."""
        return dict(self.state_.label_names)

    @property
    def estimator_(self) -> Classifier:
        """The fitted model, which takes the hashed counts. What is assigned to it, or learned by it, takes effect."""
        model = vars(self).get("_state")
        if model is None:
            raise NotFittedError("This TextClassifier is not fitted yet: call fit first")
        model.n_jobs = self.n_jobs
        model.verbose = self.verbose
        return model

    @property
    def n_features_in_(self) -> int:
        """Texts have no number of columns."""
        raise AttributeError("TextClassifier takes texts, and has no n_features_in_")

    @property
    def _state(self) -> State | None:
        """The inner model's state. `__dict__["_state"]` holds that model, so that the two cannot differ."""
        model = vars(self).get("_state")
        return None if model is None else model._state

    @_state.setter
    def _state(self, state: State | None) -> None:
        held = vars(self).get("_state")
        if state is not None and type(held) is state.settings.kind:
            vars(held).update(vars(self._model_of(state)))  # in place, since a caller may hold `estimator_`
        else:
            self._begin(state)

    def _begin(self, state: State | None) -> None:
        self.__dict__["_state"] = state and self._model_of(state)

    def _model_of(self, state: State) -> Classifier:
        model = state.settings.estimator()
        locks = self.__dict__.setdefault("_locks", {})  # both change one state, so they take turns
        vars(model).update(_state=state, _locks=locks, n_jobs=self.n_jobs, verbose=self.verbose)
        return model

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

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        super().__setstate__(attributes)
        if "_state" in attributes:
            self._state = self.__dict__.pop("_state")

    def __getattr__(self, name: str) -> Any:
        """Find the fitted attributes of the model inside."""
        if name.endswith("_") and not name.startswith("_") and not hasattr(type(self), name):
            return getattr(self.estimator_, name)
        return object.__getattribute__(self, name)  # which fails again, in its own words

    def _model_class(self) -> type:
        return type(vars(self).get("_state") or self._base())

    def check_params(self) -> None:
        """Raise `ValueError` for arguments that are wrong whatever the data. Training does so too."""
        Hashing.of(self)
        self._columns_in("categories")
        self._columns_in("ignore")
        check_flag("join_fields", self.join_fields)
        super().check_params()

    def _default_width(self) -> int:
        """In a narrow hash, an unknown word is often taken for a known one. But most models have a weight a column."""
        return MAX_FEATURES if self._learner().is_default_model() else TextHasher.n_features

    def _base(self) -> Classifier:
        base = base_of(self)
        if not isinstance(base, Classifier) or isinstance(base, TextClassifier):
            foreign = type(base).__name__
            raise ValueError(f"estimator must be one of fastbayes's classifiers: put {foreign} in BinaryRelevance")
        return base

    def _learner(self) -> Learner:
        return self._base()._learner()

    def _blank_state(self, X: Any, known: State | None) -> State:
        # With the names of the columns, later dataframes and the command line find them.
        names, roles = (known.schema.text, roles_in(X, known.roles)) if known else self._fields_of(X)
        if (embedded := embedding_widths(roles)) and not self._learner().takes_embedding():
            cause = f"the column {list_first(embedded)} holds vectors, which only the default model takes"
            raise ValueError(f"{cause}: leave it out, or use BinaryRelevance with its default estimator, calibrated")
        return State(Settings.of(self._base()), schema=Schema(text=names), hashing=Hashing.of(self), roles=roles)

    def _fields_of(self, X: Any) -> tuple[tuple[str, ...], Roles]:
        """Return the names of the columns to read, and their roles. Texts that are joined have none."""
        ignored = self._columns_in("ignore")
        X = without_columns(X, ignored)
        roles = roles_of(X, [name for name in self._columns_in("categories") if name not in ignored])
        if self.join_fields and (others := fields_beside_texts(roles)):
            raise ValueError(f"join_fields=True is for texts, which the column {list_first(others)} does not hold")
        return tuple(roles) or text_column_name(X), {} if self.join_fields else roles

    def _read(self, given: Given, known: State | None) -> tuple[State, Batch | None]:
        blank, batch = super()._read(given, known)
        if known is None:
            refuse_labels_as_field(given.X, given.y, blank.schema.text)
        elif batch is not None:
            self._check_reads_as(known, given.X)
        return blank, batch

    def _check_reads_as(self, known: State, X: Any) -> None:
        """The first batch fixed the fields, so arguments that were changed since would have no effect."""
        if set(self._columns_in("ignore")) & set(known.schema.text) or (self.join_fields and known.roles):
            raise ValueError("ignore and join_fields cannot change between batches: fit the model anew")
        columns = known.schema.text
        is_one_of_joined = len(columns) > 1 and any(name in columns for name in text_column_name(X))
        if known.has_ids and frame_of(X) is None and (known.roles or is_one_of_joined):
            cause = "the model holds records by id, which plain texts cannot replace"  # they would lose their fields
            raise ValueError(f"{cause}: give a dataframe with the columns {list_first(columns, 10)}")

    def _columns_in(self, argument: str) -> list[str]:
        value = getattr(self, argument)
        names = [value] if isinstance(value, str) else value
        if not (isinstance(names, Collection) and all(isinstance(name, str) for name in names)):
            raise ValueError(f"{argument} must be the names of some columns, not {value!r:.60}")
        return list(names)

    def _encoder(self, state: State, workers: Workers) -> HashingEncoder:
        return state.text_encoder(workers)

    def _with_state(self, state: State) -> Self:
        assert state.hashing is not None
        estimator = None if self.estimator is None else state.settings.estimator()
        model = clone(self).set_params(estimator=estimator, **state.hashing.fields() | {"n_features": self.n_features})
        model.join_fields = self.join_fields and not state.roles  # plain texts may have been merged with records
        if Hashing.of(model).n_features != state.hashing.n_features:
            model.n_features = state.hashing.n_features
        model._state = state
        return model

    def _restore(self, state: object) -> None:
        if not isinstance(state, State) or state.hashing is None or issubclass(state.settings.kind, TextClassifier):
            raise ValueError("wrong state for its estimator")
        self._state = state

    def __sklearn_tags__(self) -> Tags:
        tags = self._base().__sklearn_tags__()
        tags.input_tags = TextHasher().__sklearn_tags__().input_tags
        return tags
