"""Walk along the first heading, and stay up."""

from collections.abc import Sequence

import numpy as np

from crawlers_core.rotations import headings, tipped_over, to_matrices, wrapped
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from crawlers_core.world import Scene
from rl_agents.tasks.base import Task

SECONDS = 20.0


class WalkTask(Task):
    reference_speed = 0.1

    def __init__(self, spec: RobotSpec, count: int) -> None:
        super().__init__(spec, count)
        self._origin, self._forward, self._left, self._position = np.zeros((4, count, 3))
        self._heading = np.zeros(count)

    def _restart(self, ids: Array, scenes: Sequence[Scene], state: State) -> None:
        axes = to_matrices(state.base_orientation[ids])
        self._origin[ids], self._forward[ids], self._left[ids] = state.base_position[ids], axes[..., 0], axes[..., 1]
        self._position[ids], self._heading[ids] = state.base_position[ids], headings(state.base_orientation[ids])
        self.time_limit[ids] = SECONDS

    def _along(self, state: State, axis: Array) -> Array:
        return ((state.base_position - self._origin) * axis).sum(axis=1)

    def _measure(self, state: State, dt: float) -> Array:
        self.failed |= tipped_over(state.base_orientation)
        return self._along(state, self._forward)

    def _moved(self, state: State, distance: Array) -> Array:
        heading, (x, y, _) = headings(state.base_orientation), (state.base_position - self._position).T
        turned = wrapped(heading - self._heading)
        step = (x + 1j * y) * np.exp(-1j * (heading - turned / 2))
        self._position, self._heading = state.base_position.copy(), heading
        return np.column_stack([step.real, step.imag, turned])

    @property
    def passed(self) -> Array:
        return ~self.failed

    def scores(self, state: State) -> dict[str, Array]:
        """`veer`: degrees between the first heading and the line travelled. The others are as in `cmd_vel`."""
        veer = np.degrees(np.abs(np.arctan2(np.nan_to_num(self._along(state, self._left)), self.distance)))
        return {"veer": veer, "forward": self.travel[:, 0] / self.elapsed, "turn": self.travel[:, 2] / self.elapsed}
