"""Naive Bayes for counts."""

from typing import Any

import numpy as np

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.matrices import check_csr
from fastbayes._kernels.support.types import CSR, Array, PackedWeights
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._statistics.counts import CountedPairs, Counts
from fastbayes._support.csr import read_only, row_numbers, to_scipy
from fastbayes._support.threads import Workers
from fastbayes.information.pairs import most_informative
from fastbayes.naive.base import NOT_A_COUNT
from fastbayes.naive.discrete import CountNB, log_ratio


class MultinomialNB(CountNB):
    """Naive Bayes for counts, such as words in a document.

    With c the count of feature f in class k and N the count of all features in it,
    P(f | k) = (c + alpha) / (N + alpha * n_features), and ln P(x, k) = ln P(k) + sum of x_f ln P(f | k).

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default 1.0
        The pseudo-count.
    force_alpha : bool, default True
        If False, an alpha below 1e-10 is raised to that.
    fit_prior : bool, default True
        If False, the classes are equally likely.
    class_prior : array of shape (n_classes,), optional
        Given priors, which take the place of `fit_prior`.
    n_jobs : int, optional
        Threads. None and -1 mean every core.
    verbose : bool, default False
        Show progress bars.

    Examples
    --------
    >>> counts = [[4, 0, 1], [3, 1, 0], [0, 5, 1], [0, 3, 2]]
    >>> topics = ["bread", "bread", "meat", "meat"]
    >>> MultinomialNB().fit(counts, topics).predict([[2, 0, 1], [0, 2, 1]]).tolist()
    ['bread', 'meat']
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitted_attribute
    def feature_log_prob_(self, summary: Any) -> Array:
        """ln P(f | k), as a dense (n_classes, n_features) array."""
        smoothed = to_scipy(summary.statistics.pairs).toarray() + self._smoothing(summary.columns.n_features, 0)
        return log_ratio(smoothed, smoothed.sum(axis=1, keepdims=True))

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> CSR:
        return check_csr(X, workers, if_negative=NOT_A_COUNT)

    def _class_table(self, counts: Counts, bias: Array, workers: Workers) -> PackedWeights:
        # ln P(f | k) = ln(alpha) - ln(N + sum(alpha)) + ln(1 + c / alpha), and the last term is as sparse as c.
        alpha = self._smoothing(counts.shape[1])
        weights = counts.map_pairs(lambda pairs: np.log1p(pairs.counts / alpha[pairs.features]), np.float64, workers)
        terms = [(np.log(alpha), 1), (1, -np.log(counts.label_totals + alpha.sum()))]
        return pack_weights(bias, [weights], terms, workers)

    def _label_table(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> PackedWeights:
        if max_features is not None:
            return self._selective_table(counts, bias, max_features, workers)
        # With T the feature's count in all rows, the weight is ln((c + alpha) / (T - c + alpha)) plus a term of the
        # label. Where c = 0 the first part depends on the feature alone; the table holds what c adds to that.
        alpha = self._label_smoothing(counts.shape[1])
        totals = counts.feature_totals

        def gain(pairs: CountedPairs) -> Array:
            inside = pairs.counts
            smoothing = alpha[pairs.features]
            total = totals[pairs.features]
            outside = np.maximum(total - inside, 0)
            return np.log((inside + smoothing) / smoothing * ((total + smoothing) / (outside + smoothing)))

        inside = counts.label_totals
        outside = np.maximum(totals.sum() - inside, 0)
        terms = [(np.log(alpha / (totals + alpha)), 1), (1, np.log((outside + alpha.sum()) / (inside + alpha.sum())))]
        return pack_weights(bias, [counts.map_pairs(gain, np.float32, workers)], terms, workers)

    def _selective_table(self, counts: Counts, bias: Array, max_features: int, workers: Workers) -> PackedWeights:
        """Give each label a multinomial over its own best features."""
        kept = most_informative(counts, counts.label_totals, counts.feature_totals.sum(), max_features, workers)
        labels = row_numbers(kept)
        alpha = self._label_smoothing(counts.shape[1])[kept.indices]
        inside = kept.values + alpha
        outside = np.maximum(counts.feature_totals[kept.indices] - kept.values, 0) + alpha
        weights = np.log(
            inside / outside * (np.bincount(labels, outside)[labels] / np.bincount(labels, inside)[labels])
        )
        return pack_weights(bias, [kept._replace(values=read_only(weights.astype(np.float32)))], [], workers)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
