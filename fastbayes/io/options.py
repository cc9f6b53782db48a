"""The arguments of `read`, as the formats receive them."""

import os
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from .._core.limits import MAX_FEATURES
from .._core.settings import check_choice, check_number

FORMATS = ("arff", "svmlight", "xc")


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the file, or to what a model remembers."""

    format: str | None = None
    labels: Any = None
    n_features: int | None = None
    zero_based: bool | None = None
    encoding: str = "utf-8-sig"
    needs_labels: bool = True
    remembered: dict[str, Any] = field(default_factory=dict)  # used only where a format has need of it

    def __post_init__(self) -> None:
        check_choice("format", self.format, (None, *FORMATS))
        check_choice("zero_based", self.zero_based, (None, True, False))
        if self.n_features is not None:
            check_number("n_features", self.n_features, 1, MAX_FEATURES, whole=True)
        if isinstance(self.labels, bool) or not (
            isinstance(self.labels, Integral | str | os.PathLike | None)
            or (hasattr(self.labels, "__len__") and all(isinstance(name, str) for name in self.labels))
        ):
            raise ValueError(f"labels must be column names, a Mulan XML file or a count, not {self.labels!r}")
