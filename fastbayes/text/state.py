"""The stored form of a `TextClassifier`."""

from dataclasses import field

from fastbayes._base.classifier import Classifier
from fastbayes._base.state import State
from fastbayes._support.records import Record, record, require
from fastbayes._support.types import Label
from fastbayes.text.hasher import TextHasher
from fastbayes.text.label_names import checked_names


@record("TextState")
class TextState(Record):
    """What a model file holds of a `TextClassifier`. The number of columns is the state's."""

    ngrams: int
    state: State
    subwords: int | None = None
    tokens: str = "words"
    label_names: dict[Label, str] = field(default_factory=dict)

    def check(self) -> None:
        require(isinstance(self.state, State) and isinstance(self.state.estimator, Classifier), "model of the texts")
        n_features = self.state.columns.n_features
        TextHasher(n_features=n_features, ngrams=self.ngrams, subwords=self.subwords, tokens=self.tokens).fit()
        checked_names(self.label_names)
