"""Time of the classifiers of dense features."""

import numpy as np

import fastbayes as fb


class DenseFeatures:
    params = (["GaussianNB", "CategoricalNB", "MixedNB", "GaussianBayes", "TAN", "AODE"],)
    param_names = ("model",)

    def setup(self, model: str) -> None:
        rng = np.random.default_rng(0)
        self.X, self.y = rng.integers(6, size=(100_000, 50)).astype(float), rng.integers(10, size=100_000)
        self.model = getattr(fb, model)().fit(self.X, self.y)
        self.model.predict_proba(self.X[:1])

    def time_fit(self, model: str) -> None:
        getattr(fb, model)().fit(self.X, self.y)

    def time_predict_proba(self, model: str) -> None:
        self.model.predict_proba(self.X)

    def time_one_row(self, model: str) -> None:
        self.model.predict_proba(self.X[:1])
