"""Score with a fitted classifier for each label, or for each target."""

import numpy as np
from sklearn.base import BaseEstimator

from fastbayes._base.clones import log_posteriors
from fastbayes._base.model import Model
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import CERTAIN
from fastbayes._support.errors import rows_from
from fastbayes._support.records import record, require, require_array, require_features
from fastbayes._support.threads import Span

_OFF_AND_ON = np.arange(2)


@record("ClonedScorer", class_offsets="bounds")
class ClonedScorer(Scorer):
    """Each model gives one label's log-odds or, with `class_offsets`, the scores of one target's `classes`."""

    models: tuple[BaseEstimator | None, ...]  # None where there was nothing to tell apart
    features: tuple[Array | None, ...]  # that each model sees, if not all
    bias: Array  # the scores where there is no model
    n_features: int
    classes: tuple[Array, ...] = ()
    class_offsets: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), self.n_features

    def check(self) -> None:
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        require(
            len(self.models) == (len(self.bias) if self.class_offsets is None else len(self.classes)),
            "number of models",
        )
        require(all(classes.ndim == 1 for classes in self.classes), "classes")
        for model, features in zip(self.models, self.features, strict=True):
            require(isinstance(model, Model | None), "model")
            if features is not None:
                require_features(features, len(features), self.n_features)
        super().check()

    def scores_per_block(self) -> int:
        return 2**22  # each call of a model has a cost of its own

    def columns_of(self, node: int) -> slice:
        return slice(node, node + 1) if self.class_offsets is None else slice(*self.class_offsets[node : node + 2])

    def scores_of(self, node: int, rows: RawInput) -> Array:
        """Return the scores of one model: (rows, its columns)."""
        model = self.models[node]
        bias = self.bias[self.columns_of(node)]
        if model is None or not rows.n_rows:
            return np.tile(bias, (rows.n_rows, 1))
        if self.class_offsets is not None:
            return log_posteriors(model, rows, self.classes[node])
        return np.clip(np.diff(log_posteriors(model, rows, _OFF_AND_ON)), -CERTAIN / 10, CERTAIN / 10)

    def fill_scores(self, rows: RawInput, start: int, out: Array) -> None:
        rows = rows.taken(slice(start, start + len(out)))
        with rows_from(start):
            for node, features in enumerate(self.features):
                out[:, self.columns_of(node)] = self.scores_of(node, rows.with_features(features))

    def split_rows(self, rows: RawInput, per_label: float) -> list[Span]:
        return [(0, rows.n_rows)]  # the models bring their own threads
