"""The groups of arrays that kernels take."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]

CACHE_LINE = 64
"""The bytes in a cache line. Dense rows of packed weights start on one and fill whole ones."""

BLOCK = CACHE_LINE // 4
"""The labels in a block: one cache line of float32 scores."""

LANE_LINES = 4
"""The lines of running maxima from which a floor for the best scores is read."""


class CSR(NamedTuple):
    """A checked CSR matrix: in each row, indices rise strictly and lie below `n_columns`."""

    indptr: Array  # int64
    indices: Array  # uint32, which spares numba the test for a negative index
    values: Array  # float32 or float64
    n_columns: int

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1


class PackedWeights(NamedTuple):
    """The scores `bias + x @ W`, with W (features x labels) held in memory that follows its sparse part.

    A feature with weights for many labels has a whole row of W in `dense`. For the others,
    W[f] = factors[f] @ dense[:rank] + sparse[f].
    """

    bias: Array  # (labels, padded)
    dense: Array  # (rank + dense features, labels padded)
    dense_row: Array  # (features,) int32: the feature's row of `dense`, or -1
    factors: Array  # (features, rank)
    sparse: CSR  # features x labels; a label may stand twice in a row


class Calibrator(NamedTuple):
    """Calibration: a label's log-odds are curve(b + p k t + q m + h g).

    t is a root of its evidence, m the largest t of the other labels, and g grows with the row's length. k is 1 in
    a long row, and says how much the evidence counts in a shorter one.
    """

    coefficients: Array  # float32 (4, labels): b, p, q, h
    inverse_scale: float  # of the evidence
    curve: Array  # (2, knots): a rising, piecewise linear map that all labels share
    shortest: int = 0  # a row with fewer features counts as having so many
    long_row: int = 0  # k is 1 from so many features on
    discount: float = 0.0  # below that, k falls by so much for each unit of g


class ParsedRows(NamedTuple):
    """What a parser fills. Indices stand as in the file: perhaps out of order, or twice."""

    features: CSR
    labels: CSR
    lines: Array  # int64: the line of each row


ParseResult = tuple[int, int, int, int]
"""The number of rows parsed; then a fault's code (0 for none), its place in the text, and its column."""
