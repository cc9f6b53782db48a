"""Run fastbayes beside its peers on the same work, check that the answers agree, and print the ratios.

Each group's results are also written as JSON. Sizes such as 50,000 x 50,000 x 4,000 are rows x features x labels of
`fastbayes.datasets.make_corpus`. Run it on an idle machine.
"""

import argparse
import importlib
import os
from pathlib import Path
from typing import Any

from comparisons.results import RUNS, record

GROUPS = ["real_sets", "real_kernels", "default_model", "textbook", "one_target", "augmented", "chains", "information"]
GROUPS += ["reading", "memory", "text", "embeddings", "service", "streaming", "scaling", "starting", "machine"]
GROUPS += ["release_2", "large_fit"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--threads", type=int, default=2, help="for fastbayes and its peers (default: %(default)s)")
    parser.add_argument("--results", type=Path, default=RUNS, help="the folder for the JSON (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    for name in "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        os.environ[name] = str(arguments.threads)  # before any library reads it

    for group in arguments.groups or GROUPS:
        rows = map(_described, importlib.import_module(f"comparisons.{group}").run())
        peer = "Limit" if group == "machine" else "Peer"
        record(group, ["Work", "Against", "fastbayes", peer, "Result"], rows, arguments.results, n_left=2)


def _described(row: Any) -> dict[str, Any]:
    verdict = row.target and f"target {row.target}{'' if row.met in (True, None) else ', missed'}"
    extras = {"ratio": row.ratio and round(row.ratio, 2), "bar": row.bar, "verdict": verdict}
    return {"cells": list(row[:5])} | {name: value for name, value in extras.items() if value}


if __name__ == "__main__":
    main()
