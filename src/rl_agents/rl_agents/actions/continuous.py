"""Actions that are numbers from −1 to 1: one for each joint, or the genes of a gait."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from crawlers_core.backend import TICK
from crawlers_core.errors import InputError
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array
from rl_agents.actions.base import ActionMapping, Period, need_legs
from rl_agents.memory import Memory
from rl_agents.response import Response
from rl_agents.waves import end_for_end, from_genes, gene_count


class JointActions(ActionMapping):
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
    def every_tick(self) -> bool:
        return bool(self.gait)

    def rest(self, spec: RobotSpec) -> Array:
        if self.gait:
            need_legs(spec, "a gait is")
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


class WaveActions(ActionMapping):
    """A whole gait, as the genes of `waves.from_genes`."""

    kind: Literal["waves"]
    period: Period = 0.2
    response: Response = Response()
    """Measured when the gait is exported."""

    def width(self, spec: RobotSpec) -> int:
        return gene_count(spec)

    @property
    def every_tick(self) -> bool:
        return True

    def rest(self, spec: RobotSpec) -> Array:
        need_legs(spec, "waves are")
        return spec.command_middle

    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array:
        genes = np.where(memory.asked[:, :1] < 0, end_for_end(action), action)
        return from_genes(spec, genes).play(spec, self.response, memory, self.frames)
