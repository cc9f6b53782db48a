"""`evaluate --curve`: precision, recall and the share of rows tagged, by threshold."""

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from fastbayes._base.model import Model
from fastbayes._base.selection import PredictOptions
from fastbayes._inputs.dataset import Dataset
from fastbayes._support.csr import from_scipy
from fastbayes._support.threads import Workers
from fastbayes._support.types import SparseMatrix
from fastbayes.cli.evaluation import Figures
from fastbayes.metrics.curves import THRESHOLDS, CurveCounts, ThresholdCurve


class Curve:
    """Adds up the batches' counts, at the usual thresholds and at the model's own."""

    def __init__(self, model: Model) -> None:
        state = model.state_
        parameters = state.get_parameters(Workers(model.n_jobs))
        try:
            PredictOptions(threshold=0.5).thresholds(parameters, state.target)  # raises unless a threshold decides
        except ValueError as error:
            raise ValueError(f"--curve: {error}") from None
        self.own = np.empty(0)  # the model's threshold, if all labels share one
        if parameters.thresholds is not None and not state.target.is_exclusive:
            distinct = np.unique(parameters.thresholds)
            if len(distinct) == 1:
                self.own = distinct
        self.thresholds = np.union1d(THRESHOLDS, self.own)
        self.model = model
        self.batches: list[CurveCounts] = []

    def add(self, data: Dataset, truth: SparseMatrix) -> None:
        found = from_scipy(self.model.predict_proba_above(data.X, float(self.thresholds[0])))
        self.batches.append(CurveCounts.of(truth, found, self.thresholds))

    def points(self) -> list[Figures]:
        curve = reduce(CurveCounts.plus, self.batches).curve(self.thresholds)
        names = "threshold", *ThresholdCurve._fields[1:]
        return [
            {name: None if math.isnan(value) else value for name, value in zip(names, point, strict=True)}
            for point in np.column_stack(curve).tolist()
        ]

    def lines(self) -> Iterator[str]:
        yield f"\n{'threshold':>9}{'precision':>11}{'recall':>8}{'rows tagged':>13}"
        for point in self.points():
            precision = "-" if point["precision"] is None else f"{point['precision']:.4f}"
            mark = "  the model's threshold" if point["threshold"] in self.own else ""
            yield f"{point['threshold']:9.4f}{precision:>11}{point['recall']:8.4f}{point['tagged']:13.4f}{mark}"
