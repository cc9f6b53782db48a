"""Binary relevance over any classifier: a clone for each label, or for each target."""

from collections.abc import Iterable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import Parallel, delayed

from fastbayes._base.classifier import Classifier
from fastbayes._base.cloned_scorer import ClonedScorer
from fastbayes._base.clones import fitted_clone
from fastbayes._calibration.folds import held_out_by_refitting
from fastbayes._calibration.independent import IndependentScorer, ScorerOptions, calibrate_scorer
from fastbayes._inputs.raw import RawInput
from fastbayes._kernels.support.types import Array
from fastbayes._statistics.base import LabelTotals
from fastbayes._statistics.batch import Batch
from fastbayes._support.csr import to_scipy
from fastbayes._support.threads import Workers
from fastbayes._targets.alignment import node_values
from fastbayes.information.mutual import mutual_information

_CONSTANT_IN_A_FOLD = 5.0  # the log-odds of a label whose few exceptions are all held out

Job = tuple[str, RawInput, Array] | None  # a name for errors, X and y


def independent_clones(
    estimator: BaseEstimator, batch: Batch[RawInput], options: ScorerOptions, workers: Workers
) -> IndependentScorer:
    totals = batch.totals()
    if options.scores_classes(batch.target):
        return IndependentScorer(_for_each_target(estimator, batch, workers))

    def build(rows: Batch[RawInput]) -> ClonedScorer:
        return _for_each_label(estimator, rows, totals, options.max_features, workers)

    scorer = build(batch)
    if not options.needs_held_out_scores:
        return IndependentScorer(scorer)
    held_out = held_out_by_refitting(batch, scorer, build, workers, options.n_best)
    return calibrate_scorer(scorer, held_out, totals, batch.target, options, workers)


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
