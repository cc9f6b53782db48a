import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fastbayes as fb
from tests.support import mixed_table

ODD_NAMES = ['a"];x[label="', "$\\frac$", "b\\N&amp;\n"]


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def test_names_stay_text(ax):
    X = pd.DataFrame(np.eye(3, dtype=int), columns=ODD_NAMES)
    model = fb.BAN(structure={1: [0], 2: [0, 1]}).fit(X, [0, 1, 1])
    assert fb.plot.to_dot(model).splitlines()[2:-1] == [
        r'  0 [label="a\"];x[label=\""];',
        r'  1 [label="$\\frac$"];',
        r'  2 [label="b\\N&amp;amp;\\n"];',
        *("  0 -> 1;", "  0 -> 2;", "  1 -> 2;"),
    ]
    assert [text.get_position()[0] for text in fb.plot.structure(model, ax=ax).texts[:3]] == [0, 1, 2]


def test_the_structure_of_groups_and_of_labels(corpus, ax):
    model = fb.SemiNaiveBayes(groups=[["size", "new"], ["calls"]]).fit(*mixed_table())
    assert [text.get_text() for text in fb.plot.structure(model, ax=ax).texts[:3]] == ["class", "size + new", "calls"]
    assert fb.plot.to_dot(fb.BayesianChain(fb.MultinomialNB()).fit(*corpus)).count("->") == 39
    with pytest.raises(ValueError, match="GaussianNB has no structure"):
        fb.plot.to_dot(fb.GaussianNB())


def test_reliability(ax):
    curve = fb.plot.reliability(
        ["a", "b", "a", "a"], [[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.8, 0.2]], n_bins=2, ax=ax
    ).lines[1]
    np.testing.assert_allclose(curve.get_xydata(), [[0.2, 0.25], [0.8, 0.75]])


def test_risk_against_reject_rate(ax):
    probabilities = [[0.99, 0.01], [0.9, 0.1], [0.6, 0.4], [0.6, 0.4]]
    measured, stated = fb.plot.risk_reject([0, 0, 0, 1], probabilities, [[0, 1], [4, 0]], ax=ax).lines
    np.testing.assert_allclose(measured.get_xydata(), [[0.75, 0], [0.5, 0], [0, 0.25]])
    np.testing.assert_allclose(stated.get_ydata(), [0.04, 0.22, 0.41])


def test_an_explanations_bars_sum_to_the_log_odds(ax):
    table, y = mixed_table()
    model = fb.MixedNB().fit(table, y == 0)
    widths = [bar.get_width() for bar in fb.plot.explanation(model, table[:1], True, top=2, ax=ax).patches]
    assert sum(widths) == pytest.approx(np.diff(model.predict_log_proba(table[:1]))[0, 0])
    strongest = table.columns[np.abs(model.explain(table[:1], True)[0]).argmax()]
    assert (len(widths), ax.get_yticklabels()[0].get_text()) == (3, strongest)
    with pytest.raises(ValueError, match="x must be one row"):
        fb.plot.explanation(model, table, True)


def test_without_matplotlib_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        fb.plot.reliability([0, 1], np.eye(2))


@pytest.mark.parametrize("y", [pd.DataFrame({"b": [0, 1], "a": [1, 1]}), [["a"], ["a", "b", "new"]]])
def test_labels_are_matched_by_name(y, ax):
    curve = fb.plot.reliability(y, [[0.9, 0.1], [0.9, 0.9]], labels=["a", "b"], ax=ax).lines[1]
    np.testing.assert_allclose(curve.get_xydata(), [[0.1, 0], [0.9, 1]])
