"""Binary relevance over any classifier: a clone for each label, or for each target."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import Parallel, delayed

from fastbayes._base.bayes_classifier import GenerativeClassifier
from fastbayes._base.classifier import Classifier
from fastbayes._base.cloned_scorer import ClonedScorer
from fastbayes._base.clones import check_classifier, fitted_clone, ignores_priors
from fastbayes._base.learner import Learner
from fastbayes._calibration.folds import by_refitting
from fastbayes._calibration.held_out import HeldOut
from fastbayes._calibration.recipe import Base, Recipe
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import Array
from fastbayes._scoring.scorer import Scorer
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._statistics.counting import NoCounting
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers
from fastbayes._targets.alignment import node_values
from fastbayes._targets.target import Target
from fastbayes.information.mutual import mutual_information

_CONSTANT_IN_A_FOLD = 5.0  # the log-odds of a label whose few exceptions are all held out

Job = tuple[str, RawInput, Array] | None  # a name for errors, X and y


@dataclass(frozen=True)
class Clones(Learner, Base[Batch[RawInput]]):
    """The base of a multi-label model whose estimator cannot be fused."""

    estimator: BaseEstimator

    @property
    def counting(self) -> NoCounting:
        return NoCounting("it fits clones of its estimator")

    def check(self) -> None:
        check_classifier(self.estimator, "predict_proba", "decision_function", refitted=True)

    def why_no_explain(self) -> str:
        return "it fits clones of its estimator, and explain needs a fused naive model"

    def learned_priors(self, totals: LabelTotals | None, target: Target, scorer: Scorer) -> Array | None:
        is_generative = isinstance(self.estimator, GenerativeClassifier)
        return self.estimator._learner().learned_priors(None, target, scorer) if is_generative else None

    def ignores_priors(self) -> bool:
        return ignores_priors(self.estimator)

    def class_scorer(self, batch: Batch[RawInput], workers: Workers) -> Scorer:
        return _for_each_target(self.estimator, batch, workers)

    def label_scorer(self, batch: Batch[RawInput], recipe: Recipe, workers: Workers) -> Scorer:
        return _for_each_label(self.estimator, batch, batch.totals(), recipe.max_features, workers)

    def validated_scorer(self, batch: Batch[RawInput], recipe: Recipe, workers: Workers) -> tuple[Scorer, HeldOut]:
        totals = batch.totals()

        def build(rows: Batch[RawInput]) -> Scorer:
            return _for_each_label(self.estimator, rows, totals, recipe.max_features, workers)

        scorer = build(batch)
        return scorer, by_refitting(batch, scorer, build, workers, recipe.n_best)


def constant_scores(batch: Batch[RawInput], overall: LabelTotals) -> Array:
    """Return the log-odds of the labels that are constant in a batch or fold, and 0 for the others."""
    signs = np.sign(batch.totals().with_constant_labels(np.zeros(batch.target.n_labels)))
    return overall.with_constant_labels(signs * _CONSTANT_IN_A_FOLD)


def _for_each_target(estimator: BaseEstimator, batch: Batch[RawInput], workers: Workers) -> ClonedScorer:
    target = batch.target
    names = target.nodes()
    positions = node_values(batch.labels, target)
    jobs = (
        (f"column {name!r} of Y", batch.X, classes[chosen]) if len(classes) > 1 else None
        for name, classes, chosen in zip(names, target.classes, positions.T, strict=True)
    )
    models = fitted_clones(estimator, jobs, len(names), batch.weights, workers)
    everything = (None,) * len(models)
    return ClonedScorer(
        models, everything, np.zeros(target.n_labels), batch.columns.n_features, target.classes, target.class_offsets
    )


def _for_each_label(
    estimator: BaseEstimator, batch: Batch[RawInput], overall: LabelTotals, max_features: int | None, workers: Workers
) -> ClonedScorer:
    Y = to_scipy(batch.labels).tocsc().astype(np.int8)
    labels = batch.target.labels()
    constant = constant_scores(batch, overall)
    features: list[Array | None] = [None] * len(labels)
    if max_features is not None and not constant.all():
        y = Y.toarray() if len(labels) > 1 else Y.toarray()[:, 0]
        information = mutual_information(batch.X.X, y, sample_weight=batch.weights, n_jobs=workers.n_jobs)
        information = information.reshape(-1, len(labels))
        features = list(np.sort(np.argsort(-information.T, axis=1, kind="stable")[:, :max_features], axis=1))
    jobs = (
        None if constant[i] else (f"label {label!r}", batch.X.with_features(features[i]), Y[:, [i]].toarray()[:, 0])
        for i, label in enumerate(labels)
    )
    models = fitted_clones(estimator, jobs, len(labels), batch.weights, workers)
    return ClonedScorer(models, tuple(features), constant, batch.columns.n_features)


def fitted_clones(
    estimator: BaseEstimator, jobs: Iterable[Job], n_models: int, weights: Array, workers: Workers
) -> tuple[BaseEstimator | None, ...]:
    """Fit a clone for each job. This package's models use their own threads, and joblib runs any others."""
    run = Parallel(1 if isinstance(estimator, Classifier) else workers.n_jobs)
    jobs = workers.counted(jobs, "fitting", "model", n_models)
    return tuple(run(delayed(_fit_one)(estimator, job, weights) for job in jobs))


def _fit_one(estimator: BaseEstimator, job: Job, weights: Array) -> BaseEstimator | None:
    if job is None:
        return None
    name, rows, y = job
    try:
        return fitted_clone(estimator, rows, y, weights)
    except Exception as error:
        error.add_note(f"while fitting {type(estimator).__name__} for {name}")
        raise
