"""The trained linear models that we compare with. They get sublinear tf-idf and their default settings."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers.running import PeerError, PeerResult, python_with, run_worker, write_matrices
from sklearn.feature_extraction.text import TfidfTransformer

from fastbayes._support.threads import available_cores

from .public_sets import Split


def available(peers: list[str]) -> list[str]:
    """Return those that are installed, and say which are not."""
    found = []
    for peer in peers:
        try:
            python_with(peer)
            found.append(peer)
        except PeerError as error:
            print(f"{peer} is skipped, as it {error}")
    return found


def tf_idf(X: Any, queries: Any) -> tuple[Any, Any]:
    """Counts get their logarithms. Other values, such as those of fields, have had them."""
    weighting = TfidfTransformer(sublinear_tf=bool((X.data % 1 == 0).all())).fit(X)
    return weighting.transform(X), weighting.transform(queries)


def run_peer(peer: str, data: Split, *, beam: int, k: int, our_turn: Callable[[], Any] = lambda: None) -> PeerResult:
    """The peer waits for `our_turn` after each prediction. Its times leave out tf-idf, and moving the data to it."""
    with tempfile.TemporaryDirectory() as name:
        X, queries = tf_idf(data.X, data.X_test)
        write_matrices(Path(name), X, data.Y, queries)
        return run_worker(peer, Path(name), threads=available_cores(), k=k, beam=beam, our_turn=our_turn)
