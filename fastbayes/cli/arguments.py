"""The commands' flags and help."""

import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, RawDescriptionHelpFormatter
from typing import Any

from fastbayes import __version__
from fastbayes._inputs.label_cells import LABEL_CELLS
from fastbayes.cli.commands import COMMANDS
from fastbayes.io.registry import FORMATS

_OVERVIEW = """\
examples:
  fastbayes demo
  fastbayes fit tickets.parquet --id id --time created --text body --labels tags -o tagger.fbm
  fastbayes update tagger.fbm today.parquet -o tagger.fbm
  fastbayes update tagger.fbm erased-ids.csv --forget -o tagger.fbm
  fastbayes predict tagger.fbm tonight/ --at-least 1 -o tags.parquet
  fastbayes evaluate tagger.fbm held-out.csv

exit codes:
  0    success
  1    bad input, or a file that cannot be read or written
  2    wrong use of the command line
  130  interrupted (143: terminated)
  141  the reader of standard output closed it
"""


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "fastbayes",
        description="Bayesian classifiers for large, sparse, multi-label data.",
        epilog=_OVERVIEW,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"fastbayes {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, *examples: str) -> ArgumentParser:
        epilog = "examples:\n" + "".join(f"  fastbayes {name} {example}\n" for example in examples)
        added = commands.add_parser(
            name,
            help=COMMANDS[name].summary,
            description=COMMANDS[name].summary,
            epilog=epilog,
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new flag could break a script that abbreviates an old one
        )
        added.set_defaults(command=name)
        return added

    flags = command(
        "fit",
        "tickets.csv --id id --time created --text body --labels tags --set min_precision=0.9 -o tagger.fbm",
        "tickets.csv --text body --labels tags --set ngrams=2 --trainable -o tagger.fbm",
        "tickets.csv --text title,body --labels tags --tune --holdout 0.2 -o tagger.fbm",
        "train.arff -o model.fbm",
        "part1.svm.gz part2.svm.gz --one-based -o model.fbm",
        "train.arff --model BernoulliNB --set alpha=0.1 --set threshold=0.9 -o model.fbm",
        "credit.arff --model BayesDecision --set estimator=MixedNB --set 'loss=[[0,5],[1,0]]' -o model.fbm",
    )
    _add_data(flags)
    _add_output(flags)
    flags.add_argument(
        "--model",
        default="BinaryRelevance",
        metavar="NAME",
        help="an estimator's class (default: %(default)s); on multi-label data, a classifier of one target is put "
        "inside BinaryRelevance, and on texts any is put inside TextClassifier",
    )
    flags.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="an argument of the model or of the estimator inside it; may be repeated",
    )
    _add_keys(flags)
    _add_weight(flags)
    flags.add_argument(
        "--trainable",
        action=BooleanOptionalAction,
        help="keep the counts and training rows that further training needs; "
        "--no-trainable lets a plain file replace a trainable one",
    )
    flags.add_argument(
        "--holdout",
        type=_share,
        metavar="SHARE",
        help="report the quality on this share of the rows, with --time the newest; the saved model has all rows",
    )
    flags.add_argument(
        "--categories",
        action="extend",
        type=lambda text: text.split(","),
        metavar="COLUMN",
        help="a field whose cells are whole values, such as an author; may be repeated",
    )
    flags.add_argument("--embedding", type=_name, metavar="COLUMN", help="a field that has a vector in each cell")
    flags.add_argument(
        "--tune", action="store_true", help="texts: choose the tokens, the fields, own names and rerank by trials"
    )
    flags.add_argument(
        "--label-names", metavar="FILE", help="texts: learn each tag's name, from a table with the columns tag and name"
    )

    flags = command(
        "predict",
        "tagger.fbm tonight/ --at-least 1 --at-most 3 -o tags.parquet",
        "tagger.fbm tonight/ --keep id --top-k 5 -o tags.parquet",
        "tagger.fbm tonight/ --keep id --review-above 0.3 --deny retired.txt -o tags.parquet",
        "model.fbm a.svm b.svm",
    )
    _add_model(flags)
    _add_data(flags)
    flags.add_argument(
        "-o", "--output", default="-", help="a .jsonl, .csv or .parquet file (default: -, standard output)"
    )
    flags.add_argument(
        "--output-format", choices=("jsonl", "csv", "parquet"), help="(default: by the extension, or else jsonl)"
    )
    flags.add_argument(
        "--top-k", type=_positive, metavar="K", help="write the K best labels, not those above threshold"
    )
    flags.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="write the labels whose probability is above T, not the model's threshold; with --top-k, at most K",
    )
    flags.add_argument(
        "--at-least", type=_whole, default=0, metavar="N", help="top a row up to N labels, with its next best ones"
    )
    flags.add_argument("--at-most", type=_positive, metavar="N", help="cut a row to its N most probable labels")
    flags.add_argument(
        "--review-above", type=float, metavar="R", help="list the labels between R and the threshold under `review`"
    )
    flags.add_argument(
        "--allow", type=_name, metavar="FILE", help="use only these labels, of which the file has one a line"
    )
    flags.add_argument("--deny", type=_name, metavar="FILE", help="never use these labels")
    flags.add_argument("--names", action="store_true", help="add each label's name, as --label-names gave it")
    flags.add_argument("--explain", type=_positive, metavar="N", help="texts: add each label's N strongest words")

    flags = command(
        "evaluate", "model.fbm test.arff", "model.fbm test.arff --json", "tagger.fbm test.csv --keep id --errors 20"
    )
    _add_model(flags)
    _add_data(flags)
    flags.add_argument("--json", action="store_true", help="print one JSON object of fractions")
    flags.add_argument("--per-label", action="store_true", help="add precision, recall and F1 for each label")
    flags.add_argument("--curve", action="store_true", help="add precision, recall and rows tagged, by threshold")
    flags.add_argument("--errors", type=_positive, metavar="N", help="add the N surest mistakes")

    flags = command(
        "update",
        "tagger.fbm new.csv -o tagger.fbm",
        "tagger.fbm march.csv --decay 0.9 --new-labels from-now -o tagger.fbm",
        "tagger.fbm erased-ids.csv --forget -o tagger.fbm",
    )
    _add_model(flags)
    _add_data(flags)
    _add_output(flags)
    _add_keys(flags)
    flags.add_argument(
        "--forget", action="store_true", help="take rows out: by their ids, or without ids given as they were learned"
    )
    flags.add_argument(
        "--approximate", action="store_true", help="forget even rows that may have come before a late label or after"
    )
    _add_weight(flags)
    flags.add_argument("--decay", type=float, metavar="F", help="first multiply the weight of all earlier rows by F")
    flags.add_argument(
        "--new-labels",
        choices=("auto", "absent-before", "from-now"),
        default="auto",
        help="whether earlier rows lack the tags that are new, or were never checked for them "
        "(default: %(default)s, which judges each tag by its rows)",
    )

    flags = command("relabel", "tagger.fbm changes.csv -o tagger.fbm")
    _add_model(flags)
    flags.add_argument(
        "changes", metavar="FILE", help="a table with the columns old and new; an empty cell under new drops the label"
    )
    flags.add_argument("--approximate", action="store_true", help="join tags even if the model lacks some of its rows")
    _add_output(flags)
    _add_jobs(flags)
    _add_quiet(flags)
    flags.add_argument("--encoding", default="utf-8-sig", help="(default: UTF-8)")

    flags = command("merge", "monday.fbm tuesday.fbm -o both.fbm")
    flags.add_argument("models", nargs="+", metavar="MODEL", help="files written with --id or --trainable")
    _add_output(flags)
    _add_jobs(flags)
    _add_quiet(flags)

    flags = command("strip", "tagger.fbm -o plain.fbm")
    _add_model(flags)
    _add_output(flags)
    _add_jobs(flags)
    _add_quiet(flags)

    flags = command("inspect", "model.fbm", "model.fbm --top 20", "tagger.fbm --words-from tickets.csv")
    _add_model(flags)
    flags.add_argument(
        "--top", type=_whole, default=5, metavar="N", help="features a label (default: 5; 0 for no list)"
    )
    flags.add_argument(
        "--words-from",
        dest="data",
        nargs="+",
        default=(),
        metavar="DATA",
        help="texts in which to find each label's strongest words",
    )
    _add_jobs(flags)
    _add_quiet(flags)
    _add_reading(flags)

    flags = command("compile", "tagger.fbm", "")
    flags.add_argument("models", nargs="*", metavar="MODEL", help="(default: the default model's whole job)")
    _add_quiet(flags)

    flags = command("demo", "", "--rows 200000 --labels 4000")
    for name, default in ("rows", 50_000), ("features", 20_000), ("labels", 200):
        flags.add_argument(f"--{name}", type=_positive, default=default, metavar="N", help="(default: %(default)s)")
    _add_jobs(flags)
    return parser


def _add_model(flags: ArgumentParser) -> None:
    flags.add_argument("model", metavar="MODEL", help="a file written by `fastbayes fit` or `fastbayes.save`")


def _add_output(flags: ArgumentParser) -> None:
    flags.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")


def _add_keys(flags: ArgumentParser) -> None:
    flags.add_argument(
        "--id",
        type=_name,
        metavar="COLUMN",
        help="a table's column of ids; a known id replaces its row. A model remembers this, and holds all its rows",
    )
    flags.add_argument(
        "--time",
        type=_name,
        metavar="COLUMN",
        help="a table's column of dates, timestamps or numbers; the newest rows are held out. A model remembers this",
    )


def _add_weight(flags: ArgumentParser) -> None:
    flags.add_argument("--weight", type=_name, metavar="COLUMN", help="a table's column that holds each row's weight")


def _add_quiet(flags: ArgumentParser) -> None:
    flags.add_argument("-q", "--quiet", action="store_true", help="show no progress bar or summary")


def _add_jobs(flags: ArgumentParser) -> None:
    flags.add_argument("-j", "--n-jobs", type=int, metavar="N", help="threads (default: every core)")


def _add_data(flags: ArgumentParser) -> None:
    flags.add_argument(
        "data", nargs="+", metavar="DATA", help="files, folders or - for standard input; they may be compressed"
    )
    _add_jobs(flags)
    _add_quiet(flags)
    _add_reading(flags)


def _add_reading(flags: ArgumentParser) -> None:
    """Add a flag for each argument of `read`."""
    reading = flags.add_argument_group("reading")
    reading.add_argument("--format", choices=FORMATS, help="(default: by the extension, or else the first lines)")
    reading.add_argument(
        "--labels",
        nargs="+",
        metavar="LABELS",
        help="column names, a Mulan XML file, or a count: of the first columns or, if negative, of the last",
    )
    reading.add_argument("--n-features", type=_positive, metavar="N", help="svmlight: the number of features")
    reading.add_argument(
        "--one-based",
        "--no-zero-based",
        dest="zero_based",
        action="store_false",
        default=None,
        help="svmlight: features count from 1; a model remembers this",
    )
    reading.add_argument(
        "--zero-based", action="store_true", default=None, help="svmlight: they count from 0 (default)"
    )
    reading.add_argument("--encoding", default="utf-8-sig", help="(default: UTF-8)")
    tables = flags.add_argument_group("reading tables")
    names: Any = {"action": "extend", "type": lambda text: text.split(","), "metavar": "COLUMN"}
    tables.add_argument("--text", **names, help="a column of texts; may be repeated, for records with several fields")
    tables.add_argument("--keep", **names, help="a column that is no feature, and that predict copies; may be repeated")
    tables.add_argument("--nominal", **names, help="a feature whose numbers, amounts or times are categories")
    tables.add_argument("--tag-separator", metavar="TEXT", help="between the tags in a cell (default: |)")
    tables.add_argument(
        "--label-cells",
        choices=LABEL_CELLS,
        help="settles a doubt: lists are tags; lists hold a 0 or 1 for each label; or strings are taken as spelled",
    )
    tables.add_argument("--separator", type=_separator, metavar="MARK", help="between cells, such as ';' or tab")
    tables.add_argument("--decimal", metavar="MARK", help="before the decimals: '.' or ','")
    tables.add_argument("--columns", **names | {"metavar": "A,B,..."}, help="all columns of a file without a header")


def _name(text: str) -> str:
    if not text:  # as from a shell variable that is not set
        raise ArgumentTypeError("it is empty")
    return text


def _separator(text: str) -> str:
    return "\t" if text.lower() in ("tab", "\\t") else text


def _whole(text: str, least: int = 0) -> int:
    if not re.fullmatch("[0-9]{1,18}", text) or int(text) < least:
        raise ArgumentTypeError(f"{text!r} is not a whole number of at least {least}")
    return int(text)


def _positive(text: str) -> int:
    return _whole(text, 1)


def _share(text: str) -> float:
    if not re.fullmatch(r"0?\.[0-9]*[1-9][0-9]*", text):
        raise ArgumentTypeError(f"{text!r} is not a share between 0 and 1, such as 0.2")
    return float(text)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip().replace("-", "_"), value.strip()
