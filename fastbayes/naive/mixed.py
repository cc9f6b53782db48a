"""Naive Bayes for tables, with a likelihood for each column."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.bins import check_n_bins
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.encoders import Encoder
from fastbayes._inputs.value_names import position_of
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._scoring.sums import SumScorer
from fastbayes._statistics.base import totals_of
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.priors import Priors
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers
from fastbayes._support.types import ColumnKey
from fastbayes.naive.base import NaiveBayes
from fastbayes.naive.discrete import LEAST_ALPHA
from fastbayes.naive.likelihood import Likelihood
from fastbayes.naive.mixed_columns import (
    LikelihoodNames,
    MixedEncoder,
    check_likelihoods,
    check_two_valued,
    likelihood_of_each,
    names_given,
    parts_of,
)
from fastbayes.naive.mixed_likelihoods import column_likelihood, with_columns
from fastbayes.naive.mixed_parts import MixedStatistics
from fastbayes.naive.mixed_tables import distribution_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class MixedLikelihood(Likelihood[MixedStatistics]):
    """The product of several likelihoods, each over its own columns."""

    likelihoods: LikelihoodNames
    alpha: float
    n_bins: int | str
    n_components: int

    @property
    def encoder(self) -> Encoder:
        return MixedEncoder(self.likelihoods, self.n_bins)

    def check_params(self) -> None:
        check_likelihoods(self.likelihoods)
        check_number("alpha", self.alpha, 0)
        check_n_bins(self.n_bins)
        check_number("n_components", self.n_components, 1, 1000, whole=True)
        given = names_given(self.likelihoods)
        if self.n_bins != "auto" and "histogram" not in given:
            raise ValueError("n_bins would do nothing: no column has the likelihood 'histogram'")
        if self.n_components > 2 and "mixture" not in given:  # 1 is what a Gaussian has
            raise ValueError("n_components would do nothing: no column has the likelihood 'mixture'")

    def check_columns(self, columns: Columns) -> None:
        check_two_valued(self.likelihoods, columns)
        if self.alpha != 1 and parts_of(self.likelihoods, columns).keys() <= {"gaussian", "mixture"}:
            raise ValueError("alpha would do nothing: every column is a Gaussian or a mixture")

    def why_not_additive(self, columns: Columns | None) -> str | None:
        learned = names_given(self.likelihoods) & {"histogram", "mixture"}
        return f"the likelihood {min(learned)!r} is learned from all rows together" if learned else None

    def can_fuse(self, max_features: int | None) -> bool:
        if max_features is not None and isinstance(self.likelihoods, Mapping):
            raise ValueError("max_features could drop the columns that likelihoods names: give one name for all")
        return max_features is None and "mixture" not in names_given(self.likelihoods)

    def counting_params(self) -> dict[str, object]:
        return {"likelihoods": self.likelihoods}

    def count(self, batch: Batch, workers: Workers) -> MixedStatistics:
        features = parts_of(self.likelihoods, batch.columns)
        parts = tuple(self.part(name).count(with_columns(batch, own), workers) for name, own in features.items())
        totals = totals_of(batch.labels, batch.weights)
        return MixedStatistics(*totals, tuple(features), tuple(features.values()), parts)

    def class_scorer(self, statistics: MixedStatistics, bias: Array, class_offsets: Array, workers: Workers) -> Scorer:
        scorers = tuple(
            self.part(name).class_scorer(part, np.zeros_like(bias), class_offsets, workers)
            for name, part in zip(statistics.likelihoods, statistics.parts, strict=True)
        )
        return SumScorer(bias, scorers, statistics.features, (1.0,) * len(scorers), statistics.shape[1], class_offsets)

    def label_scorer(
        self, statistics: MixedStatistics, bias: Array, max_features: int | None, workers: Workers
    ) -> Scorer:
        if self.alpha == 0:
            raise ValueError("alpha must be above 0 for a multi-label target: unseen values would give 0 against 0")
        scorers = tuple(
            self.part(name).label_scorer(part, np.zeros_like(bias), None, workers)
            for name, part in zip(statistics.likelihoods, statistics.parts, strict=True)
        )
        return SumScorer(bias, scorers, statistics.features, (1.0,) * len(scorers), statistics.shape[1], None)

    def part(self, name: str) -> Likelihood:
        return column_likelihood(name, max(self.alpha, LEAST_ALPHA), self.n_components)


@dataclass(eq=False, repr=False, kw_only=True)
class MixedNB(NaiveBayes):
    """Naive Bayes for a pandas or polars dataframe as it is, or an array, with a likelihood for each column.

    ln P(x, k) = ln P(k) + sum over the columns of ln P(x_f | k). A missing value, and a category that was never seen,
    is summed out. The units of a column do not matter.

    Parameters
    ----------
    likelihoods : str or {column: str}, optional
        One name for all columns, or for some of them by name or position. By default numbers and times are
        "gaussian", and the rest "categorical". Timestamps, dates and durations are taken in seconds.

        - "categorical": the smoothed share of each value that was seen.
        - "bernoulli": the same for "above 0" and "not above 0", or for a column of two texts.
        - "multinomial": all such columns together are the counts of one multinomial.
        - "gaussian": 1e-9 times the column's overall variance is added to each class's.
        - "mixture": `n_components` Gaussians for each class.
        - "histogram": the smoothed share of each of `n_bins` bins, which hold about equally many rows. A
          column of texts is "categorical" instead.

        With the last two there is no `partial_fit` or `merge`.
    alpha : float, default 1.0
        The pseudo-count of a value, a count or a bin.
    n_bins : "auto" or int, default "auto"
        "auto" is the cube root of the rows, from 2 to 32.
    n_components : int, default 2
    priors : "uniform" or array of shape (n_classes,), optional
        The default is the class frequencies.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"weight": [150.5, 170.2, 8.1, 6.4], "colour": ["red", "green", "red", "red"]})
    >>> model = MixedNB().fit(X, ["apple", "apple", "cherry", "cherry"])
    >>> model.likelihoods_
    {'weight': 'gaussian', 'colour': 'categorical'}
    >>> model.predict(pd.DataFrame({"weight": [7.0], "colour": ["red"]})).tolist()
    ['cherry']
    """

    likelihoods: LikelihoodNames = None
    alpha: float = 1.0
    n_bins: int | str = "auto"
    n_components: int = 2
    priors: ArrayLike | None = None
    n_jobs: int | None = None
    verbose: bool | int = False

    @fitted_attribute
    def likelihoods_(self, summary: TrainingSummary) -> dict[Hashable, str]:
        """The likelihood of each column, by name if X had names, else by position."""
        columns = summary.columns
        return dict(zip(columns.keys(), likelihood_of_each(self.likelihoods, columns).tolist(), strict=True))

    def probability_table(self, feature: ColumnKey) -> "pd.DataFrame":
        """Return the distribution of one feature in each class.

        Parameters
        ----------
        feature : a column's name or position

        Returns
        -------
        table : pandas dataframe
            A row for each class. Categories and bins have a column of P(value | class) each. A Gaussian has the columns
            "mean" and "variance", a mixture those and "weight" for each component, and a multinomial column its
            "probability".
        """
        state = self.state_
        position = position_of(feature, state.columns)
        return distribution_of(position, state.summary(), cast(MixedLikelihood, state.learner.counting).part)

    def _likelihood(self) -> MixedLikelihood:
        return MixedLikelihood(self.likelihoods, self.alpha, self.n_bins, self.n_components)

    def _priors(self) -> Priors:
        return Priors("priors", self.priors)
