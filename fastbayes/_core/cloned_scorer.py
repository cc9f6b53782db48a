"""Score with a fitted classifier for each label, or for each target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels.layout import Array
from .clones import Unencoded, log_posteriors
from .errors import RowError
from .estimator import Classifier
from .records import require, require_array
from .scorer import Scorer
from .statistics import CERTAIN
from .sum_scorer import require_features
from .threads import Span

_OFF_AND_ON = np.arange(2)


@dataclass(frozen=True, eq=False)
class ClonedScorer(Scorer):
    """Each model gives one label's log-odds or, with `bounds`, the scores of one target's `classes`."""

    models: tuple[Any, ...]  # None where there was nothing to tell apart
    features: tuple[Array | None, ...]  # that each model sees, if not all
    bias: Array  # the scores where there is no model
    n_features: int
    classes: tuple[Array, ...] = ()
    bounds: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bias), self.n_features

    def check(self) -> None:
        require_array(self.bias, np.float64, (len(self.bias),), "bias")
        require(len(self.models) == (len(self.bias) if self.bounds is None else len(self.classes)), "number of models")
        for model, features in zip(self.models, self.features, strict=True):
            require(isinstance(model, Classifier | None), "model")
            if features is not None:
                require_features(features, len(features), self.n_features)
        super().check()

    def _block_scores(self) -> int:
        return 2**22  # each call of a model has a cost of its own

    def _fill(self, rows: Unencoded, start: int, out: Array) -> None:
        out[:] = self.bias
        if not len(out):
            return
        rows = rows.taken(slice(start, start + len(out)))
        for i, (model, features) in enumerate(zip(self.models, self.features, strict=True)):
            if model is None:
                continue
            classes = _OFF_AND_ON if self.bounds is None else self.classes[i]
            try:
                scores = log_posteriors(model, rows.with_features(features), classes)
            except RowError as error:
                raise RowError(error.argument, start + error.row, error.cause) from None
            if self.bounds is None:
                out[:, i] = np.clip(scores[:, 1] - scores[:, 0], -CERTAIN / 10, CERTAIN / 10)
            else:
                out[:, self.bounds[i] : self.bounds[i + 1]] = scores

    def _spans(self, rows: Unencoded, per_label: float) -> list[Span]:
        return [(0, rows.height)]  # the models bring their own threads
