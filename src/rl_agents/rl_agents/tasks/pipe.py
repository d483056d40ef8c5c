"""Get through a pipe in time, without falling."""

from collections.abc import Sequence

import numpy as np

from crawlers_core.rotations import into_body, to_matrices
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from crawlers_core.world import Scene
from pirate_description.centreline import Followers
from pirate_description.pipe import BEND_RADIUS, DISTANCE, LENGTH, WIDTH
from pirate_description.worlds import PipeScene
from rl_agents.tasks.base import Task

TIME_ALLOWED = 4.0
"""Times what rim speed would take."""

FALLING_SPEED, LONGEST_FALL = 2.0, 0.05
"""A fall is more than this many rim speeds, either way along the pipe, for more than this many metres."""

LOOK_AT = np.array([-0.2, -0.1, 0.0, 0.1, 0.2, 0.3, 0.45])
"""Metres ahead of the base at which a critic sees the centreline."""

NEAR, CLEAR = 0.3, 0.15
"""Metres from the base: to a bend when the head is nearly there, and from one when the tail is nearly out."""


class PipeTask(Task):
    places = "straight", "entering", "leaving"

    def __init__(self, spec: RobotSpec, count: int) -> None:
        super().__init__(spec, count)
        self.reference_speed = spec.measures["rim_speed"]
        self._bases = Followers(count)
        self._start, self._goal, self._fallen, self._friction = np.zeros((4, count))

    def _restart(self, ids: Array, scenes: Sequence[Scene], state: State) -> None:
        for i, scene in zip(ids, scenes, strict=True):
            assert isinstance(scene, PipeScene)
            self._bases.restart(i, scene.pipe)
            self._goal[i], self._friction[i] = scene.goal, scene.friction
        self._start[ids] = self._bases.follow(state.base_position)[ids]
        self._fallen[ids] = 0.0
        self.time_limit[ids] = TIME_ALLOWED * (self._goal - self._start)[ids] / self.reference_speed

    def _measure(self, state: State, dt: float) -> Array:
        distance = self._bases.follow(state.base_position) - self._start
        moved = np.abs(distance - self.distance)
        self._fallen = np.where(moved > FALLING_SPEED * self.reference_speed * dt, self._fallen + moved, 0.0)
        self.failed |= self._fallen > LONGEST_FALL
        self.arrived |= distance >= self._goal - self._start
        return distance

    @property
    def passed(self) -> Array:
        return self.arrived & ~self.failed

    def scores(self, state: State) -> dict[str, Array]:
        return {"pace": self.passed * self.distance / (self.elapsed * self.reference_speed)}

    def place(self, ahead: Array | float = 0.0) -> Array:
        """The middle of a bend parts entering it from leaving it."""
        pieces = self._bases.tables.reshape(len(self.distance), -1, WIDTH)
        lengths, bends = pieces[..., LENGTH], pieces[..., BEND_RADIUS] > 0
        past = (self._start + self.distance + ahead)[:, None] - pieces[..., DISTANCE] - lengths / 2
        entering = bends & (-lengths / 2 - NEAR < past) & (past <= 0)
        leaving = bends & (past > 0) & (past < lengths / 2 + CLEAR)
        return np.where(leaving.any(axis=1), 2, entering.any(axis=1))

    def privileged(self, state: State) -> Array:
        centreline = self._bases.centreline((self._start + self.distance)[:, None] + LOOK_AT)
        in_base = into_body(to_matrices(state.base_orientation), centreline - state.base_position[:, None])
        return np.column_stack(
            [state.base_twist[:, :3], in_base.reshape(len(in_base), -1), self._friction, self._fallen]
        )
