"""Sizes past which input is refused, before memory is taken for it."""

import os

MAX_FEATURES = 2**27
MAX_LABELS = 2**24
MAX_ROWS = 2**31 - 1  # in one call; `partial_fit` and `merge` add up any number
MAX_CELLS = 2**28  # categories x labels, with the labels counted as at least 8
MAX_PAIR_CELLS = 2**27  # (categories + features)^2 x classes
MAX_DEPENDENT_FEATURES = 4096
MAX_SEARCHED_FEATURES = 500
MAX_COHORTS = 1000  # updates that brought labels from then on
MAX_FOLDS = 100  # a splitter counts each label in each fold
MAX_LINE = 2**26  # characters in a line of a data file
MAX_TEXT = 2**28  # bytes in one text
MAX_NGRAMS = 8  # words in a run
MAX_SUBWORD = 10  # characters


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(f"{size:,} {what} is more than the limit of {limit:,}")


def check_memory(n_bytes: int, what: str) -> None:
    """Refuse to take more than half of the machine's memory for one array. Windows refuses by itself."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2**63
    if n_bytes > memory / 2:
        raise ValueError(f"{what} would take {n_bytes / 1e9:,.0f} GB: too much for {memory / 1e9:,.0f} GB of memory")
