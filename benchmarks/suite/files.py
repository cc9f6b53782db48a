"""Time and peak memory of reading data, and of saving and loading models."""

from sklearn.datasets import dump_svmlight_file

import fastbayes as fb


class Files:
    timeout = 300

    def setup_cache(self) -> None:
        X, Y = fb.datasets.make_corpus(30_000, 20_000, 100)
        dump_svmlight_file(X, Y, "corpus.svm", multilabel=True)
        fb.read("corpus.svm")
        fb.save(fb.BinaryRelevance().fit(X, Y), "model.fbm")

    def setup(self) -> None:
        self.model = fb.load("model.fbm")

    def time_read(self) -> None:
        fb.read("corpus.svm")

    def peakmem_read(self) -> None:
        fb.read("corpus.svm")

    def peakmem_read_batches(self) -> None:
        for _ in fb.read_batches("corpus.svm", 1000):
            pass

    def time_save(self) -> None:
        fb.save(self.model, "copy.fbm")

    def time_load(self) -> None:
        fb.load("model.fbm")

    def time_load_mapped(self) -> None:
        fb.load("model.fbm", verify=False)
