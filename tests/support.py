import os
import subprocess
import sys

import numpy as np
import pandas as pd
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)


def random_problem(seed, max_labels=40):
    """Dense counts, labels and weights, with common and rare columns of both kinds, and empty ones."""
    rng = np.random.default_rng(seed)
    rows, features, labels = rng.integers(1, 120), rng.integers(1, 60), rng.integers(1, max_labels)
    X = rng.integers(1, 5, (rows, features)) * (rng.random((rows, features)) < rng.random(features) ** 5)
    Y = (rng.random((rows, labels)) < rng.random(labels) ** 4).astype(int)
    weights = rng.uniform(0.1, 3, rows) if rng.random() < 0.5 else np.ones(rows)
    return X.astype(float), Y, weights


def as_tags(Y):
    return [[f"tag{label:03}" for label in np.flatnonzero(row)] for row in Y.toarray()]


def start_python(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return out


def random_measurements(seed, *, missing=0.0, zeros=0.0, per_class=1):
    """Correlated columns in unlike units, classes from 0, weights, and queries."""
    rng = np.random.default_rng(seed)
    n_classes, n_features = rng.integers(1, 12), rng.integers(1, 9)
    y = np.r_[np.repeat(np.arange(n_classes), per_class), rng.integers(n_classes, size=rng.integers(0, 300))]
    X = rng.normal(size=(len(y) + 150, n_features)) @ (np.eye(n_features) + rng.random((n_features, n_features)) / 3)
    X[: len(y)] += rng.normal(size=(n_classes, n_features))[y]
    X *= 10 ** rng.uniform(-1, 1, n_features)
    X[rng.random(X.shape) < zeros] = 0
    X[rng.random(X.shape) < missing] = np.nan
    weights = rng.uniform(0.1, 3, len(y)) if rng.random() < 0.5 else np.ones(len(y))
    return X[: len(y)], y, weights, X[len(y) :]


def one_hot(y):
    return np.equal.outer(y, np.unique(y)).astype(int)


def mixed_table(n_rows=300, seed=0):
    """A pandas dataframe with gaps in its numbers, texts, categories and flags; and three classes."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    table = pd.DataFrame(
        {
            "size": rng.normal(y, 1),
            "colour": np.array(["red", "green", "blue", "grey"], object)[(y + rng.poisson(0.7, n_rows)) % 4],
            "doors": pd.Categorical(2 + (y + rng.poisson(0.5, n_rows)) % 3),
            "new": rng.random(n_rows) < 0.2 + 0.3 * y,
            "calls": rng.poisson(1 + y),
            "mails": rng.poisson(3 - y),
        }
    )
    for name in "size", "colour", "doors":
        table.loc[rng.random(n_rows) < 0.1, name] = None
    return table, y


def as_texts(X):
    """Spell out counts, so that each feature is a word."""
    return [" ".join(f"word{f}" for f in np.repeat(np.arange(len(row)), row.astype(int))) for row in X.toarray()]
