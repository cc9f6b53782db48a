"""Time and peak memory of the multi-label models."""

from typing import Any

import fastbayes as fb


class DependentLabels:
    params = (["CircularChain", "BayesianChain", "LabelPowerset"], ["InfoWeightedNB", "MultinomialNB"])
    param_names = ("model", "estimator")
    timeout = 300

    def setup(self, model: str, estimator: str) -> None:
        self.X, self.Y = fb.datasets.make_corpus(10_000, 20_000, 500)
        self.model = getattr(fb, model)(getattr(fb, estimator)()).fit(self.X, self.Y)
        self.model.predict(self.X[:1])

    def time_fit(self, model: str, estimator: str) -> None:
        self.model.fit(self.X, self.Y)

    def time_predict(self, model: str, estimator: str) -> None:
        self.model.predict(self.X)


class BinaryRelevance:
    params = (["InfoWeightedNB", "MultinomialNB", "BernoulliNB"], [100, 4000])
    param_names = ("estimator", "labels")
    timeout = 300

    def setup(self, estimator: str, labels: int) -> None:
        self.X, self.Y = fb.datasets.make_corpus(30_000, 20_000, labels)
        self.queries = self.X[:10_000]
        self.model = self._new(estimator).fit(self.X, self.Y)
        self.model.predict_top_k(self.X[:1]), self.model.predict(self.X[:1])

    def _new(self, estimator: str) -> Any:
        return fb.BinaryRelevance(getattr(fb, estimator)())

    def time_fit(self, estimator: str, labels: int) -> None:
        self._new(estimator).fit(self.X, self.Y)

    def time_partial_fit_in_30_batches(self, estimator: str, labels: int) -> None:
        model = self._new(estimator)
        for start in range(0, 30_000, 1000):
            model.partial_fit(self.X[start : start + 1000], self.Y[start : start + 1000])
        model.predict_top_k(self.X[:1])

    def time_top_5(self, estimator: str, labels: int) -> None:
        self.model.predict_top_k(self.queries, 5)

    def time_predict(self, estimator: str, labels: int) -> None:
        self.model.predict(self.queries)

    def peakmem_fit_and_top_5(self, estimator: str, labels: int) -> None:
        self.model = None
        self._new(estimator).fit(self.X, self.Y).predict_top_k(self.X, 5)
