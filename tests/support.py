import os
import subprocess
import sys

import numpy as np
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
