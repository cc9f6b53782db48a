"""One column's distribution in a `MixedNB`, as a dataframe."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from fastbayes._inputs.value_names import value_names
from fastbayes._kernels.scoring.gaussian import LEVEL, MEAN, SCALE
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import to_scipy
from fastbayes.naive.categorical import CategoricalLikelihood
from fastbayes.naive.gaussian import GaussianLikelihood
from fastbayes.naive.likelihood import Likelihood
from fastbayes.naive.mixed_parts import MixedStatistics
from fastbayes.naive.multinomial import MultinomialLikelihood

if TYPE_CHECKING:
    import pandas as pd


def distribution_of(
    feature: int, summary: TrainingSummary, likelihood_named: Callable[[str], Likelihood]
) -> "pd.DataFrame":
    import pandas as pd

    statistics = summary.statistics_as(MixedStatistics)
    number = next(number for number, features in enumerate(statistics.features) if feature in features)
    name = statistics.likelihoods[number]
    part = statistics.parts[number]
    own = int(np.searchsorted(statistics.features[number], feature))
    likelihood = likelihood_named(name)
    classes = pd.Index(summary.target.labels(), name="class")

    if name == "gaussian":
        means, variances = part.means_and_variances()
        variances = variances + cast(GaussianLikelihood, likelihood).variance_floor(part)
        return pd.DataFrame({"mean": means[:, own], "variance": variances[:, own]}, classes)
    if name == "multinomial":
        alpha = cast(MultinomialLikelihood, likelihood).smoothing.for_classes(part.shape[1])
        counts = to_scipy(part.pairs)[:, [own]].toarray()[:, 0]
        return pd.DataFrame({"probability": (counts + alpha[own]) / (part.label_totals + alpha.sum())}, classes)
    if name == "mixture":
        means, scales, levels = (part.mixtures[own, :, :, field].ravel() for field in (MEAN, SCALE, LEVEL))
        index = pd.MultiIndex.from_product([classes, range(part.mixtures.shape[2])], names=["class", "component"])
        with np.errstate(divide="ignore"):
            columns = {"mean": means, "variance": 0.5 / scales**2, "weight": np.exp(levels) * np.sqrt(np.pi) / scales}
        return pd.DataFrame(columns, index)
    categorical = cast(CategoricalLikelihood, likelihood)
    counts = categorical.widened(part)
    is_known = np.broadcast_to(categorical.known_categories(counts), counts.are_seen.shape)
    logs = counts.log_probabilities(categorical.smoothing.for_classes(1)[0], is_known)
    numbers = np.flatnonzero(counts.by_feature(is_known)[own])
    values = pd.Index(value_names(summary.columns, feature, numbers), name=summary.columns.keys()[feature])
    return pd.DataFrame(np.exp(counts.by_feature(logs)[own][:, numbers]), classes, values)
