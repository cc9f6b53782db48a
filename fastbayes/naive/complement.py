"""Naive Bayes for counts, estimated from the rows outside each class."""

from typing import Any

import numpy as np

from fastbayes._base.bayes_classifier import fitted_attribute
from fastbayes._inputs.columns import Columns
from fastbayes._inputs.matrices import check_csr
from fastbayes._kernels.support.types import CSR, Array, PackedWeights
from fastbayes._scoring.packed_weights import pack_weights
from fastbayes._statistics.counts import CountedPairs, Counts
from fastbayes._support.csr import read_only, row_numbers, to_scipy
from fastbayes._support.params import check_flag
from fastbayes._support.threads import Workers
from fastbayes.naive.base import NOT_A_COUNT
from fastbayes.naive.discrete import CountNB, log_ratio


class ComplementNB(CountNB):
    """Naive Bayes for counts that picks the class whose complement fits a row worst. It suits unequal classes.

    With o the count of feature f outside class k and N the count of all features outside it,
    q = (o + alpha) / (N + alpha * n_features), and the score of k is -sum of x_f ln q (Rennie et al., 2003).

    Parameters
    ----------
    norm : bool, default False
        Divide each class's weights by their sum.
    fit_prior, class_prior
        As in scikit-learn, these set `class_log_prior_`, which has no part in the predictions.
    alpha, force_alpha, n_jobs, verbose
        As in `MultinomialNB`.

    Examples
    --------
    >>> counts = [[4, 0, 1], [3, 1, 0], [0, 5, 1], [0, 3, 2]]
    >>> topics = ["bread", "bread", "meat", "meat"]
    >>> ComplementNB().fit(counts, topics).predict([[2, 0, 1], [0, 2, 1]]).tolist()
    ['bread', 'meat']
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.norm = norm
        self.n_jobs = n_jobs
        self.verbose = verbose

    @fitted_attribute
    def feature_all_(self, summary: Any) -> Array:
        """The weighted sum of each feature over all classes."""
        return summary.statistics.feature_totals

    @fitted_attribute
    def feature_log_prob_(self, summary: Any) -> Array:
        """The weights, as a dense (n_classes, n_features) array."""
        counts = summary.statistics
        outside = np.maximum(counts.feature_totals - to_scipy(counts.pairs).toarray(), 0)
        smoothed = outside + self._smoothing(counts.shape[1], 0)
        logs = log_ratio(smoothed, smoothed.sum(axis=1, keepdims=True))
        with np.errstate(invalid="ignore"):
            return logs / logs.sum(axis=1, keepdims=True) if self.norm else -logs

    def _check_params(self) -> None:
        check_flag("norm", self.norm)
        super()._check_params()

    def _is_fused(self, max_features: int | None) -> bool:
        return max_features is None

    def _encode(self, X: Any, columns: Columns, workers: Workers) -> CSR:
        return check_csr(X, workers, if_negative=NOT_A_COUNT)

    def _class_table(self, counts: Counts, bias: Array, workers: Workers) -> PackedWeights:
        weights, terms = self._weights(counts, self._smoothing(counts.shape[1]), True, workers)
        return pack_weights(bias if len(bias) == 1 else np.zeros_like(bias), [weights], terms, workers)

    def _label_table(self, counts: Counts, bias: Array, max_features: int | None, workers: Workers) -> PackedWeights:
        # The complement of "not label" is the label.
        alpha = self._label_smoothing(counts.shape[1])
        (on, on_terms), (off, off_terms) = (self._weights(counts, alpha, outside, workers) for outside in (True, False))
        weights = on._replace(values=read_only((on.values - off.values).astype(np.float32)))
        terms = [on_terms[0], (-off_terms[0][0], off_terms[0][1]), (1, on_terms[1][1] - off_terms[1][1])]
        is_constant = (counts.label_weights == 0) | (counts.weights_without_label() == 0)
        return pack_weights(np.where(is_constant, bias, 0), [weights], terms, workers)

    def _weights(self, counts: Counts, alpha: Array, outside: bool, workers: Workers) -> tuple[CSR, list[Any]]:
        """Return -ln q, from the counts outside or inside each label: a part as sparse as those, and two terms."""
        # Where a pair was never counted, the numerator of q depends on the feature alone.
        unpaired = counts.feature_totals * outside
        totals = np.abs(unpaired.sum() - counts.label_totals) + alpha.sum()
        of_feature = -np.log(unpaired + alpha)
        of_label = np.log(totals)
        sums = of_feature.sum() + len(alpha) * of_label

        def gain(pairs: CountedPairs) -> Array:
            paired = np.abs(unpaired[pairs.features] - pairs.counts) + alpha[pairs.features]
            gains = -np.log(paired) - of_feature[pairs.features]
            pairs.add_by_label(gains, sums)
            return gains

        weights = counts.map_pairs(gain, np.float64, workers)
        if not self.norm:
            return weights, [(of_feature, 1), (1, of_label)]
        scale = np.divide(1, sums, out=np.zeros_like(sums), where=sums > 1e-9)  # one feature has q = 1, and no weight
        weights = weights._replace(values=read_only(weights.values * scale[row_numbers(weights)]))
        return weights, [(of_feature, scale), (1, of_label * scale)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
