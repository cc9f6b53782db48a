"""Every model works from the command line."""

import json
from pathlib import Path

import numpy as np
import pytest

import fastbayes as fb

HEADER = (
    "@relation r\n@attribute size numeric\n@attribute colour {}\n@attribute a {{x,y}}\n@attribute b {{0,1}}\n@data\n"
)


def table(colours, n_rows=60):
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=(n_rows, 2))
    rows = zip(
        rng.poisson(1 + 4 * classes[:, 0]), classes[:, 1] + rng.integers(2, size=n_rows), *classes.T, strict=True
    )
    lines = (f"{size},{colours[colour] if colours else colour},{'xy'[a]},{b}\n" for size, colour, a, b in rows)
    return HEADER.format("{" + ",".join(colours) + "}" if colours else "numeric") + "".join(lines)


NOMINAL = ["red", "green", "blue"]
MIXTURE = fb.MixedNB(likelihoods={"size": "mixture"})
CASES = [
    (None, "--model ComplementNB --set norm=true", fb.ComplementNB(norm=True)),
    (None, "--model gaussian --set priors=[0.3,0.7]", fb.GaussianNB(priors=[0.3, 0.7])),
    (None, "--model GaussianBayes --set covariance=shared", fb.GaussianBayes(covariance="shared")),
    (
        None,
        "--model LocalNB --set n_neighbors=9 --set var_smoothing=0.1",
        fb.LocalNB(fb.GaussianNB(var_smoothing=0.1), n_neighbors=9),
    ),
    (NOMINAL, "--model TAN --set root=colour --set n_bins=3", fb.TAN(root="colour", n_bins=3)),
    (NOMINAL, "--model AODE", fb.AODE()),
    (NOMINAL, "--model BAN --set max_parents=1", fb.BAN(max_parents=1)),
    (NOMINAL, "--model SemiNaiveBayes --set direction=forward", fb.SemiNaiveBayes(direction="forward")),
    (NOMINAL, "--model CategoricalNB", fb.CategoricalNB()),
    (
        NOMINAL,
        "--model MixedNB --set likelihoods=histogram --set n_bins=3",
        fb.MixedNB(likelihoods="histogram", n_bins=3),
    ),
    (NOMINAL, "--model MixedNB --set likelihoods={'size':'mixture'}", MIXTURE),
]


@pytest.mark.parametrize("labels", ["b", "a b"])
@pytest.mark.parametrize(("colours", "flags", "model"), CASES)
def test_a_model_fitted_in_batches_is_the_librarys(run, write, monkeypatch, colours, flags, model, labels):
    monkeypatch.setattr("fastbayes.cli.fit.TRAINING_BATCH", (25, 10**9))
    text = table(colours)
    write(
        text if labels == "a b" else text.replace("{x,y}", "numeric").replace(",x,", ",0,").replace(",y,", ",1,"),
        "d.arff",
    )
    run(f"fit d.arff -o model.fbm {flags} --labels {labels}")
    data = fb.read("d.arff", labels=labels.split())
    model = (fb.BinaryRelevance(model) if data.Y.ndim > 1 else model).fit(data.X, data.Y)
    predicted = [json.loads(line)["labels"] for line in run("predict model.fbm d.arff").splitlines()]
    assert predicted == model.predict(data.X).reshape(60, -1).tolist()
    assert json.loads(run("evaluate model.fbm d.arff --json"))["exact_match"] == pytest.approx(
        model.score(data.X, data.Y)
    )
    assert "features" in run("inspect model.fbm")


def test_decisions_with_rejections(run, write):
    data = fb.read(write(table(NOMINAL), "d.arff"))
    costs = {"loss": [[0, 2], [1, 0]], "reject_cost": 0.3, "reject_label": "ask"}
    flags = " ".join(f"--set {name}={str(value).replace(' ', '')}" for name, value in costs.items())
    run(f"fit d.arff -o model.fbm --model BayesDecision --set estimator=MixedNB --set alpha=2 {flags}")
    expected = fb.BayesDecision(fb.MixedNB(alpha=2), **costs).fit(data.X, data.Y).predict(data.X)
    run("predict model.fbm d.arff -o out.csv")
    assert [line.split(",")[0] for line in Path("out.csv").read_text().splitlines()[1:]] == list(map(str, expected))
    figures = json.loads(run("evaluate model.fbm d.arff --json"))
    assert figures["rejected"] == pytest.approx(np.mean(expected == "ask"))
    assert figures["total_risk"] == pytest.approx(fb.metrics.total_risk(data.Y, expected, **costs))
    assert figures["rejected"] > 0


def test_faults_are_named(run, write, monkeypatch):
    monkeypatch.setattr("fastbayes.cli.fit.TRAINING_BATCH", (25, 10**9))
    write(table(NOMINAL) + "1,red,x,?\n", "d.arff")
    for flags, message in (
        ("--model MixedNB --set likelihoods=histogram", "d.arff, line 67: in the labels"),
        ("--model MixedNB --set likelihoods=histogram --trainable", "has no counts for --trainable"),
        ("--model BayesDecision", "--set estimator=MixedNB"),
        ("--model GaussianNB", "'colour', 'a'; MixedNB"),
        ("--model GaussianNB --set estimator=MixedNB", "--set estimator: the model has no such argument"),
    ):
        assert message in run(f"fit d.arff -o model.fbm {flags}", fails=True)
