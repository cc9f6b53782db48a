"""The surest mistakes of a model: the rows whose best label is wrong, though its probability is high."""

from collections.abc import Iterator

import numpy as np

from fastbayes._inputs.dataset import Dataset
from fastbayes._kernels.support.types import Array
from fastbayes._support.arrow import is_arrow
from fastbayes._support.errors import list_first, printable
from fastbayes._support.types import SparseMatrix
from fastbayes.cli.evaluation import Evaluation, Figures
from fastbayes.io.datasets import has_texts, one_text_a_row, rows_of
from fastbayes.io.source import Places

_TEXT_SHOWN = 100  # characters


class Mistakes:
    """Keeps the n surest mistakes of the batches so far, surest first."""

    def __init__(self, evaluation: Evaluation, n: int) -> None:
        if evaluation.target.kind == "multidimensional":
            raise ValueError("--errors has no meaning for a multi-dimensional target, which has no best label")
        self.evaluation = evaluation
        self.n = n
        self.surest: list[Figures] = []

    def add(self, data: Dataset, places: Places, truth: SparseMatrix, best: Array) -> None:
        wrong = np.flatnonzero(truth[np.arange(len(best)), best[:, 0]] == 0)
        if not len(wrong):
            return
        probabilities = self.evaluation.model.predict_top_k(rows_of(data, wrong).X, 1)[1][:, 0]
        order = np.argsort(-probabilities, kind="stable")[: self.n]
        rows = wrong[order]
        shown = rows_of(data, rows)
        kept = [{}] * len(rows) if shown.kept is None else shown.kept.to_pylist()
        texts = shown.X if has_texts(shown) else [None] * len(rows)
        if is_arrow(shown.X):
            texts = one_text_a_row(shown.X).to_pylist()
        names = self.evaluation.label_names()
        for row, probability, ids, text in zip(rows.tolist(), probabilities[order].tolist(), kept, texts, strict=True):
            true = [names[label] for label in truth.indices[truth.indptr[row] : truth.indptr[row + 1]]]
            mistake = {
                "place": places.of(row),
                "kept": ids,
                "predicted": names[best[row, 0]],
                "probability": probability,
            }
            self.surest.append(mistake | {"true": true, "text": text and text[:_TEXT_SHOWN]})
        self.surest = sorted(self.surest, key=lambda mistake: -mistake["probability"])[: self.n]

    def lines(self) -> Iterator[str]:
        yield "\nsurest mistakes" if self.surest else "\nevery row's best label is right"
        for mistake in self.surest:
            place = ", ".join([mistake["place"], *(f"{name} {value}" for name, value in mistake["kept"].items())])
            true = list_first(mistake["true"], 8) or "no label"
            yield printable(
                f"{mistake['probability']:.3f}  {place}: predicted {mistake['predicted']!r}, but it has {true}"
            )
            if mistake["text"]:
                yield f"       {printable(' '.join(mistake['text'].split()))}"
