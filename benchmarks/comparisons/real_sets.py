"""The default model against PECOS and Omikuji, on the large real sets. The models differ, so P@1 stands beside them."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import fastbayes as fb

from .default_model import against_peers
from .measure import PeakMemory, Row, command_in_new_process, duration
from .public_sets import FOLDER, NO_LARGE_SETS, THE_THREE, has_large_sets, large_sets, read_large


def run() -> Iterator[Row]:
    if not has_large_sets():
        print(NO_LARGE_SETS)
    fits, top_5s = [], []
    for name, data in large_sets():
        rows = list(against_peers(name, data, ["PECOS", "Omikuji"], top_5_aim=5))
        yield from rows
        fits += [row.ratio for row in rows if row.bar and "top-5" not in row.bar]
        top_5s += [row.ratio for row in rows if "top-5" in row.bar]
    for work, against, ratios, aim in ("fit", "PECOS", fits, 16), ("top-5", "PECOS, beam 2", top_5s, 14):
        if len(ratios) == len(THE_THREE):
            mean = statistics.geometric_mean(ratios)
            yield Row(f"**Geometric mean: {work}**", against, "", "", f"**{mean:.1f} x**", f"{aim} x", mean >= aim)
    if has_large_sets() and PeakMemory.is_available:
        yield _fit_command()


def _fit_command() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        path, train = Path(folder) / "tagger.fbm", FOLDER / "tibsid" / "train.parquet"
        arguments = ["fit", train, "--text", "title,body", "--labels", "tags", "-o", path, "-q"]
        command_in_new_process(arguments)  # compiles what only the command needs
        seconds, gigabytes = command_in_new_process(arguments)
        model, megabytes = fb.load(path), path.stat().st_size / 1e6
    test = read_large("tibsid", "test")
    first = model.classes_[model.predict_top_k(test.X, 1)[0][:, 0]]
    precision = 100 * statistics.mean(label in tags for label, tags in zip(first, test.Y, strict=True))
    shown = f"{duration(seconds)}; {gigabytes:.2f} GB; {megabytes:.0f} MB; P@1 {precision:.1f}"
    work = "tibsid: `fastbayes fit`, from Parquet texts: time; peak memory; file"
    return Row(work, "", shown, "", "", "2 GB; P@1 50", gigabytes <= 2 and precision >= 50)
