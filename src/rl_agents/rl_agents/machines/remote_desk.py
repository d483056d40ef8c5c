"""A worker's copies of the user's files."""

import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray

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

    def _place_for(self, path: Path) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self._scratch)) / (path.name if path.name.strip(".") else "folder")
        self._originals[copy] = path
        return copy

    def exists(self, path: Path) -> bool:
        return bool(ray.get(self._depot.exists.remote(path)))

    def fetched(self, path: Path, *patterns: str) -> Path:
        copy = self._place_for(path)
        if patterns:
            copy.mkdir()
            unpack(ray.get(self._depot.pack.remote(path, patterns)), copy)
        else:
            copy.write_bytes(ray.get(self._depot.read.remote(path)))
        return copy

    def write(self, path: Path, text: str) -> None:
        ray.get(self._depot.store.remote(path.parent, {path.name: text.encode()}))

    @contextmanager
    def mirrored(self, folder: Path, resumable: bool = True) -> Iterator[Path]:
        ticket, done = ray.get(self._depot.lend.remote(folder)), threading.Event()
        copy = self.fetched(folder, EVERYTHING) if resumable else self._place_for(folder)
        sent = dict(listed(copy))

        def send(last: bool = False) -> None:
            changed = {name: stamp for name, stamp in listed(copy) if sent.get(name) != stamp}
            files: Files = {name: (copy / name).read_bytes() for name in changed}
            ray.get(self._depot.store.remote(folder, files, ticket, last))
            sent.update(changed)

        def keep_sending() -> None:
            while resumable and not done.wait(SYNC_SECONDS):
                send()

        with ThreadPoolExecutor(1) as thread:
            sending = thread.submit(keep_sending)
            try:
                yield copy
            finally:
                done.set()
                sending.exception()  # what it could not send is tried once more, and only that error counts
                send(last=True)
