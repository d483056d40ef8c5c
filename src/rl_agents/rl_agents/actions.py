"""Action mappings, from N policies' outputs to the (frames, N, joints) commands that are spread over a decision."""

from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from crawlers_core.backend import TICK
from crawlers_core.errors import InputError
from crawlers_core.files import Model, by_kind
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command
from rl_agents.memory import Memory
from rl_agents.response import Response
from rl_agents.waves import end_for_end, from_genes, gene_count
from slar_description.legs import is_knee, tripod_signs


def _whole_ticks(period: float) -> float:
    if abs(period / TICK - round(period / TICK)) > 1e-6:
        raise ValueError(f"{period:g} s is not a multiple of the robot's tick, {TICK} s.")
    return period


Period = Annotated[float, Field(ge=TICK, le=10), AfterValidator(_whole_ticks)]
"""Seconds between decisions."""


class JointActions(Model):
    """A number from −1 to 1 for each joint. The command is `offset` + `scale` × action, in units of full scale."""

    kind: Literal["joints"]
    period: Period = 0.1
    offset: dict[str, Annotated[float, Field(ge=-1, le=1)]] = Field(default_factory=dict)
    scale: float = Field(1.0, gt=0, le=2)
    gait: list[Annotated[float, Field(ge=-1, le=1)]] | None = None
    """An action of the kind `waves`. It takes the place of `offset`, so that a policy only has to correct a gait."""
    response: Response | None = None
    """Measured on export, for a policy that is told the `cmd_vel`."""

    @property
    def choices(self) -> None:
        return None

    def width(self, spec: RobotSpec) -> int:
        """How many numbers a policy gives: an action's, or one for each choice."""
        return len(spec.joints)

    @property
    def frames(self) -> int:
        """Commands for each decision."""
        return round(self.period / TICK) if self.gait else 1

    def rest(self, spec: RobotSpec) -> Array:
        """(joints,) the command that is taken to have come before the first."""
        if self.gait:
            _need_legs(spec, "a gait is")
            if self.offset or len(self.gait) != gene_count(spec):
                raise InputError(
                    f"action, gait: give the {gene_count(spec)} numbers of a gait of waves, and no offset."
                )
        shares = np.zeros(len(spec.joints))
        for name, share in self.offset.items():
            shares[spec.joint_names.index(spec.joint_named(name, "action, offset"))] = share
        return spec.command_middle + spec.full_scale * shares

    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array:
        base = rest[None, None]
        if self.gait:  # how to set off is the policy's to learn
            base = from_genes(spec, np.array([self.gait])).play(spec, Response(), memory, self.frames, ramp=TICK)
        return np.clip(base + self.scale * spec.full_scale * np.clip(action, -1, 1), *spec.command_range)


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
    _need_legs(spec, "the grid is")
    knee, shoulder = np.divmod(np.arange(GRID_SIDE**2)[:, None], GRID_SIDE)
    bins = np.where(is_knee(spec), knee, shoulder)
    bins = np.where(tripod_signs(spec) > 0, bins, GRID_SIDE - 1 - bins)
    return np.where(is_knee(spec), KNEE_BINS[bins], SHOULDER_BINS[bins])


def _need_legs(spec: RobotSpec, what: str) -> None:
    if "front_left_knee" not in spec.joint_names:
        raise InputError(f"{what} for SLAR's legs, and {spec.name} has none.")


def grid_cells(spec: RobotSpec, command: Command) -> Array:
    """(N,) the cells nearest to the commands."""
    return np.abs(command[:, None] - _grid_commands(spec)).sum(axis=2).argmin(axis=1)


class GridActions(Model):
    """One of four moves on a 4 × 4 grid of shoulder and knee angles. Tripod b does the opposite of tripod a."""

    kind: Literal["grid"]
    period: Period = 0.4
    start: int = Field(GRID_SIDE + 2, ge=0, lt=GRID_SIDE**2)
    """The first cell. A cell is its knee bin × 4 + its shoulder bin."""

    @property
    def choices(self) -> int:
        return len(MOVES)

    def width(self, spec: RobotSpec) -> int:
        return len(MOVES)

    @property
    def frames(self) -> int:
        """Each move is ramped over its whole decision, a command every tick."""
        return round(self.period / TICK)

    def rest(self, spec: RobotSpec) -> Array:
        return _grid_commands(spec)[self.start]

    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array:
        cells = moved_cells(grid_cells(spec, memory.last_command), action)
        start = np.where(memory.decisions[:, None] > 0, memory.last_command, memory.first_pose)
        return np.linspace(start, _grid_commands(spec)[cells], self.frames + 1)[1:]


class WaveActions(Model):
    """A whole gait, as the genes of `waves.from_genes`."""

    kind: Literal["waves"]
    period: Period = 0.2
    response: Response = Response()
    """Measured when the gait is exported."""

    @property
    def choices(self) -> None:
        return None

    def width(self, spec: RobotSpec) -> int:
        return gene_count(spec)

    @property
    def frames(self) -> int:
        return round(self.period / TICK)

    def rest(self, spec: RobotSpec) -> Array:
        _need_legs(spec, "waves are")
        return spec.command_middle

    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array:
        genes = np.where(memory.asked[:, :1] < 0, end_for_end(action), action)
        return from_genes(spec, genes).play(spec, self.response, memory, self.frames)


Actions = Annotated[
    JointActions | GridActions | WaveActions, by_kind(joints=JointActions, grid=GridActions, waves=WaveActions)
]
