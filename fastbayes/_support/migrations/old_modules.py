"""Let the pickles of release 1 load. They name each class by the module path that it had then."""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType

# The classes of each old module. Release 1's class names are today's stored names.
# `augmented.aode` is still a module, and so has its old name itself.
OLD_MODULES = {
    "_core": [],
    "_core.cloned_scorer": ["ClonedScorer"],
    "_core.columns": ["Columns"],
    "_core.counts": ["Counts"],
    "_core.graph": ["Graph"],
    "_core.linked_scorer": ["LinkedScorer"],
    "_core.sample": ["Sample"],
    "_core.state": ["Estimate", "JointEstimate", "State", "Tally"],
    "_core.sum_scorer": ["SumScorer"],
    "_core.table_scorer": ["TableScorer"],
    "_core.target": ["Target"],
    "_kernels.layout": ["Link", "Rows", "Table"],
    "augmented.codebook": ["Codebook"],
    "augmented.group_scorer": ["GroupScorer", "JoinedFeature"],
    "augmented.local_scorer": ["LocalScorer"],
    "augmented.network_scorer": ["NetworkScorer"],
    "augmented.pair_counts": ["PairCounts"],
    "augmented.quadratic_scorer": ["QuadraticScorer"],
    "augmented.scatter": ["Scatter"],
    "decision.rule": ["Decision", "Rule"],
    "multilabel.candidate_scorer": ["CandidateScorer"],
    "multilabel.chain_scorer": ["FusedChainScorer", "Schedule"],
    "multilabel.cloned_chain": ["ClonedChainScorer"],
    "multilabel.couplings": ["Couplings"],
    "multilabel.joint": ["ExactScorer"],
    "multilabel.label_sets": ["SetScorer", "SetStatistics"],
    "naive.category_counts": ["CategoryCounts"],
    "naive.category_scorer": ["CategoryScorer"],
    "naive.gaussian_scorer": ["GaussianScorer"],
    "naive.mixed_statistics": ["MixedStatistics"],
    "naive.mixtures": ["MixtureScorer"],
    "naive.moments": ["Moments"],
}


def install_old_modules() -> None:
    """Make the old paths importable. Today's classes are imported only when a pickle asks for one."""
    for path, names in OLD_MODULES.items():
        module = sys.modules[f"fastbayes.{path}"] = ModuleType(f"fastbayes.{path}")
        vars(module)["__getattr__"] = partial(_constructor, names)


def _constructor(names: list[str], name: str) -> Callable[..., object]:
    """Return what a pickle calls to rebuild an object. It passes a record its fields by their stored names."""
    from fastbayes._support.stored_names import from_stored, stored_class  # it imports NumPy

    if name not in names:
        raise AttributeError(name)
    kind = stored_class(name).kind
    if issubclass(kind, tuple):
        return kind  # a named tuple gets its fields by position
    return lambda **fields: from_stored(name, fields, 1)
