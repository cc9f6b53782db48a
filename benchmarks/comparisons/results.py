"""Print a table of results, and keep it as JSON. Only `publish.py` brings those files into the docs."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

RUNS = Path(__file__).resolve().parents[1] / "runs"  # git ignores it
PUBLISHED = RUNS.with_name("results")


def markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown_header(columns: Sequence[str], n_left: int = 1) -> str:
    return f"{markdown_row(columns)}\n|{'---|' * n_left}{'--:|' * (len(columns) - n_left)}"


def record(name: str, columns: Sequence[str], rows: Iterable[dict[str, Any]], folder: Path, n_left: int = 1) -> None:
    """Print each row as it comes, and then write them all. A row has `cells`, and may have the figures behind them."""
    print(f"\n{markdown_header(columns, n_left)}")
    done = []
    for row in rows:
        done.append(row)
        print(markdown_row(row["cells"]), row.get("verdict", ""), flush=True)
    if done:
        folder.mkdir(parents=True, exist_ok=True)
        table = {"columns": list(columns), "n_left": n_left, "rows": done}
        (folder / f"{name}.json").write_text(json.dumps(table, indent=1) + "\n", "utf-8")
