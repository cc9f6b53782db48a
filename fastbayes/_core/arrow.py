"""Between Python's values and Arrow's arrays. Arrow is imported on use."""

from bisect import bisect_left
from typing import Any


def first_unconvertible(values: list[Any], kind: Any = None) -> int:
    """Return the position of the first value that does not go into one array with those before it."""
    import pyarrow as pa

    def fails(last: int) -> bool:
        try:
            pa.array(values[: last + 1], kind, from_pandas=True)
        except (pa.ArrowException, UnicodeError, OverflowError):
            return True
        return False

    return bisect_left(range(len(values) - 1), True, key=fails)


def is_arrow(value: Any) -> bool:
    """Return whether this is an array or table of Arrow's, without importing it."""
    return type(value).__module__ == "pyarrow.lib"
