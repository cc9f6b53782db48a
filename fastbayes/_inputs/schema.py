"""What a reader understood of some files. A model keeps it, so that later files are read in the same way."""

from dataclasses import field, replace
from typing import Self

from fastbayes._inputs.label_cells import LABEL_CELLS
from fastbayes._support.records import Record, record, require


@record("Schema")
class Schema(Record):
    """The roles and types of a table's columns, and how its cells are spelled. An empty field is not yet known."""

    text: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # all, for a file without a header
    is_nominal: dict[str, bool] = field(default_factory=dict)  # by feature
    label_kind: str | None = None
    is_numbered: dict[int, bool] = field(default_factory=dict)  # by label column, counted from 0
    spellings: tuple[str, ...] = ()  # of the classes that were read as numbers or booleans, such as "250.0"
    label_cells: str | None = None
    has_float_tags: bool = False  # whether "1.0" is the tag "1"
    tag_separator: str | None = None
    separators: str = ""  # between cells
    decimals: dict[str, str] = field(default_factory=dict)  # the marks seen, by separator; "" is for a single column
    zero_based: bool | None = None
    has_vectors: bool = False  # whether the one column of features holds a vector in each cell
    id: str | None = None  # the column of each row's id
    time: str | None = None

    def completed_by(self, other: "Schema") -> Self:
        """Take from another schema what this one does not know."""
        unknown = Schema().fields()
        return replace(self, **{name: getattr(other, name) for name in unknown if getattr(self, name) == unknown[name]})

    def check(self) -> None:
        for names in self.text, self.labels, self.keep, self.features, self.columns, self.spellings:
            require(isinstance(names, tuple) and all(isinstance(name, str) for name in names), "names in the schema")
        require(isinstance(self.id, str | None) and isinstance(self.time, str | None), "names in the schema")
        require(all(isinstance(part, dict) for part in (self.is_nominal, self.is_numbered, self.decimals)), "schema")
        require(set(self.decimals.values()) <= {"", ".", ",", ",."}, "decimal mark")
        require(isinstance(self.tag_separator, str | None) and isinstance(self.separators, str), "separator")
        require(self.label_cells in (None, *LABEL_CELLS) and self.zero_based in (None, True, False), "schema")
