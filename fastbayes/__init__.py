"""Bayesian classifiers for large, sparse, multi-label data."""

from . import datasets, metrics
from ._core.dataset import Dataset
from ._core.estimator import merge
from .information.mutual import conditional_mutual_information, mutual_information
from .information.selector import InformationSelector
from .io.model_file import load, save
from .io.reading import read, read_batches
from .multilabel.binary_relevance import BinaryRelevance
from .naive.bernoulli import BernoulliNB
from .naive.info_weighted import InfoWeightedNB
from .naive.multinomial import MultinomialNB

__version__ = "0.1.0"

__all__ = [
    "BernoulliNB",
    "BinaryRelevance",
    "Dataset",
    "InfoWeightedNB",
    "InformationSelector",
    "MultinomialNB",
    "conditional_mutual_information",
    "datasets",
    "load",
    "merge",
    "metrics",
    "mutual_information",
    "read",
    "read_batches",
    "save",
]
