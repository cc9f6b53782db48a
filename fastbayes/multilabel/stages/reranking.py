"""Score each row's best labels again: by its nearest training rows, its other best labels, and the labels' names."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, logit

from fastbayes._calibration.folds import refitting_folds
from fastbayes._calibration.held_out import HeldOut
from fastbayes._calibration.logistic import SETTLED, corrected, fit_correction
from fastbayes._calibration.recipe import Stage
from fastbayes._inputs.encoders import Rows
from fastbayes._inputs.vectors import words_of
from fastbayes._kernels.scoring.neighbours import sum_shared_values
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.scorer import Evidence, Scorer
from fastbayes._scoring.wrapping import CandidateRescorer
from fastbayes._statistics.summary import TrainingSummary
from fastbayes._support.csr import blank_rows, from_scipy, read_only, row_range, to_scipy
from fastbayes._support.records import record, require, require_array, require_csr
from fastbayes._support.threads import Span, Workers
from fastbayes._support.top_k import best_entries
from fastbayes.multilabel.stages.nearest_rows import RowIndex, Votes, look_up

CANDIDATES = 16
_N_TERMS = 9
_N_LEADERS = 3  # of a row's best labels, whose usual companions count
_MOST_LABELS_OF_A_ROW = 100  # a row with more is not counted among the companions: it has too many pairs
_PRIOR_VOTES = 120.0  # as many as one row has at a cosine of 0.4
_LEAST_SHARE_TO_NAME = 0.01
_ROWS_A_CHUNK = 512  # their votes take two kilobytes each, and should stay in the cache


@record("Reranker")
class Reranker(CandidateRescorer):
    """Corrects the log-odds of the candidates by a logistic model that all labels share."""

    base: Scorer
    index: RowIndex
    companions: CSR  # float32: the share of each label's rows that have each other label
    names: CSR  # float32: the idf of the features of each label's name
    priors: Array
    coefficients: Array
    class_offsets: None = None

    n_candidates = CANDIDATES
    reads_every_feature = True

    def rescore(self, rows: Rows, labels: Array, log_odds: Array) -> None:
        words = words_of(rows)
        terms = self.terms(words, labels, log_odds, self.index.votes(words, labels))
        log_odds[:] = corrected(log_odds, terms, self.coefficients)

    def terms(self, words: CSR, labels: Array, log_odds: Array, votes: Votes) -> list[Array | float]:
        """Return what the logistic model weighs, for candidates that come best first."""
        log_odds = log_odds.clip(-SETTLED, SETTLED)
        priors = self.priors[labels]
        in_favour = votes.in_favour.sum(axis=1)
        against = np.maximum(votes.total - in_favour, 0)
        share = np.sqrt(in_favour / (votes.total + 1e-9))
        # The first stage's probability serves as the prior of the votes.
        probabilities = expit(log_odds)
        odds = (in_favour + _PRIOR_VOTES * probabilities) / (against + _PRIOR_VOTES * expit(-log_odds))
        of_votes = [share, share * priors, np.log(odds) - log_odds]

        leaders = labels[:, :_N_LEADERS]
        says = probabilities[:, :_N_LEADERS, None] * (leaders[..., None] != labels[:, None])
        company = (says * look_up(self.companions, leaders, labels)).sum(axis=1) / (says.sum(axis=1) + 1e-9)

        named = np.empty(labels.shape)
        sum_shared_values(self.names, words, read_only(labels), named)
        of_name = [np.minimum(named / 10, 3), named / self._name_sums[labels]]
        return [1.0, log_odds, priors, *of_votes, np.sqrt(company), *of_name]

    def split_rows(self, rows: Rows, per_label: float) -> list[Span]:
        return self.base.split_rows(rows, per_label + 20_000 / max(self.shape[0], 1))

    def split_for_top_k(self, rows: Rows, k: int, workers: Workers) -> list[Span]:
        return _spans(words_of(rows))

    def other_evidence(self, rows: Rows, columns: Array, workers: Workers) -> list[Evidence]:
        """Divide what the votes for a label add among the rows that gave them."""
        words = words_of(rows)
        labels, probabilities, _ = self.base.select(rows, workers, k=CANDIDATES)

        def weigh(start: int, stop: int) -> tuple[Array, Array, Array]:
            some = row_range(words, start, stop), labels[start:stop], logit(probabilities[start:stop])
            votes = self.index.votes(*some[:2])
            as_voted, if_none_had_it = (
                corrected(some[2].clip(-SETTLED, SETTLED), self.terms(*some, each), self.coefficients)
                for each in (votes, votes._replace(in_favour=0 * votes.in_favour))
            )
            shares = votes.in_favour / (votes.in_favour.sum(axis=1, keepdims=True) + 1e-9)
            is_explained = labels[start:stop, None] == columns[start:stop, None, None]
            row, place, slot = np.nonzero(is_explained & (shares > _LEAST_SHARE_TO_NAME))
            added = (as_voted - if_none_had_it)[row, slot] * shares[row, place, slot]
            return start + row, added, self.index.hashes[votes.nearest[row, place]]

        parts = zip(*workers.map(weigh, _spans(words)), strict=True)
        return [*self.base.other_evidence(rows, columns, workers), Evidence(*map(np.concatenate, parts))]

    @cached_property
    def _name_sums(self) -> Array:
        return to_scipy(self.names).astype(np.float64).sum(axis=1) + 1e-9

    def check(self) -> None:
        require(isinstance(self.base, Scorer) and self.base.class_offsets is self.class_offsets is None, "first stage")
        require(isinstance(self.index, RowIndex), "index")
        n_labels = self.shape[0]
        require((self.index.labels.n_columns, len(self.index.rarities)) == self.shape, "shape of the index")
        require(require_csr(self.companions, np.float32, (n_labels, n_labels), "companions"), "order in companions")
        require(require_csr(self.names, np.float32, self.shape, "names"), "order in names")
        require_array(self.priors, np.float64, (n_labels,), "priors")
        require_array(self.coefficients, np.float64, (_N_TERMS,), "coefficients")


@dataclass(frozen=True)
class RerankingStage(Stage):
    """Learns from the held-out rows, each of which sees neither itself nor the rows that are held out with it."""

    summary: TrainingSummary

    def applied(self, base: Scorer, held_out: HeldOut, workers: Workers) -> tuple[Scorer, HeldOut]:
        summary = self.summary
        sample, pairs, log_odds = held_out
        assert summary.sample is not None
        index = RowIndex.of(summary.kept, workers)
        names = summary.names or blank_rows(base.shape[0], base.shape[1])
        names = names._replace(values=index.rarities[names.indices])
        companions = _companions(index.labels, summary.sample.weights)
        priors = summary.known_totals().smoothed_log_odds()
        reranker = Reranker(base, index, companions, names, priors, np.zeros(_N_TERMS))

        places = best_entries(pairs.outcomes.indptr, log_odds, CANDIDATES, workers)[1].reshape(len(sample.hashes), -1)
        labels = pairs.labels[places].astype(np.int64)
        offsets = sample.block_offsets
        own = np.repeat(list(pairwise(offsets)), np.diff(offsets), axis=0)
        by_row = np.empty((_N_TERMS, *places.shape))

        def measure(start: int, stop: int) -> None:
            some = np.s_[fold.start + start : fold.start + stop]
            words = row_range(sample.rows, some.start, some.stop)
            votes = index.votes(words, labels[some], own[some])
            by_row[:, some] = np.broadcast_arrays(*unaware.terms(words, labels[some], log_odds[places[some]], votes))

        for fold, weights in refitting_folds(sample, summary.sample):
            unaware = replace(reranker, companions=_companions(index.labels, weights))
            workers.map(measure, _spans(row_range(sample.rows, fold.start, fold.stop)), "reranking")
        # The pairs hold every true label, but only some of the others. A drawn one ranks for all that it stands for.
        stands_for = np.maximum(pairs.weights[places] / pairs.row_weights[:, None], 1)
        is_candidate = np.cumsum(stands_for, axis=1) - stands_for < CANDIDATES - 0.5
        terms, chosen = by_row[:, is_candidate], places[is_candidate]
        outcomes, weights = pairs.outcomes.values[chosen], pairs.weights[chosen]
        coefficients = fit_correction(terms, log_odds[chosen], outcomes, weights, workers)
        log_odds = log_odds.copy()
        log_odds[chosen] = corrected(log_odds[chosen], terms, coefficients)
        return replace(reranker, coefficients=coefficients), held_out._replace(scores=log_odds)


def _companions(labels: CSR, weights: Array) -> CSR:
    Y = to_scipy(labels)
    weights = weights * (np.diff(labels.indptr) <= _MOST_LABELS_OF_A_ROW)
    weighted = sp.diags_array(weights) @ Y
    shares = sp.diags_array(1 / (weighted.sum(axis=0) + 1)) @ weighted.T.tocsr() @ Y
    return from_scipy(shares.astype(np.float32).sorted_indices())


def _spans(words: CSR) -> list[Span]:
    n_rows = words.n_rows
    return list(pairwise([*range(0, max(n_rows, 1), _ROWS_A_CHUNK), n_rows]))
