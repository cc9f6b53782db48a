"""Time, peak memory and precision of the default model on the large real sets. Without them, on a generated corpus."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import fastbayes as fb

# asv imports this folder as a package of its own, from which the one beside it cannot be imported.
public_sets = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "comparisons" / "public_sets.py")))


class LargeSets:
    params = public_sets.THE_THREE if public_sets.has_large_sets() else [public_sets.GENERATED]
    param_names = ("set",)
    timeout = 600

    def setup(self, name: str) -> None:
        self.data = public_sets.load(name)
        self.model = fb.BinaryRelevance().fit(self.data.X, self.data.Y)
        self.model.predict_top_k(self.data.X_test[:1]), self.model.predict(self.data.X_test[:1])

    def time_fit(self, name: str) -> None:
        fb.BinaryRelevance().fit(self.data.X, self.data.Y)

    def time_counting(self, name: str) -> None:
        fb.BinaryRelevance(fb.MultinomialNB()).partial_fit(self.data.X, self.data.Y)

    def time_top_5(self, name: str) -> None:
        self.model.predict_top_k(self.data.X_test, 5)

    def time_predict(self, name: str) -> None:
        self.model.predict(self.data.X_test)

    def track_precision_at_1(self, name: str) -> float:
        return 100 * fb.metrics.precision_at_k(self.data.Y_test, self.model.predict_top_k(self.data.X_test, 1)[0])

    def peakmem_fit(self, name: str) -> None:
        self.model = None
        fb.BinaryRelevance().fit(self.data.X, self.data.Y)
