"""Write the JSON in `benchmarks/results` into the docs' tables, and draw the README's chart from it.

A table stands between `<!-- results: NAME -->` and `<!-- end -->`. Several names give one table of all their rows.
"""

import json
import re
from pathlib import Path
from typing import Any

from comparisons.results import FOLDER, markdown_header, markdown_row

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_TABLE = re.compile(r"(<!-- results: ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def results_of(name: str) -> dict[str, Any]:
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8"))


def with_tables(page: str) -> str:
    def filled(place: re.Match[str]) -> str:
        tables = [results_of(name) for name in place[2].split()]
        rows = [markdown_row(row["cells"]) for table in tables for row in table["rows"]]
        return "\n".join([place[1], markdown_header(tables[0]["columns"], tables[0]["n_left"]), *rows, "", place[3]])

    return _TABLE.sub(filled, page)


def draw_chart() -> None:
    import matplotlib.pyplot as plt

    rows = [row for row in results_of("real_sets")["rows"] if row.get("bar")]
    bars = {row["bar"]: row["ratio"] for row in rows}
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fastbayes", "font.size": 9}
    figure, ax = plt.subplots(figsize=(7.5, 2.4), layout="constrained")
    drawn = ax.barh(list(bars), list(bars.values()), color=["#2b6cb0" if "top-5" in bar else "#90a4bd" for bar in bars])
    ax.bar_label(drawn, [row["cells"][-1] for row in rows], padding=3)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xlim=(0, 1.12 * max(bars.values())), xlabel="times as fast as PECOS, which scores at beam 2")
    ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    figure.savefig(ROOT / "docs" / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_tables(path.read_text("utf-8")), "utf-8")
    draw_chart()
