"""The default model against trained linear taggers, on the generated corpus."""

import statistics
from collections.abc import Iterator

from peers.running import best_labels

import fastbayes as fb

from .linear_peers import available, run_peer
from .measure import Row, median_time, ratio_row
from .public_sets import Split, generated

_BEAMS = {"PECOS": 2, "Omikuji": 10}


def run() -> Iterator[Row]:
    if available(["PECOS"]):
        yield from against_peers(
            "50,000 x 50,000 x 4,000", generated(50_000, 50_000, 4000), ["PECOS"], fit_aim=20, top_5_aim=8
        )
        many_labels = generated(300_000, 200_000, 100_000)
        yield from against_peers("300,000 x 200,000 x 100,000", many_labels, ["PECOS"], fit_aim=1, top_5_aim=5)


def against_peers(
    name: str, data: Split, peers: list[str], *, top_5_aim: float, fit_aim: float | None = None
) -> Iterator[Row]:
    model = fb.BinaryRelevance().fit(data.X, data.Y)
    ours = 100 * fb.metrics.precision_at_k(data.Y_test, model.predict_top_k(data.X_test, 1)[0])
    turns: list[float] = []

    def time_top_5() -> None:
        turns.append(median_time(lambda: model.predict_top_k(data.X_test, 5), 0.2))

    def time_fit() -> float:
        return median_time(lambda: model.fit(data.X, data.Y), 10)

    if not (peers := available(peers)):
        time_top_5()
        yield Row(f"{name}: fit; top-5", "", f"{time_fit():.2f} s; {1e3 * turns[0]:.1f} ms; P@1 {ours:.1f}", "", "", "")
    # Our fit is timed just before the peer's, and our scoring in turns with the peer's, so both meet the same noise.
    for peer in peers:
        turns.clear()
        fit = time_fit()
        result = run_peer(peer, data, beam=_BEAMS[peer], k=5, our_turn=time_top_5)
        top_5 = statistics.median(turns)
        theirs = 100 * fb.metrics.precision_at_k(data.Y_test, best_labels(result.scores, 1))
        is_charted, against = peer == "PECOS", f"{peer}, beam {_BEAMS[peer]}"
        row = ratio_row(f"{name}: fit", peer, fit, result.fit_seconds, fit_aim)
        yield row._replace(bar=f"{name}: fit" if is_charted else "")
        row = ratio_row(f"{name}: top-5", against, top_5, result.predict_seconds, top_5_aim if is_charted else None)
        bar = f"{name}: top-5" if is_charted else ""
        yield row._replace(ours=f"{row.ours}; P@1 {ours:.1f}", theirs=f"{row.theirs}; P@1 {theirs:.1f}", bar=bar)
