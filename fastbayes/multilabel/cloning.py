"""Binary relevance over any classifier: a clone for each label, or for each target."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from .._calibration.estimate import HeldOut, Wanted, finished
from .._calibration.held_out import draw_pairs, folds_of
from .._core.cloned_scorer import ClonedScorer
from .._core.clones import Unencoded, fitted_clone
from .._core.columns import Columns
from .._core.estimator import Classifier
from .._core.grid import Grid
from .._core.rows import row_range, take_rows, to_csr
from .._core.sample import Sample
from .._core.state import Batch, Estimate
from .._core.statistics import LabelTotals, totals_of
from .._core.threads import Workers
from .._kernels.layout import Array
from ..information.mutual import mutual_information

_LARGEST_FOLD = 0.2
_CONSTANT_IN_A_FOLD = 5.0  # the log-odds of a label whose few exceptions are all held out

Job = tuple[Any, Unencoded, Array] | None  # a name for errors, X and y


def estimate_by_cloning(estimator: Any, batch: Batch, wanted: Wanted, workers: Workers) -> Estimate:
    totals = LabelTotals(*totals_of(batch.labels, batch.weights))
    totals.require_weight()
    if wanted.scores_classes(batch.target):
        return Estimate(_for_each_target(estimator, batch, workers))
    scorer = _for_each_label(estimator, batch, totals, wanted.max_features, workers)
    if not wanted.needs_held_out_scores:
        return Estimate(scorer)

    # X may be anything, so the sample holds the rows' numbers, counted from 1.
    every_row = np.arange(batch.labels.height)
    sample = Sample.of(Grid(every_row[:, None] + 1.0), batch.labels, batch.weights, Columns(1), batch.target, workers)
    sampled, scores = sample.rows.values.astype(np.intp) - 1, []
    pairs = draw_pairs(sample, totals, scorer, workers, batch.X.taken(sampled))
    for start, stop in folds_of(sample, totals, _LARGEST_FOLD):
        kept = np.delete(every_row, sampled[start:stop])
        rest = batch._replace(X=batch.X.taken(kept), labels=take_rows(batch.labels, kept), weights=batch.weights[kept])
        without = _for_each_label(estimator, rest, totals, wanted.max_features, workers)
        scores.append(
            without.scores_at(batch.X.taken(sampled[start:stop]), row_range(pairs.outcomes, start, stop), workers)
        )
    return finished(scorer, HeldOut(sample, pairs, np.concatenate(scores)), totals, batch.target, wanted, workers)


def _for_each_target(estimator: Any, batch: Batch, workers: Workers) -> ClonedScorer:
    target = batch.target
    positions = batch.labels.indices.reshape(-1, len(target.classes)) - target.bounds[:-1]
    names = range(len(target.classes)) if target.names is None else target.names
    jobs = (
        (f"column {name!r} of Y", batch.X, classes[chosen]) if len(classes) > 1 else None
        for name, classes, chosen in zip(names, target.classes, positions.T, strict=True)
    )
    models = _fitted(estimator, jobs, len(names), batch.weights, workers)
    everything = (None,) * len(models)
    return ClonedScorer(models, everything, np.zeros(target.size), batch.columns.count, target.classes, target.bounds)


def _for_each_label(
    estimator: Any, batch: Batch, overall: LabelTotals, max_features: int | None, workers: Workers
) -> ClonedScorer:
    Y, labels = to_csr(batch.labels).tocsc().astype(np.int8), batch.target.labels()
    constant = np.sign(LabelTotals(*totals_of(batch.labels, batch.weights)).with_constant_labels(np.zeros(len(labels))))
    features: list[Array | None] = [None] * len(labels)
    if max_features is not None and not constant.all():
        information = mutual_information(
            batch.X.X,
            Y.toarray() if len(labels) > 1 else Y.toarray()[:, 0],
            sample_weight=batch.weights,
            n_jobs=workers.n_jobs,
        )
        information = information.reshape(-1, len(labels))
        features = list(np.sort(np.argsort(-information.T, axis=1, kind="stable")[:, :max_features], axis=1))
    jobs = (
        None if constant[i] else (f"label {label!r}", batch.X.with_features(features[i]), Y[:, [i]].toarray()[:, 0])
        for i, label in enumerate(labels)
    )
    models = _fitted(estimator, jobs, len(labels), batch.weights, workers)
    bias = overall.with_constant_labels(constant * _CONSTANT_IN_A_FOLD)
    return ClonedScorer(models, tuple(features), bias, batch.columns.count)


def _fitted(estimator: Any, jobs: Iterable[Job], n_jobs: int, weights: Array, workers: Workers) -> tuple[Any, ...]:
    """This package's models use threads themselves. Others are run by joblib, as scikit-learn would run them."""
    run = Parallel(1 if isinstance(estimator, Classifier) else workers.n_jobs)
    jobs = tqdm(jobs, "fitting", n_jobs, unit="model", disable=not workers.verbose)
    return tuple(run(delayed(_fit_one)(estimator, job, weights) for job in jobs))


def _fit_one(estimator: Any, job: Job, weights: Array) -> Any:
    if job is None:
        return None
    name, rows, y = job
    try:
        return fitted_clone(estimator, rows, y, weights)
    except Exception as error:
        error.add_note(f"while fitting {type(estimator).__name__} for {name}")
        raise
