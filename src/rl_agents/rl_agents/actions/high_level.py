"""A choice among PIRATE's eight high-level actions, each of which stays in force until another undoes it."""

from typing import Literal

import numpy as np
from pydantic import Field

from crawlers_core.errors import InputError
from crawlers_core.limits import safe_stop
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array
from pirate_description.high_level import ACTIONS, FRONT, GRIPS, REAR, ROLL, TILT, gripping
from rl_agents.actions.base import ActionMapping, Period
from rl_agents.memory import Memory


class HighLevelActions(ActionMapping):
    """It starts clamped, with its wheels going forward. There is no action that rolls."""

    kind: Literal["high_level"]
    period: Period = 0.05
    wheel_speed: float = Field(2.0, gt=0)
    """rad/s"""

    @property
    def choices(self) -> int:
        return len(ACTIONS)

    def rest(self, spec: RobotSpec) -> Array:
        if spec.name != "pirate":
            raise InputError(f"high-level actions are for PIRATE, not {spec.name}.")
        return spec.command_middle

    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array:
        chosen, modes, angles = np.ravel(action), memory.modes, memory.joint_positions
        first = memory.decisions == 0
        modes[first, :2], modes[first, 2] = np.sign(safe_stop(spec, angles[first])[:, [FRONT.apex, REAR.apex]]), 1
        for name, (half, grip) in GRIPS.items():
            modes[chosen == ACTIONS.index(name), int(half is REAR)] = grip
        modes[chosen == ACTIONS.index("reverse-wheels"), 2] *= -1
        command = gripping(angles, modes[:, :2], modes[:, 2] * self.wheel_speed)
        command[:, ROLL] = memory.first_pose[:, ROLL]
        command[:, TILT] = -angles[:, FRONT.apex] - angles[:, FRONT.root]  # the head stays clear of the wall
        return np.clip(command, *spec.command_range)[None]
