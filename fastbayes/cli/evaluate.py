"""`fastbayes evaluate`."""

import json
from argparse import Namespace

from fastbayes._inputs.dataset import Dataset
from fastbayes.cli.curve import Curve
from fastbayes.cli.evaluation import Evaluation, figure_lines, per_label
from fastbayes.cli.inputs import SCORING_BATCH, Inputs, load_model
from fastbayes.cli.mistakes import Mistakes


def evaluate(arguments: Namespace) -> None:
    model = load_model(arguments.model, arguments)
    inputs = Inputs.for_model(arguments, model)
    evaluation = Evaluation(model)
    mistakes = Mistakes(evaluation, arguments.errors) if arguments.errors else None
    curve = Curve(model) if arguments.curve else None

    def compare(data: Dataset) -> None:
        truth, best = evaluation.add(data)
        if mistakes and inputs.places:
            mistakes.add(data, inputs.places, truth, best)
        if curve:
            curve.add(data, truth)

    inputs.run(compare, SCORING_BATCH)
    evaluation.refuse_unknown_labels(str(inputs))
    figures, report = evaluation.figures()
    if arguments.json:
        if arguments.per_label:
            figures["labels"] = per_label(report)
        if curve:
            figures["curve"] = curve.points()
        if mistakes:
            figures["errors"] = mistakes.surest
        print(json.dumps(figures, default=str))
        return
    if arguments.per_label:
        print(report, end="\n\n")
    print(*figure_lines(figures, inputs.n_rows), sep="\n")
    for extra in curve, mistakes:
        if extra:
            print(*extra.lines(), sep="\n")
