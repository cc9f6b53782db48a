"""Hash strings in the same way on every machine."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fastbayes._kernels.support import hashing
from fastbayes._kernels.support.types import Array
from fastbayes._support.csr import offsets_of, read_only


def hash_texts(texts: Iterable[str]) -> Array:
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    hashes = np.empty(len(encoded), np.uint64)
    offsets = offsets_of(np.fromiter(map(len, encoded), np.int64))
    hashing.hash_texts(np.frombuffer(b"".join(encoded), np.uint8), read_only(offsets), hashes)
    return hashes


def scramble_all(words: Array) -> Array:
    """Apply the kernels' `scramble` to an array of uint64, which its plain Python form can do."""
    scramble: Callable[..., Any] = getattr(hashing.scramble, "py_func", hashing.scramble)
    return scramble(words)
