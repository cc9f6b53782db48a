"""Bayesian classifiers for large, sparse, multi-label data."""

from typing import TYPE_CHECKING, Any

from . import datasets, decision, distributed, metrics, plot
from ._core.dataset import Dataset
from ._core.model import merge
from .augmented.aode import AODE
from .augmented.ban import BAN
from .augmented.gaussian_bayes import GaussianBayes
from .augmented.local import LocalNB
from .augmented.semi_naive import SemiNaiveBayes
from .augmented.tan import TAN
from .decision import BayesDecision
from .information.mutual import conditional_mutual_information, mutual_information
from .io.model_file import load, save
from .io.reading import read, read_batches
from .multilabel.bayesian_chain import BayesianChain
from .multilabel.binary_relevance import BinaryRelevance
from .multilabel.chains import CircularChain, ClassifierChain
from .multilabel.powerset import LabelPowerset
from .naive.bernoulli import BernoulliNB
from .naive.categorical import CategoricalNB
from .naive.complement import ComplementNB
from .naive.gaussian import GaussianNB
from .naive.info_weighted import InfoWeightedNB
from .naive.mixed import MixedNB
from .naive.multinomial import MultinomialNB
from .text.classifier import TextClassifier
from .text.hasher import TextHasher

if TYPE_CHECKING:
    from .information.selector import InformationSelector

__version__ = "0.1.0"

__all__ = [
    "AODE",
    "BAN",
    "TAN",
    "BayesDecision",
    "BayesianChain",
    "BernoulliNB",
    "BinaryRelevance",
    "CategoricalNB",
    "CircularChain",
    "ClassifierChain",
    "ComplementNB",
    "Dataset",
    "GaussianBayes",
    "GaussianNB",
    "InfoWeightedNB",
    "InformationSelector",
    "LabelPowerset",
    "LocalNB",
    "MixedNB",
    "MultinomialNB",
    "SemiNaiveBayes",
    "TextClassifier",
    "TextHasher",
    "conditional_mutual_information",
    "datasets",
    "decision",
    "distributed",
    "load",
    "merge",
    "metrics",
    "mutual_information",
    "plot",
    "read",
    "read_batches",
    "save",
]


def __getattr__(name: str) -> Any:
    """Import the selector on first use. Its base class brings in much of scikit-learn, which would slow every start."""
    if name != "InformationSelector":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .information.selector import InformationSelector

    return InformationSelector


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
