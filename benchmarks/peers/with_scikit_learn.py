"""scikit-learn's logistic regression, one for each label. C=10 suits rows of length 1 far better than the default."""

from typing import Any

import joblib
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from fastbayes._support.limits import check_memory

from .peer import Peer

_SCORES_A_BLOCK = 2**24


class Tagger(Peer):
    def fit(self) -> None:
        check_memory(8 * self.X.shape[1] * self.Y.shape[1], "its dense weights")
        self.model = OneVsRestClassifier(LogisticRegression(C=10, solver="liblinear", dual=True), n_jobs=self.threads)
        with joblib.parallel_config("threading"):  # so that the time limit and the peak memory cover all its work
            self.model.fit(self.X, self.Y)

    def save(self) -> None:
        joblib.dump(self.model, self.model_path)

    def top_k(self, k: int) -> Any:
        k, step = min(k, self.Y.shape[1]), max(_SCORES_A_BLOCK // self.Y.shape[1], 1)
        blocks = []
        for start in range(0, self.queries.shape[0], step):
            scores = self.model.predict_proba(self.queries[start : start + step])
            best = np.argpartition(scores, -k, axis=1)[:, -k:]
            blocks.append(np.dstack([best, np.take_along_axis(scores, best, axis=1)]))
        return np.concatenate(blocks)
