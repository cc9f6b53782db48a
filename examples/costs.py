"""Decide by what errors cost: for one target with a loss matrix, and for tags with thresholds."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from tickets import make_tickets

import fastbayes as fb

X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
loss = [[0, 20], [1, 0]]  # rows: the truth, malignant first; columns: the decision
for name, settings in {"most probable": {"rule": "map"}, "least risk": {"loss": loss}}.items():
    model = fb.BayesDecision(fb.GaussianBayes(covariance="shared"), **settings).fit(X, y)
    print(f"{name}: {fb.metrics.total_risk(y_test, model.predict(X_test), loss):.3f} a patient")

train, test = make_tickets(2000), make_tickets(500, seed=1)
for missed in 0.02, 20:  # what a missed billing ticket costs, in false alarms
    threshold = {"billing": fb.decision.cost_threshold(false_positive=1, false_negative=missed)}
    tagger = fb.TextClassifier(fb.BinaryRelevance(threshold=threshold)).fit(train["body"], train["tags"])
    sent = sum("billing" in tags for tags in tagger.predict_labels(test["body"]))
    print(f"a miss costs {missed}: {sent} tickets go to billing")
