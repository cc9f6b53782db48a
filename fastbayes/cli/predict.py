"""`fastbayes predict`."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np

from .._core.rows import row_numbers
from ..io.atomic import replacing
from ..io.predictions import Predictions, write_json_lines, writer_for
from .inputs import SCORING_BATCH, Inputs, load_model, refuse_overwriting

_MOST_LABELS_A_BATCH = 2_000_000


def predict(arguments: Namespace) -> None:
    """Write each row's labels and their probabilities, best first."""
    write = writer_for(arguments.output) if arguments.output else write_json_lines
    model, k = load_model(arguments), arguments.top_k
    labels = model._outcomes()
    n_rows, n_bytes = SCORING_BATCH
    n_rows = min(n_rows, 1 + _MOST_LABELS_A_BATCH // min(k or 1, len(labels) + 1))
    batches = Inputs(arguments, model, needs_labels=False).map(
        lambda data: _predictions(model, data.X, k), (n_rows, n_bytes)
    )
    if arguments.output:
        refuse_overwriting(arguments.output, [arguments.model, *arguments.data])
        with replacing(arguments.output) as file:
            write(file, labels, batches)
    else:
        write(sys.stdout.buffer, labels, batches)


def _predictions(model: Any, X: Any, k: int | None) -> Predictions:
    if k:
        positions, probabilities = model.predict_top_k(X, k)
        return Predictions(np.arange(len(positions) + 1) * positions.shape[1], positions.ravel(), probabilities.ravel())
    on = model._decided(X, with_probabilities=True)
    # The classes of a multi-dimensional target stay in the order of its columns.
    order = slice(None) if model._fitted().target.exclusive else np.lexsort((-on.values, row_numbers(on)))
    return Predictions(on.indptr, on.indices[order], on.values[order])
