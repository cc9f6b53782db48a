"""The public names, signatures and flags are those of `public_names.txt`, so that none changes unnoticed."""

import inspect
import re

from sklearn.base import BaseEstimator

import fastbayes as fb
from fastbayes.cli.arguments import build_parser
from tests.promises.models import FOLDER


def signature_of(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(bare)))


def is_ours(kind, name):
    owner = next(base for base in kind.__mro__ if name in vars(base))
    is_argument = issubclass(kind, BaseEstimator) and name in inspect.signature(kind).parameters
    return owner.__module__.startswith("fastbayes") and not is_argument and not name.startswith(("_", "set_"))


def public_names(module, prefix=""):
    for name in sorted(module.__all__):
        if inspect.ismodule(value := getattr(module, name)):
            yield from public_names(value, f"{name}.")
            continue
        yield prefix + name + signature_of(value)
        for member in sorted(dir(value)) if inspect.isclass(value) else ():
            if is_ours(value, member):
                attribute = getattr(value, member)
                yield f"{prefix}{name}.{member}{signature_of(attribute) if callable(attribute) else ''}"


def flags():
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        words = ("|".join(action.option_strings) or action.metavar for action in command._actions[1:])
        yield f"fastbayes {name} {' '.join(words)}"


def test_nothing_public_changes_unnoticed():
    assert [*public_names(fb), *flags()] == (FOLDER / "public_names.txt").read_text().splitlines()


if __name__ == "__main__":
    (FOLDER / "public_names.txt").write_text("".join(f"{line}\n" for line in [*public_names(fb), *flags()]))
