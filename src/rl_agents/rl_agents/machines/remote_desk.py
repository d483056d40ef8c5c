"""A worker's copies of the user's files."""

import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ray.exceptions import RayTaskError

from rl_agents.machines.depot import EVERYTHING, Files, listed, unpack
from rl_agents.machines.desk import Desk

SYNC_SECONDS = 2.0


class RemoteDesk(Desk):
    def __init__(self, depot: Any, scratch: Path) -> None:
        self._depot, self._scratch = depot, scratch
        self._originals: dict[Path, Path] = {}

    def in_users_terms(self, message: str) -> str:
        for copy, original in self._originals.items():
            message = message.replace(str(copy), str(original))
        return message

    def _ask(self, method: str, *arguments: Any) -> Any:
        """While a job waited in `ray.get`, Ray would give its core to another."""
        try:
            return getattr(self._depot, method).remote(*arguments).future().result()
        except RayTaskError as error:
            raise error.cause from None

    def _place_for(self, path: Path) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self._scratch)) / (path.name if path.name.strip(".") else "folder")
        self._originals[copy] = path
        return copy

    def exists(self, path: Path) -> bool:
        return bool(self._ask("exists", path))

    def fetched(self, path: Path, *patterns: str) -> Path:
        copy = self._place_for(path)
        if patterns:
            copy.mkdir()
            unpack(self._ask("pack", path, patterns), copy)
        else:
            copy.write_bytes(self._ask("read", path))
        return copy

    def write(self, path: Path, text: str) -> None:
        self._ask("store", path.parent, {path.name: text.encode()})

    @contextmanager
    def mirrored(self, folder: Path, resumable: bool = True) -> Iterator[Path]:
        ticket, done = self._ask("lend", folder), threading.Event()
        copy = self.fetched(folder, EVERYTHING) if resumable else self._place_for(folder)
        sent = dict(listed(copy))

        def send(last: bool = False) -> None:
            changed = {name: stamp for name, stamp in listed(copy) if sent.get(name) != stamp}
            files: Files = {name: (copy / name).read_bytes() for name in changed}
            self._ask("store", folder, files, ticket, last)
            sent.update(changed)

        def keep_sending() -> None:
            while resumable and not done.wait(SYNC_SECONDS):
                with suppress(OSError):  # such as a full disk. Only the last try's error counts
                    send()

        with ThreadPoolExecutor(1) as thread:
            sending = thread.submit(keep_sending)
            try:
                yield copy
            finally:
                done.set()
                sending.result()
                send(last=True)
