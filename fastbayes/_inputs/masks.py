"""NumPy's masked arrays. Any conversion drops the mask, and shows the values that it hid."""

from typing import Any

import numpy as np

from fastbayes._support.errors import RowError


def masked_as_missing(X: Any) -> Any:
    """Return a masked array as a plain one, with NaN or None in its masked cells. Return anything else as it is."""
    masked = _as_masked(X)
    if masked is None:
        return X
    if not np.ma.is_masked(masked):
        return masked.data
    kind = masked.dtype.kind
    if kind in "biuf":
        return np.ma.filled(masked.astype(np.result_type(masked.dtype, np.float32), copy=False), np.nan)
    if kind in "mM":
        return masked.filled(masked.dtype.type("NaT"))
    return np.where(masked.mask, np.array(None), masked.data.astype(object))


def refuse_masked(values: Any, name: str, advice: str) -> None:
    masked = _as_masked(values)
    if masked is not None and np.ma.is_masked(masked):
        raise RowError(name, np.argwhere(np.atleast_1d(masked.mask))[0, 0], f"a value is masked: {advice}")


def _as_masked(values: Any) -> np.ma.MaskedArray | None:
    """A list of a masked array's rows has masks too."""
    if isinstance(values, np.ma.MaskedArray):
        return values
    if not (isinstance(values, list | tuple) and values and isinstance(values[0], np.ndarray)):
        return None
    has_masks = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, values)))
    return np.ma.stack(values) if has_masks and len(set(map(np.shape, values))) == 1 else None
