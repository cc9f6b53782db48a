"""Write the JSON in `benchmarks/results` into the README and the docs, and draw the README's chart from it.

Results stand between `<!-- results: NAME -->` and `<!-- end -->`. NAME is a table or a phrase of `views.py`, or else a
JSON file, which is shown whole. Several names give one table of all their rows. A phrase stands inside a sentence, and
must not start a line, where Markdown would take its marker for a block of HTML.
"""

import re
from pathlib import Path

from comparisons.results import markdown_header, markdown_row
from views import PHRASES, TABLES, results_of, whole_table

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PLACE = re.compile(r"<!-- results: ([\w ]+) -->.*?<!-- end -->", re.DOTALL)


def with_results(page: str) -> str:
    return PLACE.sub(lambda place: f"<!-- results: {place[1]} -->{_markdown(place[1])}<!-- end -->", page)


def _markdown(names: str) -> str:
    if names in PHRASES:
        return PHRASES[names]()
    tables = [TABLES[name]() if name in TABLES else whole_table(name) for name in names.split()]
    rows = [markdown_row(cells) for table in tables for cells in table.rows]
    return "\n".join(["\n", markdown_header(tables[0].columns, tables[0].n_left), *rows, "\n"])


def draw_chart() -> None:
    import matplotlib.pyplot as plt

    rows = [row for row in results_of("real_sets")["rows"] if row.get("bar")]
    bars = {row["cells"][0]: row["ratio"] for row in rows}
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fastbayes", "font.size": 9}
    figure, ax = plt.subplots(figsize=(7.5, 2.4), layout="constrained")
    drawn = ax.barh(list(bars), list(bars.values()), color=["#2b6cb0" if "top-5" in bar else "#90a4bd" for bar in bars])
    ax.bar_label(drawn, [row["cells"][-1] for row in rows], padding=3)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(
        xlim=(0, 1.12 * max(bars.values())), xlabel="times as fast as PECOS, which scores with a narrow beam for speed"
    )
    ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    figure.savefig(ROOT / "docs" / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_results(path.read_text("utf-8")), "utf-8")
    draw_chart()
