"""Hash strings in the same way on every machine."""

from collections.abc import Iterable

import numpy as np

from .._kernels import hashing
from .._kernels.layout import Array
from .rows import offsets_of


def hash_texts(texts: Iterable[str]) -> Array:
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    hashes, offsets = np.empty(len(encoded), np.uint64), offsets_of(np.fromiter(map(len, encoded), np.int64))
    hashing.hash_texts(np.frombuffer(b"".join(encoded), np.uint8), offsets, hashes)
    return hashes
