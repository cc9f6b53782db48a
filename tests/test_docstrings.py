"""The API reference says what every public name is, and what each of its parameters means."""

import inspect
import re

import pytest

import fastbayes as fb
from tests.promises.test_public_names import is_ours


def public_objects(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_objects(value)
            continue
        yield name, value
        for member in dir(value) if inspect.isclass(value) else ():
            if is_ours(value, member) and isinstance(getattr(value, member), property | type(is_ours)):
                yield f"{name}.{member}", getattr(value, member)


PUBLIC = dict(public_objects(fb))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_lists_every_parameter(name):
    text = inspect.getdoc(PUBLIC[name])
    assert text
    parameters = inspect.signature(PUBLIC[name]).parameters if callable(PUBLIC[name]) else {}
    if "keywords" in parameters:  # TextClassifier passes the call on, and refers to its model's method
        return
    listed = re.findall(r"^\*?(\w+(?:, \w+)*)(?= :|$)", text.partition("---\n")[2], re.MULTILINE)
    assert set(parameters) - {"self"} <= set(", ".join(listed).split(", "))
