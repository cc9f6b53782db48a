"""Where each public name is defined. Modules are imported on first use, so that a job loads only what it needs."""

import os
from importlib import import_module
from threading import RLock
from typing import Any

SUBMODULES = ("datasets", "decision", "distributed", "metrics", "plot")
# These are attributes of the package too, but are not in its `__all__`.
PACKAGES_OF_CLASSES = ("augmented", "information", "io", "multilabel", "naive", "text")

MODULE_OF = {
    "AODE": "augmented.aode",
    "BAN": "augmented.ban",
    "BayesDecision": "decision",  # by way of the package, or two threads could lock the two in opposite orders
    "BayesianChain": "multilabel.bayesian_chain",
    "BernoulliNB": "naive.bernoulli",
    "BinaryRelevance": "multilabel.binary_relevance",
    "CategoricalNB": "naive.categorical",
    "CircularChain": "multilabel.chains",
    "ClassifierChain": "multilabel.chains",
    "ComplementNB": "naive.complement",
    "Dataset": "_inputs.dataset",
    "GaussianBayes": "augmented.gaussian_bayes",
    "GaussianNB": "naive.gaussian",
    "InfoWeightedNB": "naive.info_weighted",
    "InformationSelector": "information.selector",
    "LabelPowerset": "multilabel.powerset",
    "LocalNB": "augmented.local",
    "MixedNB": "naive.mixed",
    "MultinomialNB": "naive.multinomial",
    "SemiNaiveBayes": "augmented.semi_naive",
    "TAN": "augmented.tan",
    "TextClassifier": "text.classifier",
    "TextHasher": "text.hasher",
    "conditional_mutual_information": "information.mutual",
    "load": "_persistence.model_file",
    "merge": "_base.model",
    "mutual_information": "information.mutual",
    "precompile": "_precompile.jobs",
    "read": "io.reading",
    "read_batches": "io.reading",
    "save": "_persistence.model_file",
}

# Two threads that enter NumPy's circular imports at different modules can each be handed a half-built one.
# Each process has its own lock, as a fork may copy one that is held.
_import_locks: dict[int, RLock] = {}


def import_public(name: str) -> Any:
    with _import_locks.setdefault(os.getpid(), RLock()):
        if name not in MODULE_OF:
            return import_module(f"fastbayes.{name}")
        return getattr(import_module(f"fastbayes.{MODULE_OF[name]}"), name)


def import_classes() -> dict[str, type]:
    """Import the public classes, which registers every stored one. The selector is slow, and stores none."""
    return {name: import_public(name) for name in MODULE_OF if name[0].isupper() and name != "InformationSelector"}
