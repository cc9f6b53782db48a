"""fastText, with the settings of its tutorial. Each feature of a row is one word to it."""

from typing import Any

import fasttext  # noqa: F401 (without it, this module must fail to import)
from comparisons.fasttext_peer import FastText, first_settings

from .peer import Peer


class Tagger(Peer):
    def load(self) -> None:
        super().load()
        self.texts, self.new_texts = ([" ".join(map(str, row.indices)) for row in X] for X in (self.X, self.queries))
        if len(set(self.texts)) < 2:
            raise ValueError("it sees only which features a row has, and all rows have the same")
        self.labels = [row.indices.tolist() for row in self.Y]

    def fit(self) -> float:
        self.tagger = FastText(self.texts, self.labels, self.folder, **first_settings(self.Y.shape[1]))
        return self.tagger.training_time

    def save(self) -> None:
        self.tagger.model.save_model(str(self.model_path))

    def top_k(self, k: int) -> Any:
        return self.tagger.model.predict(self.new_texts, k=k)

    def scores(self, found: Any) -> Any:
        rows = zip(*found, strict=True)
        return super().scores([list(zip(map(self.tagger.tag_named.get, names), p, strict=True)) for names, p in rows])
