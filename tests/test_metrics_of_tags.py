"""Lists of tags give the figures of their 0/1 matrix."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fastbayes import metrics

LABELS = np.array(["a", "b", "c"])
TAGS = [["a", "c"], [], ["b", "new"]]
MATRIX = np.array([[1, 0, 1, 0], [0, 0, 0, 0], [0, 1, 0, 1]])
BEST = np.array([[2, 1], [0, 1], [1, 0]])
SCORES = np.array([[0.2, 0.5, 0.9], [0.6, 0.3, 0.2], [0.3, 0.8, 0.1]])


@pytest.mark.parametrize("form", [list, pd.Series, pa.array])
def test_tags_stand_for_their_matrix(form):
    Y = form(TAGS)
    for measure in metrics.precision_at_k, metrics.recall_at_k, metrics.ndcg_at_k:
        assert measure(Y, BEST, labels=LABELS) == measure(MATRIX, BEST)
    padded = np.c_[SCORES, np.zeros(3)]
    assert metrics.ranking_loss(Y, SCORES, labels=LABELS) == metrics.ranking_loss(MATRIX, padded)
    assert metrics.calibration_error(Y, SCORES, labels=LABELS) == metrics.calibration_error(MATRIX, padded)
    assert metrics.label_propensities(Y, labels=LABELS).tolist() == metrics.label_propensities(MATRIX)[:3].tolist()
    scored = metrics.propensity_scored_precision_at_k
    assert scored(Y, BEST, [0.5, 0.2, 0.9], labels=LABELS) == scored(MATRIX, BEST, [0.5, 0.2, 0.9, 0.2])
    report = metrics.report(Y, form([["a"], ["b"], ["b"]]))
    assert report.label_names == ["a", "b", "c", "new"]
    assert (report.micro_precision, report.micro_recall) == (2 / 3, 2 / 4)


def test_numbers_are_tags_only_where_that_is_said():
    assert metrics.report([[1, 0]], [[0, 1]]).micro_f1 == 0
    assert metrics.report([{1, 0}], [{0, 1}]).micro_f1 == 1
    assert metrics.precision_at_k([[1, 0]], [[1]]) == 0
    assert metrics.precision_at_k([[1, 0]], [[1]], labels=[0, 1]) == 1


def test_tags_without_labels_say_what_is_missing():
    with pytest.raises(ValueError, match=r"labels=model\.classes_"):
        metrics.precision_at_k(TAGS, BEST)


def test_truth_that_does_not_fit_the_labels_is_refused_or_matched_by_name():
    with pytest.raises(ValueError, match="the tags are such as 0, 1, but the labels such as 'a', 'b'"):
        metrics.precision_at_k([[1, 0]], [[0]], labels=["a", "b"])
    with pytest.raises(ValueError, match="3 columns"):
        metrics.label_propensities(np.eye(3), labels=["a", "b"])
    with pytest.raises(ValueError, match="predict_labels"):
        metrics.report(TAGS, MATRIX)
    assert metrics.precision_at_k(pd.DataFrame({"b": [1, 0], "a": [0, 1]}), [[1], [0]], labels=["a", "b"]) == 1


def test_an_unseen_tag_is_a_miss_even_if_the_model_has_fewer_than_k():
    assert metrics.ndcg_at_k([["a", "b", "c"]], [[0, 1]], 3, labels=["a", "b"]) == pytest.approx(0.76536, abs=1e-5)
