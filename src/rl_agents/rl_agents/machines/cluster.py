"""Jobs on a Ray cluster. Its machines need the same crawlers, and share no files."""

import hashlib
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from crawlers_core.errors import InputError
from rl_agents.machines.depot import Depot
from rl_agents.machines.desk import Desk
from rl_agents.machines.local import Job, Machines, T
from rl_agents.machines.remote_desk import RemoteDesk

DECIDE_RESULTS = "crawlers_core", "pirate_description", "slar_description", "sim_drivers", "hw_drivers", "rl_agents"
LAST_WORDS = 15.0
"""Seconds that a cancelled job has to send its last checkpoint, and to remove its copies."""
CURE = "Install this same crawlers on every node, and start Ray from its environment."


@cache
def _fingerprint() -> str:
    """The version's number is the same for every commit between two releases."""
    digest = hashlib.sha256()
    for spec in map(find_spec, DECIDE_RESULTS):
        assert spec and spec.origin
        for path in sorted(Path(spec.origin).parent.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.read_bytes())
    return digest.hexdigest()


def explained(error: BaseException, what: str) -> BaseException:
    """An error from a worker, as the user should see it."""
    cause = error
    while isinstance(cause, RayTaskError):
        cause = cause.cause
    if isinstance(cause, InputError | OSError):
        return cause
    if "No module named" in str(cause):
        return InputError(f"a Ray worker lacks a package ({str(cause).strip().splitlines()[-1][:200]}). {CURE}")
    reason = f"{type(cause).__name__}: {cause}".splitlines()[0][:200]
    return InputError(f"{what} broke off ({reason}). What it had saved is kept.")


class Cluster(Machines):
    retries = 3

    def __init__(self) -> None:
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self._depot: Any = ray.remote(Depot).options(num_cpus=0, scheduling_strategy=here).remote(Path.cwd())
        self._fingerprint = _fingerprint()

    @contextmanager
    def desk(self) -> Iterator[Desk]:
        if _fingerprint() != self._fingerprint:
            raise InputError(f"the Ray node at {ray.util.get_node_ip_address()} has another crawlers. {CURE}")
        with super().desk(), tempfile.TemporaryDirectory(prefix="crawl-job-") as scratch:
            desk = RemoteDesk(self._depot, Path(scratch))
            try:
                yield desk
            except InputError as error:
                raise InputError(desk.in_users_terms(str(error))) from None

    def reserve(self, folders: Iterable[Path]) -> None:
        """Keep other trainers out while the jobs wait their turn."""
        try:
            ray.get([self._depot.lend.remote(folder) for folder in folders])
        except RayError as error:
            raise explained(error, "the cluster") from None

    def side_by_side(self, jobs: Iterable[Job[T]]) -> Generator[T, None, None]:
        work: Any = ray.remote(num_cpus=1, max_retries=self.retries)(Machines.work)
        started: list[Any] = [work.remote(self, job) for job in jobs]
        try:
            for result in started:
                yield ray.get(result)
        except RayError as error:
            raise explained(error, "a job on the cluster") from None
        finally:
            for result in started:
                ray.cancel(result)
            ray.wait(started, num_returns=len(started), timeout=LAST_WORDS)
