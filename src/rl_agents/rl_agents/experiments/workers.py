"""Runs side by side, one to a core, so that their wall times can be compared."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from crawlers_core.errors import InputError

T = TypeVar("T")


def run_folder(folder: Path, name: str, seed: int) -> Path:
    return folder / name / f"seed-{seed}"


def _end_with(lifeline: Any) -> None:
    with suppress(EOFError):
        lifeline.recv()
    os._exit(1)


def _take_a_core(cores: Any, lifeline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.sched_setaffinity(0, [cores.get()])
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()


def side_by_side(jobs: Iterable[Callable[[], T]]) -> Generator[T, None, None]:
    """The results in order. Each job must be picklable, such as a `partial` of a module's function."""
    context, cores = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
    free = context.SimpleQueue()
    for core in cores:
        free.put(core)
    # The workers end as soon as this process lets go of the pipe, even by being killed.
    lifeline, held = context.Pipe(duplex=False)
    with ProcessPoolExecutor(len(cores), context, _take_a_core, (free, lifeline)) as pool, held:
        try:
            for result in [pool.submit(job) for job in jobs]:
                yield result.result()
        except BrokenProcessPool:
            raise InputError(
                "a training process was killed, perhaps for want of memory. Finished runs are kept."
            ) from None
