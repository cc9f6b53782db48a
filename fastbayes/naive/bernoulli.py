"""Naive Bayes for features that are present or absent."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.matrices import check_csr, refuse_values
from fastbayes._inputs.unchecked import NeedsFullCheck
from fastbayes._kernels.inputs.encoding import mark_presence
from fastbayes._kernels.support.types import CSR, Array, PackedWeights
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counts import CountedPairs, Counts
from fastbayes._support.csr import from_scipy, read_only, row_numbers, to_scipy
from fastbayes._support.params import check_number
from fastbayes._support.threads import Workers, split_evenly
from fastbayes.information.pairs import most_informative
from fastbayes.naive.absent_pairs import expand_log_neither
from fastbayes.naive.discrete import CountNB, log_ratio


class BernoulliNB(CountNB):
    """Naive Bayes for features that are present or absent. An absent feature is evidence too.

    With c the rows of class k that have feature f, and n all its rows, p = (c + alpha) / (n + 2 alpha), and
    ln P(x, k) = ln P(k) + sum of ln p over the present features + sum of ln(1 - p) over the absent ones.

    Parameters
    ----------
    alpha : float, default 1.0
        The pseudo-count.
    binarize : float or None, default 0.0
        A feature is present when above this. With None, values must lie from 0 to 1, and are taken as they are.
    force_alpha, fit_prior, class_prior, n_jobs, verbose
        As in `MultinomialNB`.

    Examples
    --------
    >>> has_word = [[1, 0, 1], [1, 0, 0], [0, 1, 1], [0, 1, 0]]
    >>> topics = ["bread", "bread", "meat", "meat"]
    >>> BernoulliNB().fit(has_word, topics).predict_proba([[1, 0, 0]]).round(2).tolist()
    [[0.9, 0.1]]
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.binarize = binarize
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitted_attribute
    def feature_log_prob_(self, summary: Any) -> Array:
        """ln P(f is present | k), as a dense (n_classes, n_features) array."""
        alpha = self._smoothing(1, 0)
        counts = summary.statistics
        return log_ratio(to_scipy(counts.pairs).toarray() + alpha, counts.label_weights[:, None] + 2 * alpha)

    def _check_params(self) -> None:
        check_number("alpha", self.alpha, 0)
        if self.binarize is not None:
            check_number("binarize", self.binarize, 0)
        super()._check_params()

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> CSR:
        rows = check_csr(X, workers)
        if self.binarize is None:
            refuse_values(rows, (rows.values < 0) | (rows.values > 1), "with binarize=None, values lie from 0 to 1")
            return rows
        present = np.empty(len(rows.values), np.float32)
        cutoff = float(rows.values.dtype.type(self.binarize))
        spans = split_evenly(len(present), 0.5)
        workers.map(lambda start, stop: mark_presence(rows.values[start:stop], cutoff, present[start:stop]), spans)
        return rows._replace(values=read_only(present))

    def _count(self, batch: Batch, workers: Workers) -> Counts:
        return replace(super()._count(batch, workers), is_presence=True)

    def _cutoff(self) -> float:
        if self.binarize is None:
            raise NeedsFullCheck  # the values must be seen to lie from 0 to 1
        return self.binarize

    def _counting_params(self) -> dict[str, Any]:
        return {"binarize": self.binarize}

    def _class_table(self, counts: Counts, bias: Array, workers: Workers) -> PackedWeights:
        # The bias is the score of a row with every feature absent; a present one adds ln(p / (1 - p)).
        # Both start from c = 0, and the counted pairs correct them.
        (alpha,) = self._smoothing(1)
        n = counts.label_weights
        bias = bias + counts.shape[1] * np.log((n + alpha) / (n + 2 * alpha))

        def gain(pairs: CountedPairs) -> Array:
            rows = n[pairs.labels]
            absent = np.log((np.maximum(rows - pairs.counts, 0) + alpha) / (rows + alpha))
            pairs.add_by_label(absent, bias)
            return np.log1p(pairs.counts / alpha) - absent

        weights = counts.map_pairs(gain, np.float64, workers)
        return pack_weights(bias, [weights], [(1, np.log(alpha / (n + alpha)))], workers)

    def _label_table(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> PackedWeights:
        if max_features is not None:
            return self._selective_table(counts, bias, max_features, workers)
        # A pair's rows fall in four cells: both (c), label only, feature only, neither. With each smoothed, presence
        # adds ln(both * neither / (label only * feature only)), and absence ln(label only / neither) plus a constant.
        (alpha,) = self._label_smoothing(1)
        totals = counts.feature_totals
        on = counts.label_weights
        off = counts.weights_without_label()
        neither = expand_log_neither(off, totals, counts.total_weight, alpha)
        bias = bias - neither.label_sums
        bias += len(totals) * np.log((on + alpha) * (off + 2 * alpha) / (on + 2 * alpha))

        def gain(pairs: CountedPairs) -> Array:
            both = pairs.counts
            label = on[pairs.labels]
            feature = totals[pairs.features]
            spare = off[pairs.labels] - feature
            absent = np.log(
                (np.maximum(label - both, 0) + alpha)
                / (label + alpha)
                * ((np.maximum(spare, 0) + alpha) / (np.maximum(spare + both, 0) + alpha))
            )
            pairs.add_by_label(absent, bias)
            return (
                np.log((both + alpha) / alpha * ((feature + alpha) / (np.maximum(feature - both, 0) + alpha))) - absent
            )

        weights = [counts.map_pairs(gain, np.float32, workers), from_scipy(neither.remainder)]
        terms = [(np.log(alpha / (totals + alpha)) + neither.of_feature, 1), (1, np.log((off + alpha) / (on + alpha)))]
        return pack_weights(bias, weights, terms + neither.products, workers)

    def _selective_table(self, counts: Counts, bias: Array, max_features: int, workers: Workers) -> PackedWeights:
        """Let each label see only its own best features."""
        kept = most_informative(counts, counts.label_weights, counts.total_weight, max_features, workers)
        (alpha,) = self._label_smoothing(1)
        labels = row_numbers(kept)
        on = counts.label_weights[labels]
        off = counts.weights_without_label()[labels]
        feature = counts.feature_totals[kept.indices]
        cells = kept.values, on - kept.values, feature - kept.values, off - feature + kept.values
        both, label_only, feature_only, neither = np.log(np.maximum(cells, 0) + alpha)
        absent = label_only - neither + np.log((off + 2 * alpha) / (on + 2 * alpha))
        weights = read_only((both + neither - label_only - feature_only).astype(np.float32))
        return pack_weights(bias + np.bincount(labels, absent, len(bias)), [kept._replace(values=weights)], [], workers)
