"""Run fastbayes beside its peers on the same work, check that the answers agree, and print the ratios.

Sizes are rows x features x labels of `fastbayes.datasets.make_corpus`. Run it on an idle machine.
"""

import argparse
import importlib
import os

GROUPS = ["default_model", "textbook", "one_target", "augmented", "chains", "information", "reading", "memory"]
GROUPS += ["text", "streaming", "scaling", "starting", "machine"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--threads", type=int, default=2, help="for fastbayes and its peers (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    for name in "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        os.environ[name] = str(arguments.threads)  # before any library reads it

    print("| Work | Against | fastbayes | Peer | Result | Target |\n|---|---|--:|--:|--:|--:|")
    for group in arguments.groups or GROUPS:
        for *cells, target, met in importlib.import_module(f"comparisons.{group}").run():
            cells.append(target if met in (True, None) else f"{target}, missed")
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
