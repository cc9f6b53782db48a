"""Copy the tables of a run to `benchmarks/results`, write them into the README and the docs, and draw the chart.

Results stand between `<!-- results: NAME -->` and `<!-- end -->`. NAME is a table or a phrase of `views.py`, or else a
JSON file, which is shown whole. Several names give one table of all their rows. A phrase stands inside a sentence, and
must not start a line, where Markdown would take its marker for a block of HTML.
"""

import argparse
import re
import shutil
import sys
from pathlib import Path

from comparisons.results import PUBLISHED, RUNS, markdown_header, markdown_row
from views import FOLDERS, PHRASES, TABLES, results_of, whole_table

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--results", type=Path, default=RUNS, help="the folder of the run (default: %(default)s)")
    run = parser.parse_args().results
    FOLDERS.insert(0, run)
    try:
        pages = {path: with_results(path.read_text("utf-8")) for path in PAGES}
    except (LookupError, ValueError) as error:
        sys.exit(f"Nothing was published, as a table in {run} is not whole: {error}")
    tables = [] if run.resolve() == PUBLISHED else list(run.glob("*.json"))
    for table in tables:
        shutil.copy(table, PUBLISHED)
    for path, page in pages.items():
        path.write_text(page, "utf-8")
    if run / "real_sets.json" in tables:
        draw_chart()


if __name__ == "__main__":
    main()
