"""Sizes past which input is refused, before memory is taken for it."""

MAX_FEATURES = 2**27
MAX_LABELS = 2**24
MAX_ROWS = 2**31 - 1  # in one call; `partial_fit` and `merge` add up any number
MAX_LINE = 2**26  # characters in a line of a data file


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(f"{size:,} {what} is more than the limit of {limit:,}")
