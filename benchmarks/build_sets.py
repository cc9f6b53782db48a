"""Build the large public sets from their makers' repositories, each at a pinned commit. Needs git and the bench extra.

The benchmarks read the default output folder, or the one that FASTBAYES_DATA names.
tate-records takes the names of its tags from tate.
"""

import argparse
import sys
from pathlib import Path

from sources import cve, gutenberg, makupalat, stackoverflow, tate, tibsid
from sources.repository import SourceError
from sources.tables import one_line, write

OUTPUT = Path(__file__).resolve().parent / "data"
SETS = {
    "tibsid": (tibsid.REPOSITORY, tibsid.build),
    "tate": (tate.REPOSITORY, tate.build),
    "gutenberg": (gutenberg.REPOSITORY, gutenberg.build),
    "tate-records": (tate.REPOSITORY, tate.build_records),
    "cve": (cve.REPOSITORY, cve.build),
    "makupalat": (makupalat.REPOSITORY, makupalat.build),
    "stackoverflow": (stackoverflow.REPOSITORY, stackoverflow.build),
}


def main(argv: list[str] | None = None) -> int:
    """Build the sets that the command line names. Return 1 if any of them failed, else 0."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"any of {', '.join(SETS)} (default: all)")
    parser.add_argument(
        "--clones",
        type=Path,
        metavar="DIR",
        help="use DIR/<repository name> if it is there, and otherwise fetch it there (default: clones/ in the output)",
    )
    parser.add_argument(
        "--output", type=Path, default=OUTPUT, metavar="DIR", help="write to DIR/<set>/ (default: benchmarks/data)"
    )
    arguments = parser.parse_args(argv)
    for name in arguments.sets:
        if name not in SETS:
            parser.error(f"unknown set {name!r}: choose from {', '.join(SETS)}")

    clones = arguments.clones or arguments.output / "clones"
    status = 0
    for name in arguments.sets or SETS:
        repository, build = SETS[name]
        folder = arguments.output / name
        try:
            write(build(repository.snapshot(clones)), folder)
        except Exception as error:  # Whatever stops one set, the others go on.
            reason = str(error) if isinstance(error, SourceError) else f"{type(error).__name__}: {error}"
            print(f"{name} failed: {one_line(reason)}", file=sys.stderr)
            status = 1
        else:
            print(f"Built {name} in {folder}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
