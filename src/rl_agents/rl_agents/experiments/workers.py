"""Runs side by side, one to a core, so that their wall times can be compared."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def run_folder(folder: Path, name: str, seed: int) -> Path:
    return folder / name / f"seed-{seed}"


def _take_a_core(cores: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends them
    os.sched_setaffinity(0, [cores.get()])


def _call(job: Callable[[], T]) -> T:
    return job()


def side_by_side(jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The results in order. Each job must be picklable, such as a `partial` of a module's function."""
    context, cores = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
    free = context.SimpleQueue()
    for core in cores:
        free.put(core)
    with context.Pool(len(cores), _take_a_core, [free]) as pool:
        yield from pool.imap(_call, jobs)
