"""Bayesian classifiers for large, sparse, multi-label data."""

from typing import TYPE_CHECKING, Any

from fastbayes._persistence.release_1 import install_old_modules
from fastbayes._support.public_names import MODULE_OF, PACKAGES_OF_CLASSES, SUBMODULES, import_public

if TYPE_CHECKING:
    from fastbayes import datasets, decision, distributed, metrics, plot
    from fastbayes._base.model import merge
    from fastbayes._inputs.dataset import Dataset
    from fastbayes._persistence.model_file import load, save
    from fastbayes._precompile.jobs import precompile
    from fastbayes.augmented.aode import AODE
    from fastbayes.augmented.ban import BAN
    from fastbayes.augmented.gaussian_bayes import GaussianBayes
    from fastbayes.augmented.local import LocalNB
    from fastbayes.augmented.semi_naive import SemiNaiveBayes
    from fastbayes.augmented.tan import TAN
    from fastbayes.decision.bayes_decision import BayesDecision
    from fastbayes.information.mutual import conditional_mutual_information, mutual_information
    from fastbayes.information.selector import InformationSelector
    from fastbayes.io.reading import read, read_batches
    from fastbayes.multilabel.bayesian_chain import BayesianChain
    from fastbayes.multilabel.binary_relevance import BinaryRelevance
    from fastbayes.multilabel.chains import CircularChain, ClassifierChain
    from fastbayes.multilabel.powerset import LabelPowerset
    from fastbayes.naive.bernoulli import BernoulliNB
    from fastbayes.naive.categorical import CategoricalNB
    from fastbayes.naive.complement import ComplementNB
    from fastbayes.naive.gaussian import GaussianNB
    from fastbayes.naive.info_weighted import InfoWeightedNB
    from fastbayes.naive.mixed import MixedNB
    from fastbayes.naive.multinomial import MultinomialNB
    from fastbayes.text.classifier import TextClassifier
    from fastbayes.text.hasher import TextHasher

install_old_modules()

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
    "precompile",
    "read",
    "read_batches",
    "save",
]


def __getattr__(name: str) -> Any:
    if name not in MODULE_OF and name not in SUBMODULES + PACKAGES_OF_CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = import_public(name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
