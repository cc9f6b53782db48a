"""The files of a git repository at one commit. A clone's working tree, index and HEAD are neither read nor changed."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class SourceError(Exception):
    """A source cannot be fetched, or its files are not as expected."""


def git(*arguments: str | Path) -> str:
    """Run git and return its output."""
    # GitHub asks for a password when a repository is gone.
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="replace", env=environment)
    if done.returncode:
        raise SourceError(done.stderr.strip())
    return done.stdout


@dataclass(frozen=True)
class Snapshot:
    """One commit of a local clone."""

    clone: Path
    commit: str

    def paths(self, folder: str, suffix: str) -> list[str]:
        """Return the sorted paths below a folder that end with the suffix. There must be at least one."""
        listing = git("-C", self.clone, "ls-tree", "-r", "-z", "--name-only", "--full-tree", self.commit, folder)
        paths = sorted(path for path in listing.split("\0") if path.endswith(suffix))
        if not paths:
            raise SourceError(f"{self.clone} has no {suffix} file in {folder} at {self.commit}")
        return paths

    def read(self, path: str, parse: Callable[[bytes], T]) -> T:
        """Return the parsed content of one file."""
        (parsed,) = self.read_each([path], parse)
        return parsed

    def read_each(self, paths: Iterable[str], parse: Callable[[bytes], T]) -> Iterator[T]:
        """Yield the parsed content of each file, from one git process. An error of the parser gets the file's path."""
        command = ["git", "-C", self.clone, "cat-file", "--batch"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            for path in paths:
                process.stdin.write(f"{self.commit}:{path}\n".encode())
                process.stdin.flush()
                header = process.stdout.readline().split()
                if header[1:2] != [b"blob"]:
                    raise SourceError(f"cannot read {path} at {self.commit} from {self.clone}")
                content = process.stdout.read(int(header[2]))
                process.stdout.readline()
                try:
                    parsed = parse(content)
                except Exception as error:
                    raise SourceError(f"{path} is not as expected: {type(error).__name__}: {error}") from error
                yield parsed


@dataclass(frozen=True)
class Repository:
    """A public repository, pinned to a commit."""

    url: str
    commit: str
    partial: bool = False  # Fetch each file when it is read: quicker for a few files, far slower for thousands.

    def snapshot(self, clones: Path) -> Snapshot:
        """Return the pinned commit of the clone in `clones`, which is fetched if it is absent."""
        clone = clones / self.url.rpartition("/")[2]
        if not clone.exists():
            print(f"Fetching {self.url} into {clone}", flush=True)
            options = ["--filter=blob:none"] if self.partial else []
            try:
                # The whole history, because a server does not resolve an abbreviated hash.
                git("clone", "--quiet", "--bare", *options, "--", self.url, clone)
            except SourceError as error:
                raise SourceError(f"cannot fetch {self.url}: {error}") from error
        try:
            git("-C", clone, "cat-file", "-e", f"{self.commit}^{{commit}}")
        except SourceError as error:
            advice = f"fetch it from {self.url}, or give another --clones"
            raise SourceError(f"{clone} lacks commit {self.commit}: {advice} ({error})") from error
        return Snapshot(clone, self.commit)
