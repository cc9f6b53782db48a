"""Turn a row's values into what a model counts and scores."""

from .jit import kernel
from .layout import Array


@kernel
def mark_presence(values: Array, cutoff: float, out: Array) -> None:
    for j in range(len(values)):
        out[j] = values[j] > cutoff
