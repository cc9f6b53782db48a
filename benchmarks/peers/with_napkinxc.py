"""napkinXC's probabilistic label tree, with its default settings. Its `fit` also writes the model."""

from typing import Any

from napkinxc.models import PLT

from .peer import Peer


class Tagger(Peer):
    def load(self) -> None:
        super().load()
        self.labels = [row.indices.tolist() for row in self.Y]

    def fit(self) -> None:
        self.model = PLT(str(self.model_path), threads=self.threads, seed=0)
        self.model.fit(self.X, self.labels)

    def save(self) -> None:
        self.model.load()

    def top_k(self, k: int) -> Any:
        return self.model.predict_proba(self.queries, top_k=k)
