"""The account of N episodes, kept from the true pose alone so that it is the same on every backend."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from crawlers_core.world import Scene


class Task(ABC):
    reference_speed: float
    """m/s: the unit of the progress reward."""
    places: Sequence[str] = ("anywhere",)
    """The kinds of place that a course is made of, in the order in which they come. A sub-policy belongs in one."""

    def __init__(self, spec: RobotSpec, count: int) -> None:
        self.spec = spec
        self.elapsed = np.zeros(count)
        self.time_limit = np.zeros(count)
        self.distance = np.zeros(count)
        """Metres of progress since the start."""
        self.travel = np.zeros((count, 3))
        """Sums of the robot's own motion, as `cmd_vel` means it: metres forward and to the left, and rad turned."""
        self.failed = np.zeros(count, dtype=bool)
        self.arrived = np.zeros(count, dtype=bool)
        self.direction = np.ones(count)
        """1, or −1 on the way back, when that is what counts as progress."""

    def restart(self, ids: Array, scenes: Sequence[Scene], state: State) -> None:
        self.elapsed[ids] = self.distance[ids] = self.travel[ids] = 0.0
        self.failed[ids] = self.arrived[ids] = False
        self.direction[ids] = 1.0
        self._restart(ids, scenes, state)

    def turn_round(self, ids: Array) -> None:
        """Send robots back the way that they came."""
        self.direction[ids] *= -1
        self.arrived[ids] = False

    def arms(self, state: State) -> Array:
        """(N, 3) what a route puts in `cmd_vel.angular` where the way forks: a unit axis in base_link, or 0."""
        return np.zeros((len(self.distance), 3))

    def update(self, state: State, dt: float) -> None:
        self.elapsed += dt
        distance = self._measure(state, dt)
        broken = ~np.isfinite(distance)
        self.failed |= broken
        distance = np.where(broken, self.distance, distance)
        self.travel, self.distance = self.travel + np.nan_to_num(self._moved(state, distance)), distance

    def _moved(self, state: State, distance: Array) -> Array:
        """(N, 3) what to add to `travel`."""
        return np.outer(distance - self.distance, [1, 0, 0])

    @property
    def over(self) -> Array:
        return self.failed | self.arrived | (self.elapsed > self.time_limit - 1e-6)

    @abstractmethod
    def _restart(self, ids: Array, scenes: Sequence[Scene], state: State) -> None:
        """Set `time_limit`, and whatever `_measure` needs."""

    @abstractmethod
    def _measure(self, state: State, dt: float) -> Array:
        """Update `failed` and `arrived`, and return the new `distance`."""

    @property
    @abstractmethod
    def passed(self) -> Array:
        """(N,) bool, once an episode is over."""

    @abstractmethod
    def scores(self, state: State) -> dict[str, Array]:
        """(N,) each: this task's own figures for an episode that is over."""

    def place(self, ahead: Array | float = 0.0) -> Array:
        """(N,) which of `places` each robot is in, or will be in after `ahead` metres."""
        return np.zeros(len(self.distance), dtype=np.int64)

    def privileged(self, state: State) -> Array:
        """(N, k) what only a simulator knows. A critic may see it; a policy never does."""
        return state.base_twist
