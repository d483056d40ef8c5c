"""Jobs side by side on this machine, one to a core, so that their wall times can be compared."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from crawlers_core.errors import InputError
from rl_agents.machines.desk import Desk

T = TypeVar("T")
Job = Callable[[Desk], T]
"""It must be picklable, such as a `partial` of a module's function."""


def _end_with(lifeline: Any) -> None:
    with suppress(EOFError):
        lifeline.recv()
    os._exit(1)


def _take_a_core(cores: Any, lifeline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.sched_setaffinity(0, [cores.get()])
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()


class Machines:
    retries = 0
    """How often a job whose process died is started again."""

    @contextmanager
    def desk(self) -> Iterator[Desk]:
        """In a worker, which has one core's share however many it may run on."""
        with patch.dict(os.environ, CRAWL_THREADS="1"):
            yield Desk()

    def reserve(self, folders: Iterable[Path]) -> None:
        """For jobs that may wait long before they write there."""

    def work(self, job: Job[T]) -> T:
        with self.desk() as desk:
            return job(desk)

    def side_by_side(self, jobs: Iterable[Job[T]]) -> Generator[T, None, None]:
        """The results in order."""
        context, cores = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
        free = context.SimpleQueue()
        for core in cores:
            free.put(core)
        # The workers end as soon as this process lets go of the pipe, even by being killed.
        lifeline, held = context.Pipe(duplex=False)
        with ProcessPoolExecutor(len(cores), context, _take_a_core, (free, lifeline)) as pool, held:
            try:
                for result in [pool.submit(self.work, job) for job in jobs]:
                    yield result.result()
            except BrokenProcessPool:
                raise InputError(
                    "a training process was killed, perhaps for want of memory. Finished runs are kept."
                ) from None
