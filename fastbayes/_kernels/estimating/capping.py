"""Keep each feature's most informative pairs. The pairs are listed label by label, so each feature has a heap."""

import numpy as np

from fastbayes._kernels.support.csr import first_at_least, row_of
from fastbayes._kernels.support.jit import helper, kernel
from fastbayes._kernels.support.types import CSR, Array

NO_KEY = np.uint64(2**32 - 1)
HIGHEST_KEY = np.uint64(2**64 - 1)
"""No pair without information has a key above the first, and no pair at all has one above the second."""


@helper
def _key(information: float, label: int) -> int:
    """Order pairs by G, and ties by label. As a float32, G does not show the order in which shards were added."""
    return (np.uint64(np.float32(information).view(np.uint32)) << np.uint64(32)) | (NO_KEY - np.uint64(label))


@helper
def _replace_lowest(heap: Array, key: int) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += heap[min(child + 1, len(heap) - 1)] < heap[child]
        if key < heap[child]:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = key


@kernel
def raise_bars(information: CSR, start: int, stop: int, heap_of: Array, heaps: Array, bars: Array) -> None:
    """For features `start` to `stop`, set `bars` to the lowest key that a full heap of their highest keys holds.

    The heaps and their features' bars start at NO_KEY. A feature without a heap has HIGHEST_KEY, and keeps it.
    """
    for label in range(len(information.indptr) - 1):
        features, values = row_of(information, label)
        for j in range(first_at_least(features, start), first_at_least(features, stop)):
            feature = features[j]
            key = _key(values[j], label)
            if key > bars[feature]:
                heap = heaps[heap_of[feature]]
                _replace_lowest(heap, key)
                bars[feature] = heap[0]


@kernel
def count_kept(information: CSR, start: int, stop: int, bars: Array, sizes: Array) -> None:
    """For labels `start` to `stop`, count the pairs that reach their feature's bar. The others lose their G."""
    for label in range(start, stop):
        features, values = row_of(information, label)
        size = 0
        for j in range(len(features)):
            key = _key(values[j], label)
            is_kept = (key > NO_KEY) & (key >= bars[features[j]])
            values[j] *= is_kept
            size += is_kept
        sizes[label] = size


@kernel
def copy_kept(pairs: CSR, information: Array, start: int, stop: int, out: CSR) -> None:
    """Copy the pairs of labels `start` to `stop` that have information. `out.indptr` has counted them."""
    size = np.uint64(out.indptr[start])
    j = np.uint64(pairs.indptr[start])
    while size < np.uint64(out.indptr[stop]):
        out.indices[size], out.values[size] = pairs.indices[j], pairs.values[j]
        size += np.uint64(information[j] > 0)
        j += np.uint64(1)
