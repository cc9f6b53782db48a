"""Time of mutual information, and of choosing features by it."""

import fastbayes as fb


class Information:
    timeout = 300

    def setup(self) -> None:
        self.X, self.Y = fb.datasets.make_corpus(50_000, 500, 20, words=25, tags=1)
        self.time_of_classes(), self.time_of_labels(), self.time_conditional(), self.time_mrmr()

    def time_of_classes(self) -> None:
        fb.mutual_information(self.X, self.Y.indices)

    def time_of_labels(self) -> None:
        fb.mutual_information(self.X, self.Y)

    def time_conditional(self) -> None:
        fb.conditional_mutual_information(self.X, self.Y.indices)

    def time_mrmr(self) -> None:
        fb.InformationSelector(20, method="mrmr").fit(self.X, self.Y)
