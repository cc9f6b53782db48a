"""Train and time one tagger on the rows in a folder, and write the results there."""

import importlib
import json
import statistics
import sys
import time
from pathlib import Path

import scipy.sparse as sp

YOUR_TURN = "your turn"
_MOST_TURNS, _MOST_SECONDS = 15, 8


def main(module: str, folder: Path, threads: int, k: int, beam: int) -> None:
    peer = importlib.import_module(f"peers.{module}").Tagger(folder, threads, beam)
    started = time.perf_counter()
    fit_seconds = peer.fit() or time.perf_counter() - started
    peer.save()
    times: list[float] = []
    while len(times) < _MOST_TURNS and sum(times) < _MOST_SECONDS:
        started = time.perf_counter()
        found = peer.top_k(5)
        times.append(time.perf_counter() - started)
        input(f"{YOUR_TURN}\n")
    figures = {
        "fit_seconds": fit_seconds,
        "predict_seconds": statistics.median(times[1:] or times),  # the first turn warms up
        "peak_bytes": _peak_bytes(),
        "file_bytes": sum(
            path.stat().st_size for path in (peer.model_path, *peer.model_path.rglob("*")) if path.is_file()
        ),
        "row_seconds": peer.row_seconds(),
    }
    sp.save_npz(folder / "scores.npz", peer.scores(found if k == 5 else peer.top_k(k)), compressed=False)
    if (decisions := peer.decisions()) is not None:
        sp.save_npz(folder / "decisions.npz", decisions)
    (folder / "figures.json").write_text(json.dumps(figures))


def _peak_bytes() -> int | None:
    """`getrusage` would include the peak of the process that started this one."""
    if sys.platform != "linux":
        return None
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))
