"""`fastbayes predict`."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from fastbayes._base.model import Model
from fastbayes._base.predictions import Predictions
from fastbayes._base.selection import PredictOptions
from fastbayes._inputs.dataset import Dataset, FileFeatures
from fastbayes._support.errors import list_first
from fastbayes._support.threads import Workers
from fastbayes._support.types import ArrowArray
from fastbayes.cli.inputs import SCORING_BATCH, Inputs, load_model, refuse_overwriting
from fastbayes.cli.label_files import read_label_list
from fastbayes.io.atomic import replacing
from fastbayes.io.options import names_in
from fastbayes.io.predictions import writer_for
from fastbayes.text.classifier import TextClassifier
from fastbayes.text.explaining import strongest_words

_MOST_LABELS_A_BATCH = 2_000_000


def predict(arguments: Namespace) -> None:
    write = writer_for(arguments.output, arguments.output_format)
    model = load_model(arguments.model, arguments)
    inputs = Inputs.for_model(arguments, model, needs_labels=False)
    if arguments.explain:
        if not isinstance(model, TextClassifier):
            raise ValueError("--explain gives words, but this model does not take texts")
        model.state_.check_explainable()
    tag_names = _names_of_tags(model) if arguments.names else None
    batches = inputs.ahead(_batches(model, inputs, _selection(arguments, model), arguments.explain, tag_names))
    lists = filter(None, [arguments.allow, arguments.deny])
    refuse_overwriting(arguments.output, [arguments.model, *inputs.paths, *lists])
    with replacing(arguments.output) as file:
        write(file, model.outcomes_, batches)


def _names_of_tags(model: Model) -> ArrowArray:
    names = model.state_.label_names
    if not names:
        raise ValueError("--names would do nothing: the model was fitted without --label-names")
    return pa.array([names.get(label, str(label)) for label in model.outcomes_], pa.large_string())


def _selection(arguments: Namespace, model: Model) -> PredictOptions:
    """Read the flags that choose labels, and refuse them now if they do not suit the model."""
    state = model.state_
    target = state.target
    allowed = None
    if arguments.allow or arguments.deny:
        read = partial(read_label_list, encoding=arguments.encoding, target=target)
        listed = read(arguments.allow) if arguments.allow else target.labels()
        denied = set(read(arguments.deny, may_be_unknown=True) if arguments.deny else ())  # it may have been dropped
        allowed = [label for label in listed if label not in denied]
        if not allowed:
            raise ValueError(f"{arguments.allow or arguments.deny}: no label is left to predict")
    bounds = arguments.at_least, arguments.at_most
    selection = PredictOptions(arguments.top_k, arguments.threshold, arguments.review_above, allowed, *bounds)
    parameters = state.get_parameters(Workers(model.n_jobs))
    selection.thresholds(parameters, target)
    selection.bounds(parameters, target)
    return selection


def _batches(
    model: Model, inputs: Inputs, selection: PredictOptions, n_words: int | None, tag_names: ArrowArray | None
) -> Iterator[tuple[dict[str, ArrowArray], Predictions]]:
    def named(predictions: Predictions) -> dict[str, ArrowArray]:
        return {} if tag_names is None else {"names": predictions.as_lists(tag_names)["labels"]}

    names = None
    no_rows = _no_predictions(selection, n_words)
    written = {*no_rows.as_lists(pa.array([], pa.string())), *named(no_rows), *["words"] * bool(n_words)}
    remembered = inputs.options.schema.keep if inputs.options.keep is None else ()

    def score(data: Dataset) -> tuple[dict[str, ArrowArray], Predictions]:
        nonlocal names
        kept = {name: data.kept[name].combine_chunks() for name in getattr(data.kept, "column_names", ())}
        clashing = kept.keys() & written
        if clashing:
            raise ValueError(f"--keep {min(clashing)}: the output has a column of that name")
        if names is None and (lacking := [name for name in remembered if name not in kept]):
            warnings.warn(f"the model keeps {list_first(lacking)}, but the input has no such column", stacklevel=1)
        names = list(kept) if names is None else names
        if names != list(kept):
            odd = {*names} ^ {*kept}
            advice = "score those without ids apart" if inputs.options.schema.id in odd else "say which to --keep"
            raise ValueError(f"not all files have the kept columns {list_first(odd)}: {advice}")
        predictions = predictions_of(data.X)
        return kept | named(predictions), predictions

    def predictions_of(X: FileFeatures) -> Predictions:
        predictions = model.select(X, **selection._asdict())
        if not n_words:
            return predictions
        return predictions._replace(words=strongest_words(model.estimator_, X, predictions, n_words))

    n_rows, n_bytes = SCORING_BATCH
    n_rows = min(
        n_rows,
        1 + _MOST_LABELS_A_BATCH // min(selection.k or selection.at_least or 1, model.state_.target.n_labels + 1),
    )
    yield from inputs.map(score, (n_rows, n_bytes))
    if not inputs.n_rows:
        names = [*names_in(inputs.options.schema.id), *names_in(inputs.options.keep)]
        yield dict.fromkeys(names, pa.array([], pa.string())) | named(no_rows), no_rows


def _no_predictions(selection: PredictOptions, n_words: int | None) -> Predictions:
    """Return no rows, with the columns that were asked for."""
    words = pa.array([], pa.large_list(pa.large_list(pa.large_string()))) if n_words else None
    review = None if selection.review_above is None else Predictions.of_no_rows()
    return Predictions.of_no_rows()._replace(words=words, review=review)
