"""Get through a pipe in time, without falling."""

from collections.abc import Sequence

import numpy as np

from crawlers_core.rotations import into_body, to_matrices
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from crawlers_core.world import Scene
from pirate_description.centreline import Followers
from pirate_description.pipe import BEND_RADIUS, DISTANCE, LENGTH, WIDTH
from pirate_description.route import AXIS, CENTRE, DEAD, MIDDLE, Routes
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
        self.routes = Routes(count)
        self._start, self._goal, self._fallen, self._friction = np.zeros((4, count))
        self.along = np.zeros(count)
        """Metres from the pipe's start to the base."""

    def _restart(self, ids: Array, scenes: Sequence[Scene], state: State) -> None:
        for i, scene in zip(ids, scenes, strict=True):
            assert isinstance(scene, PipeScene)
            self._bases.restart(i, scene.pipe)
            self.routes.restart(i, scene.pipe)
            self._goal[i], self._friction[i] = scene.goal, scene.friction
        self._start[ids] = self.along[ids] = self._bases.follow(state.base_position)[ids]
        self._fallen[ids] = 0.0
        self.time_limit[ids] = TIME_ALLOWED * (self._goal - self._start)[ids] / self.reference_speed

    def _measure(self, state: State, dt: float) -> Array:
        along = self._bases.follow(state.base_position)
        gained, self.along = (along - self.along) * self.direction, np.where(np.isfinite(along), along, self.along)
        moved = np.abs(gained)
        self._fallen = np.where(moved > FALLING_SPEED * self.reference_speed * dt, self._fallen + moved, 0.0)
        self.failed |= self._fallen > LONGEST_FALL
        self.arrived |= np.where(self.direction > 0, along >= self._goal, along <= self._start)
        return self.distance + gained

    @property
    def turns(self) -> Array:
        """(N, 3) `arms`, in odom."""
        return self.routes.turns(self.along, self.direction)

    def arms(self, state: State) -> Array:
        return np.nan_to_num(into_body(to_matrices(state.base_orientation), self.turns))

    @property
    def passed(self) -> Array:
        return self.arrived & ~self.failed

    def scores(self, state: State) -> dict[str, Array]:
        return {"pace": self.passed * self.distance / (self.elapsed * self.reference_speed)}

    def place(self, ahead: Array | float = 0.0) -> Array:
        """The middle of a bend parts entering it from leaving it."""
        pieces = self._bases.tables.reshape(len(self.distance), -1, WIDTH)
        lengths, bends = pieces[..., LENGTH], pieces[..., BEND_RADIUS] > 0
        past = (self.along + ahead)[:, None] - pieces[..., DISTANCE] - lengths / 2
        entering = bends & (-lengths / 2 - NEAR < past) & (past <= 0)
        leaving = bends & (past > 0) & (past < lengths / 2 + CLEAR)
        return np.where(leaving.any(axis=1), 2, entering.any(axis=1))

    def radius(self, ahead: float) -> Array:
        """(N,) the pipe's, that many metres ahead of each base."""
        return self._bases.radii(self.along + ahead * self.direction)

    def bend_ahead(self, sight: float) -> Array:
        """(N, 3) in odom, the axis of the first elbow between the leading V and `sight` metres ahead, or 0."""
        return self._bases.first_elbows(self.along + CLEAR * self.direction, (sight - CLEAR) * self.direction)

    def privileged(self, state: State) -> Array:
        centreline = self._bases.centreline(self.along[:, None] + np.outer(self.direction, LOOK_AT))
        in_base = into_body(to_matrices(state.base_orientation), centreline - state.base_position[:, None])
        return np.column_stack(
            [state.base_twist[:, :3], in_base.reshape(len(in_base), -1), self._friction, self._fallen]
        )

    def fittings(self, state: State) -> Array:
        """(N, k) more for a critic: the pipe's radius, and the tee that the robot is at or is coming to."""
        tees = self.routes.nearest(self.along + CLEAR * self.direction)
        ahead = (tees[:, MIDDLE] - self.along) * self.direction
        vectors = np.stack([tees[:, CENTRE] - state.base_position, tees[:, DEAD]], axis=1)
        in_base = into_body(to_matrices(state.base_orientation), vectors).reshape(len(tees), -1)
        tee = np.column_stack([np.ones_like(ahead), tees[:, AXIS].any(axis=1), ahead, in_base])
        return np.column_stack(
            [self.radius(-CLEAR), self.radius(CLEAR), tee * (np.abs(ahead - CLEAR) < 2 * NEAR)[:, None]]
        )
