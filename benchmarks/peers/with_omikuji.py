"""Omikuji, with its default settings and densified weights. It trains from a file, and scores one row a call."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import omikuji

from .peer import Peer


class Tagger(Peer):
    def load(self) -> None:
        super().load()
        with (self.folder / "train.txt").open("w") as file:
            print(*self.X.shape, self.Y.shape[1], file=file)
            for row, labels in zip(self.X, self.Y, strict=True):
                values = (f"{feature}:{value:.6g}" for feature, value in _pairs_of(row))
                print(",".join(map(str, labels.indices)), *values, file=file)

    def fit(self) -> None:
        self.model = omikuji.Model.train_on_data(str(self.folder / "train.txt"), n_threads=self.threads)

    def save(self) -> None:
        self.model.save(str(self.model_path))
        self.model.densify_weights(0.1)
        self.model.init_prediction_thread_pool(self.threads)
        rows, n = list(map(_pairs_of, self.queries)), self.threads
        self.shares = [rows[len(rows) * i // n : len(rows) * (i + 1) // n] for i in range(n)]

    def top_k(self, k: int) -> Any:
        def predict(share: list[Any]) -> list[Any]:
            return [self.model.predict(row, beam_size=self.beam, top_k=k) for row in share]

        with ThreadPoolExecutor(self.threads) as pool:
            return [best for share in pool.map(predict, self.shares) for best in share]


def _pairs_of(row: Any) -> list[tuple[int, float]]:
    return list(zip(row.indices.tolist(), row.data.tolist(), strict=True))
