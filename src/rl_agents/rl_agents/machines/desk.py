"""How a job reaches the user's files. On a cluster they are on another machine, so jobs never open them directly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crawlers_core.files import write_text


class Desk:
    """For a job on the user's own machine. Paths are the user's, and those returned are the job's."""

    def exists(self, path: Path) -> bool:
        return path.exists()

    def fetched(self, path: Path, *patterns: str) -> Path:
        """A file to read, or a folder with at least the files that match `patterns`. It keeps its name."""
        return path

    def write(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)

    @contextmanager
    def mirrored(self, folder: Path, resumable: bool = True) -> Iterator[Path]:
        """A folder to work in. If the job is lost, its next try finds it as it was left, or else empty."""
        yield folder
