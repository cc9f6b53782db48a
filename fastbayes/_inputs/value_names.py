"""Name a feature's encoded values, for the tables that users read."""

from collections.abc import Hashable
from itertools import pairwise

import numpy as np
import pandas as pd

from fastbayes._inputs.columns import Columns
from fastbayes._kernels.support.types import Array
from fastbayes._support.graph import positions_among
from fastbayes._support.types import ColumnKey


def position_of(feature: ColumnKey, columns: Columns) -> int:
    if not np.isscalar(feature):
        raise ValueError(f"feature must be a column's name or position, not {feature!r:.60}")
    return int(positions_among([feature], columns.keys(), "feature", "columns")[0])


def value_names(columns: Columns, feature: int, numbers: Array) -> list[Hashable]:
    """Return the category, or the bin as an interval, that each number stands for."""
    if feature in columns.edges:
        bins = [pd.Interval(*ends) for ends in pairwise([-np.inf, *columns.edges[feature].tolist(), np.inf])]
        return [bins[number] for number in numbers]
    return (columns.categories[feature][numbers] if feature in columns.categories else numbers).tolist()
