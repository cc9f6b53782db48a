"""Draw the README's chart from the tables of docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
# A bar's name, and how its row begins.
BARS = {
    "Parquet texts to tags, against fastText": "Parquet titles to top-5 Parquet; P@1 | fastText",
    "Hashing texts, against scikit-learn": "TextHasher, a list of 3,081 texts",
    "Multinomial, 100 labels: fit, against scikit-learn": "MultinomialNB fit, 30,000",
    "Multinomial, 100 labels: top-5, against scikit-learn": "MultinomialNB top-5, 30,000",
    "Default, 4,000 labels: fit, against PECOS": "Default model fit, 50,000 x 50,000 x 4,000 | PECOS",
    "Default, 4,000 labels: top-5, against PECOS": "Its top-5, 4,000 labels",
    "Default, 100,000 labels: fit, against PECOS": "Default model fit, 300,000 x 200,000 x 100,000 | PECOS",
    "Default, 100,000 labels: top-5, against PECOS": "Its top-5, 100,000 labels",
}


def ratio_in(page: str, start: str) -> float:
    (row,) = (line for line in page.splitlines() if line.startswith(f"| {start}"))
    return float(row.split("|")[5].strip().removesuffix(" x").replace(",", ""))


if __name__ == "__main__":
    page = (DOCS / "performance.md").read_text("utf-8")
    ratios = [ratio_in(page, start) for start in BARS.values()]
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fastbayes", "font.size": 9}
    figure, ax = plt.subplots(figsize=(7.5, 3), layout="constrained")
    colours = ["#2b6cb0" if ratio >= 1 else "#c53030" for ratio in ratios]
    bars = ax.barh(list(BARS), [ratio - 1 for ratio in ratios], left=1, color=colours)
    ax.bar_label(bars, [f"{ratio:g} x" for ratio in ratios], padding=3)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlim=(0.4, 2 * max(ratios)), xlabel="times as fast as the peer")
    ax.set_xticks([1, 3, 10, 30], ["1", "3", "10", "30"])
    ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})
