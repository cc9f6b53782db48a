"""scikit-learn's own checks of the estimator contract."""

from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastbayes as fb

ESTIMATORS = [
    fb.MultinomialNB(),
    fb.BernoulliNB(),
    fb.BinaryRelevance(),
    fb.BinaryRelevance(fb.BernoulliNB(), threshold=0.5, calibrate=False),
]


def exemptions(estimator):
    exempt = {}
    if get_tags(estimator).input_tags.positive_only and hasattr(estimator, "decision_function"):
        exempt["check_decision_proba_consistency"] = "it ignores the positive_only tag, and passes negative counts"
    return exempt


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exemptions)
def test_contract(estimator, check):
    check(estimator)
