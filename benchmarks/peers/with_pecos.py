"""PECOS XR-Linear, with its default settings and hash-chunked weights."""

import time
from typing import Any

from pecos.xmc import Indexer, LabelEmbeddingFactory
from pecos.xmc.xlinear.model import XLinearModel

from .peer import Peer


class Tagger(Peer):
    def fit(self) -> None:
        embedding = LabelEmbeddingFactory.create(self.Y, self.X, method="pifa", threads=self.threads)
        tree = Indexer.gen(embedding, threads=self.threads)
        self.model = XLinearModel.train(self.X, self.Y, C=tree, threads=self.threads)

    def save(self) -> None:
        self.model.save(str(self.model_path))
        self.model = XLinearModel.load(str(self.model_path), is_predict_only=True, weight_matrix_type="HASH_CHUNKED")

    def top_k(self, k: int) -> Any:
        return self.model.predict(self.queries, beam_size=self.beam, only_topk=k, threads=self.threads)

    def scores(self, found: Any) -> Any:
        return found

    def row_seconds(self) -> list[float]:
        times = []
        for row in self.queries[:2000]:
            started = time.perf_counter()
            self.model.predict(row, beam_size=self.beam, only_topk=5, threads=1)
            times.append(time.perf_counter() - started)
        return times
