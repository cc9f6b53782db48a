"""The choices of `label_cells`. They stand alone, so that `--help` can list them without importing NumPy."""

LABEL_CELLS = ("tags", "indicator", "text")
