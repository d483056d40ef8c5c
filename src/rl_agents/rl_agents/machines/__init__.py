"""Where jobs run: on this machine's cores, or on a Ray cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from rl_agents.machines.local import Machines


@contextmanager
def open_machines(ray_address: str | None) -> Iterator[Machines]:
    if ray_address is None:
        yield Machines()
        return
    from rl_agents.machines.joining import joined

    with joined(ray_address):
        from rl_agents.machines.cluster import Cluster

        yield Cluster()
