"""Whole commands on bibtex, against the imports that they cannot do without."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .measure import Row, duration, timed
from .public_sets import FOLDER


def run() -> Iterator[Row]:
    train, test = (FOLDER / "bibtex" / f"bibtex-{part}.arff" for part in ("train", "test"))
    if not train.exists():
        print(f"starting is skipped: it needs {train}")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def python(*arguments: object) -> float:
            command, cache = [sys.executable, *map(str, arguments)], {"NUMBA_CACHE_DIR": str(folder / "kernels")}
            return timed(lambda: subprocess.run(command, env=os.environ | cache, check=True, capture_output=True))

        predict = "-m", "fastbayes", "predict", folder / "model", test, "--top-k", 5, "-o", folder / "tags.jsonl"
        first_fit, first_predict = python("-m", "fastbayes", "fit", train, "-o", folder / "model"), python(*predict)
        turns = [(python("-c", "import numba, sklearn.base"), python(*predict)) for _ in range(5)]
    imports, warm_predict = map(statistics.median, zip(*turns, strict=True))
    for work, seconds, most in [
        ("First fastbayes fit, with no kernels cached", first_fit, 20),
        ("First fastbayes predict after that", first_predict, None),
        ("Later fastbayes predict", warm_predict, 2),
    ]:
        aim = (f"under {most} x", seconds < most * imports) if most else ("", None)
        yield Row(
            work, "import numba, sklearn.base", duration(seconds), duration(imports), f"{seconds / imports:.1f} x", *aim
        )
