"""The commands. Each is imported only when it runs, so that help and wrong arguments are answered at once."""

from argparse import Namespace
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple


class Command(NamedTuple):
    function: str
    summary: str

    def imported(self) -> Callable[[Namespace], None]:
        module, _, name = self.function.partition(".")
        return getattr(import_module(f"fastbayes.cli.{module}"), name)


COMMANDS = {
    "fit": Command("fit.fit", "Train a model on data files."),
    "predict": Command("predict.predict", "Write each row's labels and their probabilities, best first."),
    "evaluate": Command("evaluate.evaluate", "Measure a model on labelled data."),
    "update": Command("update.update", "Add rows to a trainable model, or take rows out of it."),
    "relabel": Command("update.relabel", "Rename, join or drop the labels of a trainable model."),
    "merge": Command("update.merge", "Join trainable models into the one that all their rows would give."),
    "strip": Command("update.strip", "Write a plain copy of a model, without its counts and training rows."),
    "inspect": Command("inspect.inspect", "Describe a model file, and list the strongest features of each label."),
    "demo": Command("demo.demo", "Generate a corpus, fit and score it, and print quality and speed."),
    "compile": Command(
        "compiling.compile_kernels", "Compile the kernels that scoring some models needs, and keep them for later runs."
    ),
}
