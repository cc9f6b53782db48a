"""scikit-learn's own checks of the estimator contract."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastbayes as fb

ESTIMATORS = [
    fb.MultinomialNB(),
    fb.BernoulliNB(),
    fb.ComplementNB(),
    fb.CategoricalNB(),
    fb.GaussianNB(),
    fb.InfoWeightedNB(),
    fb.MixedNB(),
    fb.MixedNB(likelihoods="histogram"),
    fb.MixedNB(likelihoods="mixture"),
    fb.GaussianBayes(),
    fb.GaussianBayes(covariance="total", shrinkage=0.1),  # some checks have fewer rows than features
    fb.GaussianBayes(covariance="shared_diagonal"),
    fb.LocalNB(),
    fb.TAN(),
    fb.BAN(),
    fb.AODE(),
    fb.SemiNaiveBayes(direction="forward"),
    fb.BayesDecision(fb.GaussianNB()),
    fb.BayesDecision(LogisticRegression(), rule="minimax"),
    fb.BinaryRelevance(fb.GaussianNB()),
    fb.BinaryRelevance(LogisticRegression()),
    fb.InformationSelector(2, method="cmim"),
    fb.BinaryRelevance(),
    fb.CircularChain(),
    fb.ClassifierChain(fb.BernoulliNB()),
    fb.CircularChain(threshold=0.5, calibrate=False),
    fb.BayesianChain(fb.BernoulliNB()),
    fb.LabelPowerset(fb.BernoulliNB()),
    fb.BinaryRelevance(threshold=0.5, calibrate=False),
    fb.BinaryRelevance(fb.BernoulliNB(), threshold=0.5, calibrate=False),
]


def exemptions(estimator):
    exempt = {}
    if get_tags(estimator).input_tags.positive_only and hasattr(estimator, "decision_function"):
        exempt["check_decision_proba_consistency"] = "it ignores the positive_only tag, and passes negative counts"
    if hasattr(estimator, "_learner") and estimator._learner().sample_budget() is not None:
        for form in "dense", "sparse":
            reason = "leave-one-out takes out a whole row of weight 2, but only one of two copies"
            exempt[f"check_sample_weight_equivalence_on_{form}_data"] = reason
        if hasattr(estimator, "threshold"):
            exempt["check_classifier_multioutput"] = "it wants a cut at 0.5, not the tuned threshold"
    if isinstance(getattr(estimator, "estimator", None), fb.GaussianNB) and hasattr(estimator, "threshold"):
        for form in "dense", "sparse":
            reason = "var_smoothing ignores weights, as in scikit-learn, and the log-odds show it"
            exempt[f"check_sample_weight_equivalence_on_{form}_data"] = reason
        exempt["check_classifier_multioutput"] = "it wants log-odds of 40 and 50 to give different probabilities"
    if isinstance(estimator, fb.LabelPowerset):
        exempt["check_classifier_multioutput"] = "it wants the marginals cut at 0.5, not the most probable set"
    if getattr(estimator, "rule", None) == "minimax":
        exempt["check_classifiers_train"] = "it wants the most probable class, which is what this rule departs from"
    return exempt


@pytest.mark.filterwarnings("ignore:X holds fractions")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exemptions)
def test_contract(estimator, check):
    check(estimator)
