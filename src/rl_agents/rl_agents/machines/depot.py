"""The user's files, served to a cluster's workers from the machine that the command was given on."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from crawlers_core.files import replacing
from rl_agents import run

Files = dict[str, bytes]
"""By their paths within a folder, oldest first: a file that marks a job as done must be written last."""
EVERYTHING = "**/*"


def listed(folder: Path, patterns: Iterable[str] = (EVERYTHING,)) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each complete file's path within `folder`, and a stamp that changes when the file does."""
    paths = {path for each in patterns for path in folder.glob(each) if not path.name.startswith(".draft-")}
    stats = {str(path.relative_to(folder)): path.stat() for path in paths if path.is_file()}
    yield from sorted(((name, (s.st_mtime_ns, s.st_size)) for name, s in stats.items()), key=lambda pair: pair[1])


def unpack(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as draft:
            draft.write_bytes(content)


class Depot:
    """A Ray actor. Relative paths start from `home`."""

    def __init__(self, home: Path) -> None:
        self._home, self._tickets = home, 0
        self._lent: dict[Path, tuple[int, ExitStack]] = {}

    def exists(self, path: Path) -> bool:
        return (self._home / path).exists()

    def read(self, path: Path) -> bytes:
        return (self._home / path).read_bytes()

    def pack(self, folder: Path, patterns: Iterable[str]) -> Files:
        return {name: self.read(folder / name) for name, _ in listed(self._home / folder, patterns)}

    def lend(self, folder: Path) -> int:
        """A ticket to write there. It cancels the one before, whose worker was given up for lost but may still run."""
        if folder in self._lent:
            lock = self._lent[folder][1]
        else:
            (self._home / folder).mkdir(parents=True, exist_ok=True)
            (lock := ExitStack()).enter_context(run.held(self._home / folder))
        self._tickets += 1
        self._lent[folder] = self._tickets, lock
        return self._tickets

    def store(self, folder: Path, files: Files, ticket: int | None = None, last: bool = False) -> None:
        if ticket is None or (folder in self._lent and self._lent[folder][0] == ticket):
            unpack(files, self._home / folder)
            if last:
                self._lent.pop(folder)[1].close()
