"""The default model of multi-label data."""

from typing import Any

import numpy as np

from .._calibration.estimate import Wanted
from .._calibration.held_out import Pairs
from .._core.checks import check_rows
from .._core.columns import Columns
from .._core.counts import Counts
from .._core.priors import Priors
from .._core.rows import make_rows, read_only
from .._core.selection import best_entries
from .._core.settings import check_number
from .._core.sieve import is_many
from .._core.state import Tally
from .._core.tables import tabulate
from .._core.threads import Workers, split
from .._kernels import info_weights
from .._kernels.encoding import log_normalize
from .._kernels.layout import Array, Rows, Table
from .base import NOT_A_COUNT
from .linear import LinearNB

_ROWS_TO_PRUNE_FULLY = 100  # with fewer, no pair could reach significance, so less is asked


class InfoWeightedNB(LinearNB):
    """Naive Bayes for counts in which a weight is scaled by what its feature says of its label.

    It only counts, yet ranks labels about as well as a trained linear model, and its probabilities are calibrated.

    A row's counts x become u = ln(1 + x), scaled to length 1. With c and o the sums of u for a feature inside and
    outside a label, and N_in and N_out their totals over all features, the weight of the pair is

        [ln((c + a) / (N_in + A)) - ln((o + a) / (N_out + A))] * (G / (N_in + 1)) ^ power

    where a is the feature's share of A pseudo-counts, and G the pair's share of the mutual information between the
    features and the label. A row's evidence for a label is the sum of u * weight. A logistic link, fitted by
    leave-one-out on up to 10,000 training rows, turns evidence into a probability. With one target, each class is
    ranked against the rest, and the probabilities are normalised.

    Parameters
    ----------
    alpha : float, default 1.0
        The pseudo-count of an average feature; above 0.
    power : float from 0 to 1, default 1/3
        How much information counts. 0 gives multinomial weights.
    min_information : float, default 3.84
        A pair has no weight where 2 G is below this, which keeps the model small. 2 G is a chi-square statistic, and
        3.84 its 5 % point. On fewer than 100 rows the bar is lowered in proportion.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.
    """

    _is_calibrated_by_default = True

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        power: float = 1 / 3,
        min_information: float = 3.84,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.power = power
        self.min_information = min_information
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_settings(self) -> None:
        check_number("alpha", self.alpha, 1e-100, 1e100)
        check_number("power", self.power, 0, 1)
        check_number("min_information", self.min_information, 0)

    def _priors(self) -> Priors:
        return Priors("priors", None)

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> Rows:
        rows = check_rows(X, workers, if_negative=NOT_A_COUNT)
        values = np.empty(len(rows.values), np.float32)
        workers.map(lambda start, stop: log_normalize(rows, start, stop, values), split(rows.indptr, 3))
        return rows._replace(values=read_only(values))

    def _label_table(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> Table:
        pairs, (totals, kept) = counts.pairs, self._totals(counts, max_features, workers)
        weights = np.zeros(len(pairs.values), np.float32)

        def weigh(start: int, stop: int) -> None:
            info_weights.weigh_pairs(pairs, totals, start, stop, np.empty(info_weights.QUEUE_SHAPE), weights)

        workers.map(weigh, split(pairs.indptr, 10), "estimating")
        if kept is not None:
            weights *= kept
        lowering = is_many(pairs.height)
        return tabulate(bias, [pairs._replace(values=read_only(weights))], [], workers, lowering=lowering)

    def _class_table(self, counts: Counts, bias: Array, workers: Workers) -> Table:
        return self._label_table(counts, counts.prior_log_odds(), None, workers)

    def _held_out_scores(self, tally: Tally, pairs: Pairs, wanted: Wanted, workers: Workers) -> Array:
        counts, sample = tally.statistics, tally.sample
        assert sample is not None
        assert isinstance(counts, Counts)
        totals, (order, bounds) = self._totals(counts, wanted.max_features, workers)[0], pairs.by_label
        asked = make_rows(bounds, pairs.rows[order], pairs.outcomes.values[order], sample.rows.height)
        weights, by_label = sample.copy_weights, np.zeros(len(order))

        def leave_out(start: int, stop: int) -> None:
            scratch = (
                np.zeros(counts.shape[1]),
                np.empty(counts.shape[1], np.uint32),
                np.empty(info_weights.QUEUE_SHAPE),
            )
            info_weights.leave_one_out(
                counts.pairs, totals, sample.rows, weights, asked, (start, stop), *scratch, by_label
            )

        row_length = len(sample.rows.values) / max(sample.rows.height, 1)
        workers.map(
            leave_out, split(bounds * row_length * 5 + counts.pairs.indptr, setup=8 * counts.shape[1]), "calibrating"
        )
        evidence = np.empty_like(by_label)
        evidence[order] = by_label
        return evidence if wanted.calibrated else evidence + counts.prior_log_odds()[pairs.labels]

    def _totals(
        self, counts: Counts, max_features: int | None, workers: Workers
    ) -> tuple[info_weights.Totals, Array | None]:
        """Return what the weights depend on, and a mask of the pairs that `max_features` keeps."""
        # Counts are in units of the mean stored value, so that alpha and G mean what they do for whole counts.
        # Features that never occur get no pseudo-count, so empty hash columns change nothing. The others get one in
        # proportion to their total plus half the mean total.
        overall, n_seen = counts.feature_totals.sum(), int(np.count_nonzero(counts.feature_totals))
        scale = counts.stored / overall if n_seen else 1.0
        least = np.full(counts.shape[0], self.min_information / 2 * min(1, counts.rows / _ROWS_TO_PRUNE_FULLY))
        totals = info_weights.Totals(
            features=counts.feature_totals * scale,
            labels=counts.label_totals * scale,
            overall=float(overall * scale),
            pseudo_base=float(self.alpha) / 3,
            pseudo_share=float(self.alpha) * 2 / 3 * n_seen / (counts.stored or 1),
            pseudo_total=float(self.alpha) * n_seen,
            least_information=least,
            power=float(self.power),
            scale=float(scale),
        )
        if max_features is None:
            return totals, None

        pairs, information = counts.pairs, np.empty(len(counts.pairs.values))
        workers.map(
            lambda start, stop: info_weights.measure_pairs(pairs, totals, start, stop, information),
            split(pairs.indptr, 15),
        )
        indptr, best = best_entries(pairs.indptr, information, max_features, workers)
        kept = np.zeros(len(information), bool)
        kept[best] = True
        # With a row left out, a pair must still be as informative as the last one that was kept.
        is_cut = np.diff(pairs.indptr) > max_features
        least[is_cut] = np.maximum(least[is_cut], information[best[indptr[1:][is_cut] - 1]] * (1 - 1e-9))
        return totals, kept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
