"""N robots on a backend, with the guard's limits applied and a task keeping score. Training and scoring step this."""

from collections.abc import Sequence

from crawlers_core import plugins
from crawlers_core.backend import Backend
from crawlers_core.errors import InputError
from crawlers_core.limits import limit
from crawlers_core.state import Array, Command, State
from crawlers_core.world import Scene
from rl_agents.tasks.base import Task


class Arena:
    state: State

    def __init__(self, backend: Backend) -> None:
        self.backend, self.spec = backend, backend.spec
        self.task: Task = plugins.load("task", self.spec.name)(self.spec, backend.count)
        self.faults: list[str] = []
        self._owed = 0.0

    def restart(self, ids: Array, scenes: Sequence[Scene]) -> None:
        self.state = self.backend.reset(ids, scenes)
        self.task.restart(ids, scenes, self.state)

    def advance(self, command: Command, dt: float) -> None:
        self.play(command[None], dt)

    def play(self, commands: Array, dt: float) -> None:
        """Each of (frames, N, joints) commands stands for `dt`. The limits and the task see only the two ends."""
        # As in the agent node, 50 ms on a backend that ticks every 20 is 40 and 60 by turns.
        if abs((steps := dt / self.backend.resolution) - round(steps)) > 1e-6:
            whole, self._owed = divmod(round(steps + self._owed, 6), 1)
            dt = whole * self.backend.resolution
        self.state = self.backend.play(limit(self.spec, commands, self.state.joint_positions), dt)
        self.task.update(self.state, dt * len(commands))
        if fault := self.backend.health().fault:  # it would have stopped the robot
            self.task.failed[:] = True
            self.faults.append(fault)


def simulator(name: str) -> type[Backend]:
    """A backend that may be stepped with nobody there to arm it."""
    kind = plugins.load("backend", name)
    if not kind.simulated:
        raise InputError(
            f"a real robot moves only when it is armed. Run it with: crawl up backend:={name} record:=FOLDER"
        )
    return kind
