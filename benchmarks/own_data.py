"""Run fastbayes beside the installed peers, on your own rows.

DATA and all other flags are those of `fastbayes fit`, such as --text, --labels, --categories, --id, --time and --set.
The test rows are the newest, or without --time those that a hash chooses, together with their copies.
"""

import argparse
import importlib.util
import json
import pickle
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import scipy.sparse as sp
from comparisons.results import RUNS
from own_rows import reporting
from own_rows.reporting import Figures
from own_rows.splitting import Job, split_rows
from peers.running import HOW_TO_INSTALL, PEERS, PeerError, PeerResult, run_worker, write_matrices
from sklearn.base import clone

import fastbayes as fb
from fastbayes import cli
from fastbayes._support.errors import printable
from fastbayes._support.threads import Workers
from fastbayes.cli.arguments import build_parser
from fastbayes.io.folders import data_files
from fastbayes.io.streams import STANDARD_STREAM

_N_JUDGED = 50  # of each row's best labels, for micro-F1 and the calibration error
_UNFAIR = {
    "tune": "it would see the test rows. Run `fastbayes fit --tune` on other rows, and give its choice to --set",
    "holdout": "give --test-share",
    "weight": "the peers take no weights",
}
_NOTES = """
P@k is the precision of each row's k best labels, and PSP@5 counts rare labels for more; all are in percent.
The peers' micro-F1 has the threshold that is best for the test rows, and their times leave out making the features.
Both favour them: fastbayes chooses its threshold on the training rows, and its times start from the rows as read."""


def main(argv: Sequence[str] | None = None) -> int:
    own, flags = _parser().parse_known_args(argv)
    if not 0 < own.test_share < 1 or not 0 < own.time_limit < 1e6:
        _parser().error("--test-share must lie between 0 and 1, and --time-limit between 0 and a million")
    try:
        with tempfile.TemporaryDirectory() as name:
            return _compare(own, flags, Path(name))
    except (ValueError, OSError) as error:
        print(f"own_data: error: {printable(str(error))}", file=sys.stderr)
        return cli.BAD_INPUT
    except KeyboardInterrupt:
        return cli.INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        usage="%(prog)s DATA... --text COLUMN --labels COLUMN [--time COLUMN] [more flags]",
        description=__doc__,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--test-share", type=float, default=0.2, metavar="SHARE", help="of the rows (default: %(default)s)")
    add("--time-limit", type=float, default=600, metavar="SECONDS", help="for each peer (default: %(default)s)")
    add(
        "--peers",
        nargs="*",
        type=_peer,
        choices=PEERS,
        default=PEERS,
        metavar="PEER",
        help=f"(default: {' '.join(PEERS)})",
    )
    add("--results", type=Path, default=RUNS / "own_data", metavar="FOLDER", help="(default: %(default)s)")
    return parser


def _peer(name: str) -> str:
    return {peer.lower(): peer for peer in PEERS}.get(name.lower(), name)


def _compare(own: argparse.Namespace, flags: list[str], scratch: Path) -> int:
    path = str(scratch / "all-rows.fbm")
    command = ["fit", "--quiet", "--output", path, *flags]
    arguments = build_parser().parse_args(command)
    _refuse_unfair(arguments, path)
    own.results.mkdir(parents=True, exist_ok=True)
    if status := cli.main(command):  # it checks the files, and finds how to read them
        return status
    model = fb.load(path)
    with warnings.catch_warnings(action="ignore"):  # `fit` has shown them
        job = split_rows(arguments, model, own.test_share)
    lines: list[str] = []

    def show(*more: str) -> None:
        lines.extend(more)
        print(*more, sep="\n", flush=True)

    n_train, n_test, n_labels = job.Y_train.shape[0], job.truth.shape[0], job.Y.shape[1]
    show(f"Training: {n_train:,} rows, with {n_labels:,} labels, {job.Y_train.nnz / n_train:.2f} a row.")
    chosen = "the newest" if job.is_by_time else "chosen by hash"
    show(f"Test: {n_test:,} rows, {chosen}, of which {job.share_repeated:.1%} repeat a training row.")
    show("", *reporting.header())
    results: dict[str, Figures] = {}
    for name, outcome in _outcomes(own, job, model, Workers(arguments.n_jobs).threads, scratch):
        if isinstance(outcome, PeerError):
            show(reporting.line([name, printable(str(outcome)).replace("|", "\\|")]))
        else:
            results[name] = reporting.figures_of(outcome, job.truth, job.Y_train)
            show(reporting.line([name, *results[name].cells()]))
    show(_NOTES)
    _write(own.results, lines, results)
    return 0 if "fastbayes" in results else cli.BAD_INPUT


def _refuse_unfair(arguments: argparse.Namespace, output: str) -> None:
    for flag, reason in _UNFAIR.items():
        if getattr(arguments, flag):
            raise ValueError(f"--{flag} is not for a comparison: {reason}")
    if arguments.output != output:
        raise ValueError("-o is not for a comparison, which keeps no model: --results names the folder for the table")
    if any(file.path == STANDARD_STREAM or Path(file.path).is_fifo() for file in data_files(arguments.data)):
        raise ValueError("the data are read twice, which a pipe does not allow: give files")


def _outcomes(
    own: argparse.Namespace, job: Job, model: Any, threads: int, scratch: Path
) -> Iterator[tuple[str, PeerResult | PeerError]]:
    ours = _our_models(model)
    for name in [*ours, *dict.fromkeys(own.peers)]:
        with tempfile.TemporaryDirectory(dir=scratch) as folder_name:
            folder = Path(folder_name)
            try:
                if name in ours:
                    _compile(ours[name], job)
                    rows = ours[name], job.fit_arguments, job.queries, job.labels
                    (folder / "job.pickle").write_bytes(pickle.dumps(rows))
                    yield name, run_worker("fastbayes", folder, threads=threads, k=_N_JUDGED)
                else:
                    write_matrices(folder, job.X, job.Y, job.X_test)
                    result = run_worker(name, folder, threads=threads, k=_N_JUDGED, seconds=own.time_limit)
                    arrays = result.scores.data, job.learnable[result.scores.indices], result.scores.indptr
                    yield name, result._replace(scores=sp.csr_array(arrays, job.truth.shape))
            except PeerError as error:
                yield name, error


def _compile(model: Any, job: Job) -> None:
    """Fill the kernel cache. Compiling in the worker would count in its peak memory."""
    clone(model).fit(**job.fit_arguments).predict_with_top_k(job.queries, _N_JUDGED)


def _without_ignored(model: Any) -> Any:
    """The rows were read without the columns that the model ignores."""
    if not isinstance(model, fb.TextClassifier):
        return model
    return copy(model).set_params(ignore=(), categories=[name for name in model.categories if name not in model.ignore])


def _our_models(model: Any) -> dict[str, Any]:
    """Return the model as it was asked for and, if it can have one, with a second stage."""
    model = _without_ignored(model)
    models = {"fastbayes": clone(model)}
    name = "estimator__rerank" if isinstance(model, fb.TextClassifier) else "rerank"
    if model.get_params().get(name) is False and model.state_.learner.is_default_model():
        models["fastbayes, rerank=True"] = clone(model).set_params(**{name: True})
    return models


def _write(folder: Path, lines: list[str], results: dict[str, Figures]) -> None:
    (folder / "table.md").write_text("\n".join(lines) + "\n", "utf-8")
    figures = {name: each._asdict() for name, each in results.items()}
    (folder / "figures.json").write_text(json.dumps(figures, indent=1) + "\n", "utf-8")
    (folder / "chart.png").unlink(missing_ok=True)  # it would show an earlier run
    if importlib.util.find_spec("matplotlib"):
        reporting.draw_chart(results, folder / "chart.png")
        print(f"The table and the chart are in {printable(str(folder))}")
    else:
        print(f"The table is in {printable(str(folder))}. The chart needs matplotlib: {HOW_TO_INSTALL}")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(cli.TERMINATED))  # so that the copies of the rows are removed
    sys.exit(main())
