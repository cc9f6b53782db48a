"""Tag one text with the default model, in four kernel calls and with working memory that is kept between calls.

The usual path spends many times as long on Arrow, SciPy and checks of the matrix. Here the hasher's own output goes
straight to the scorer, so there is nothing to check. The results have the same bits.
"""

import numpy as np

from fastbayes._base.classifier import Classifier
from fastbayes._inputs.encoders import LogCountEncoder
from fastbayes._inputs.fields import fields_beside_texts
from fastbayes._inputs.hashing import Hashing
from fastbayes._inputs.known_features import KnownFeatures
from fastbayes._kernels.inputs.encoding import log_normalize
from fastbayes._kernels.inputs.known_features import scale_by_known
from fastbayes._kernels.support.jit import specialized
from fastbayes._kernels.support.types import CSR, Array
from fastbayes._scoring.linear import LinearScorer
from fastbayes._scoring.selection import FullScan
from fastbayes._support.csr import make_csr, read_only
from fastbayes._support.types import Label

_MOST_BYTES = 2**14
_K_TO_TRY = (12, 100)  # top-k runs with each in turn, until its last label is below every threshold


def only_text(X: object) -> bytes | None:
    """Return the UTF-8 of X, if that is a list of one short and valid text."""
    if not isinstance(X, list | tuple) or len(X) != 1 or not isinstance(X[0], str):
        return None
    try:
        text = X[0].encode()
    except UnicodeError:
        return None
    return text if len(text) <= _MOST_BYTES else None


class _Workspace:
    """One thread's buffers. Each kernel fills an array, of which the next one gets a read-only view."""

    def __init__(self, hashing: Hashing, known: KnownFeatures | None, selection: FullScan) -> None:
        self.offsets = np.zeros(2, np.int64)
        counts = hashing.empty_counts(1, _MOST_BYTES)
        counts.indices[:] = 0  # the scorer prefetches by the indices after a row's last
        values = np.zeros_like(counts.values)
        count, memory = hashing.kernel_for(_MOST_BYTES)
        self.for_counting = read_only(self.offsets), *memory, counts
        self.count = specialized(count, np.frombuffer(b"", np.uint8), *self.for_counting)
        self.for_encoding = make_csr(*counts), 0, 1, values
        self.encode = specialized(log_normalize, *self.for_encoding)
        rows = make_csr(counts.indptr, counts.indices, values, counts.n_columns)
        self.scale = None
        if known is not None:
            out = CSR(np.zeros(2, np.int64), np.zeros_like(counts.indices), np.zeros_like(values), len(known.columns))
            self.for_scaling = rows, 0, known.table.slots, known.short_row, out, np.empty((1, 2))
            self.scale = specialized(scale_by_known, *self.for_scaling)
            rows = make_csr(*out)
        self.select = selection.top_k_of(rows)

    def top_k(self, text: bytes, positions: Array, probabilities: Array) -> None:
        self.offsets[1] = len(text)
        self.count(np.frombuffer(text, np.uint8), *self.for_counting)
        self.encode(*self.for_encoding)
        if self.scale is not None:
            self.scale(*self.for_scaling)
        self.select(positions, probabilities)


class SingleTextTagger:
    """Belongs to one state, and so is replaced with it. Any number of threads may use it at once."""

    def __init__(
        self, hashing: Hashing, known: KnownFeatures | None, scorer: LinearScorer, thresholds: Array, labels: Array
    ) -> None:
        self.hashing = hashing
        self.known = known
        self.selection = scorer.selection(1)
        self.thresholds = thresholds
        self.lowest_threshold = thresholds.min()
        self.labels = labels
        self.spare: list[_Workspace] = []

    def top_k(self, text: bytes, k: int) -> tuple[Array, Array]:
        """k must not be above the selection's `largest_k`."""
        try:
            workspace = self.spare.pop()
        except IndexError:
            workspace = _Workspace(self.hashing, self.known, self.selection)
        shape = 1, min(k, len(self.labels))
        positions = np.empty(shape, np.int64)
        probabilities = np.empty(shape)
        workspace.top_k(text, positions, probabilities)
        self.spare.append(workspace)
        return positions, probabilities

    def labels_above(self, text: bytes) -> list[Label] | None:
        """Pick from the few best labels. Return None if there may be more above their thresholds."""
        for k in _K_TO_TRY:
            if k <= self.selection.largest_k:
                (positions,), (probabilities,) = self.top_k(text, k)
                if probabilities[-1] <= self.lowest_threshold or k >= len(self.labels):
                    return self.labels[np.sort(positions[probabilities > self.thresholds[positions]])].tolist()
        return None


def single_text_tagger(model: Classifier) -> SingleTextTagger | None:
    """Return None unless a `TextClassifier` holds the default model, on tags and texts."""
    state = model.state_
    if "_single_text" not in vars(state):
        parameters = state.get_parameters(model._workers())
        scorer = parameters.scorer
        tagger = None
        has_tags = not state.target.is_exclusive and state.target.n_labels > 0
        is_default = isinstance(state.learner.counting.encoder, LogCountEncoder)
        if has_tags and is_default and isinstance(scorer, LinearScorer) and not fields_beside_texts(state.roles):
            assert state.hashing is not None
            assert parameters.thresholds is not None
            (labels,) = state.target.classes
            tagger = SingleTextTagger(state.hashing, parameters.known, scorer, parameters.thresholds, labels)
        vars(state)["_single_text"] = tagger
    return vars(state)["_single_text"]
