"""Decide what a model file holds, and who may read it."""

from contextlib import suppress
from typing import Any

from sklearn.base import clone

from fastbayes._base.model import Model, is_trainable, require_additive
from fastbayes._base.state import State
from fastbayes._persistence.archive import write_archive
from fastbayes._persistence.model_file import FORMAT, Arrays, described, load
from fastbayes._support.errors import naming_file
from fastbayes._support.migrations.steps import FORMAT_VERSION
from fastbayes._support.params import check_choice
from fastbayes._support.records import Record
from fastbayes._support.types import Json
from fastbayes.io.atomic import is_replaceable, replacing
from fastbayes.io.streams import FilePath


def save(model: Model, path: FilePath, *, trainable: bool | None = None) -> None:
    """Write a fitted model to `path`. If that fails, a file that was there stays as it was.

    Parameters
    ----------
    model : a fitted estimator of this package
    path : path
    trainable : bool, optional
        Also keep what `partial_fit`, `forget` and `merge` need: the counts and, of a calibrated model, training rows.
        Such a file is made readable by its owner alone, unless it replaces one that was trainable too. None follows the
        model, which is trainable if it was made with `trainable=True` or loaded from something trainable.

    Raises
    ------
    ValueError
        If the model holds a classifier of another library. Pickle can store that.
        Also if a plain file would replace a trainable one, unless `trainable` is False.
    """
    save_state(model, None, path, trainable)


def save_state(model: Model, state: State | None, path: FilePath, trainable: bool | None) -> int:
    """Save a model, with another state if one is given. Return the number of training rows that the file holds."""
    check_choice("trainable", trainable, (None, True, False))
    arrays: Arrays = {}
    unfitted = described(clone(model, safe=False), arrays)
    state = state or model.state_
    replaced = stored_state(path)
    if trainable is None:
        trainable = is_trainable(model) and bool(state.summaries) and not model.why_not_additive()
        if not trainable:
            refuse_losing_counts(path, replaced)
    elif trainable:
        require_additive(model, "counts for trainable=True (--trainable) to keep")
    model.check_params()  # as `load` will
    state = state.for_saving(model._workers(), trainable=trainable)
    header: Json = {"format": FORMAT, "version": FORMAT_VERSION, "model": unfitted, "state": described(state, arrays)}
    n_rows = n_training_rows(state)
    gains_rows = n_rows > 0 and not n_training_rows(replaced)
    gains_counts = trainable and not (replaced and replaced.summaries)
    del replaced  # it maps the file, which Windows could then not replace
    with naming_file(path), replacing(path, private=gains_rows or gains_counts) as file:
        if file.isatty():
            raise ValueError("a model is not written to a terminal: name a file (-o), or redirect the output")
        write_archive(file, header, dict(arrays.values()))
    return n_rows


def stored_state(path: FilePath) -> State | None:
    """Return the state in a file that is about to be replaced, if that is a model. One that may not be read raises."""
    with suppress(ValueError, FileNotFoundError):
        return load(path, verify=False).state_ if is_replaceable(path) else None
    return None


def refuse_losing_counts(path: FilePath, replaced: State | None) -> None:
    if replaced is not None and replaced.is_trainable:
        cause = f"{path} is trainable, and a plain model in its place could not be updated"
        raise ValueError(f"{cause}: say trainable=True (--trainable) or trainable=False (--no-trainable)")


def n_training_rows(value: Any) -> int:
    """Return how many training rows a stored state holds, in itself or in a model inside it."""
    if isinstance(value, Model) and value.__sklearn_is_fitted__():
        return n_training_rows(value.state_.for_saving(value._workers(), trainable=False))
    if hasattr(value, "n_training_rows"):
        return value.n_training_rows
    parts = value.fields().values() if isinstance(value, Record) else value if type(value) is tuple else ()
    return max(map(n_training_rows, parts), default=0)
