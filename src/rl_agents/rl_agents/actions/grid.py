"""Löwe's moves on a grid of SLAR's shoulder and knee angles."""

from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import Field

from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command
from rl_agents.actions.base import ActionMapping, Period, need_legs
from rl_agents.memory import Memory
from slar_description.legs import is_knee, tripod_signs

GRID_SIDE = 4
SHOULDER_BINS, KNEE_BINS = np.radians([-30.0, -10, 10, 30]), np.radians([5.0, 15, 25, 35])
"""The middles of the thesis's bins. Both are symmetric, so the opposite of bin i is bin 3 − i."""
MOVES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
"""For tripod a: shoulder forward, shoulder back, knee up, knee down."""


def moved_cells(cells: Array, moves: Array) -> Array:
    """A move off the grid's edge stays where it is."""
    knee, shoulder = np.divmod(cells, GRID_SIDE)
    shoulder, knee = (
        np.clip(bins + MOVES[moves, axis], 0, GRID_SIDE - 1) for axis, bins in enumerate((shoulder, knee))
    )
    return knee * GRID_SIDE + shoulder


@lru_cache(8)
def _grid_commands(spec: RobotSpec) -> Array:
    """(cells, joints)"""
    need_legs(spec, "the grid is")
    knee, shoulder = np.divmod(np.arange(GRID_SIDE**2)[:, None], GRID_SIDE)
    bins = np.where(is_knee(spec), knee, shoulder)
    bins = np.where(tripod_signs(spec) > 0, bins, GRID_SIDE - 1 - bins)
    return np.where(is_knee(spec), KNEE_BINS[bins], SHOULDER_BINS[bins])


def grid_cells(spec: RobotSpec, command: Command) -> Array:
    """(N,) the cells nearest to the commands."""
    return np.abs(command[:, None] - _grid_commands(spec)).sum(axis=2).argmin(axis=1)


class GridActions(ActionMapping):
    """One of four moves on a 4 × 4 grid of shoulder and knee angles. Tripod b does the opposite of tripod a."""

    kind: Literal["grid"]
    period: Period = 0.4
    start: int = Field(GRID_SIDE + 2, ge=0, lt=GRID_SIDE**2)
    """The first cell. A cell is its knee bin × 4 + its shoulder bin."""

    @property
    def choices(self) -> int:
        return len(MOVES)

    @property
    def every_tick(self) -> bool:
        """Each move is ramped over its whole decision."""
        return True

    def rest(self, spec: RobotSpec) -> Array:
        return _grid_commands(spec)[self.start]

    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array:
        cells = moved_cells(grid_cells(spec, memory.last_command), action)
        start = np.where(memory.decisions[:, None] > 0, memory.last_command, memory.first_pose)
        return np.linspace(start, _grid_commands(spec)[cells], self.frames + 1)[1:]
