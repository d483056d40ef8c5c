"""PIRATE's actions as changes to its clamped zigzag."""

from typing import Literal

import numpy as np
from pydantic import Field

from crawlers_core.errors import InputError
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array
from pirate_description.high_level import FRONT, REAR, ROLL, TILT, WHEEL_SIGNS, WHEELS
from rl_agents.actions.base import ActionMapping, Period
from rl_agents.memory import Memory

APEXES, ROOTS = [REAR.apex, FRONT.apex], [REAR.root, FRONT.root]
CYCLE, IDLE = 10, 0.15
"""Decisions in a cycle of the rolling gait, and how much roll is taken for none."""
TYPICAL_CLAMP = 1.3
Wave = tuple[float, float, float]
Gait = tuple[Wave, Wave, Wave, Wave, Wave]


class ZigzagActions(ActionMapping):
    """A number from −1 to 1 for each joint, where all 0 is clamp and drive, and one more to roll the robot.

    The hinges take angles, because a V that is only told to squeeze folds up in a tee's opening.
    When `cmd_vel` is negative, the policy sees and drives the robot end for end.
    """

    kind: Literal["zigzag"]
    period: Period = 0.1
    squeeze: float = Field(0.5, ge=0, le=2)
    """rad beyond its recent angle that an apex aims for."""
    recent: float = Field(2.0, gt=0)
    """Seconds over which that angle is averaged."""
    scale: float = Field(1.6, gt=0, le=4)
    """rad for an action of 1."""
    stiffness: float = Field(4.0, gt=0, le=20)
    """rad/s asked of a joint in velocity mode for each rad that it lacks."""
    rolling: Gait = (
        (0.3, -0.37, 1.58),
        (-0.15, -0.03, -0.47),
        (0.82, -1.02, 0.23),
        (-0.15, 0.09, 0.61),
        (-0.04, 0.3, -1.32),
    )
    """The gait that rolls it as it drives, loosening each V in turn: rad of mean, cosine and sine for J1 to J5."""
    steepening: Gait = (
        (0.07, -0.2, 0.63),
        (-0.11, -0.08, -0.08),
        (0.06, 0.08, -0.02),
        (0.05, 0.24, 0.28),
        (-0.02, 0.02, -0.53),
    )
    """What is added to that for each rad by which the Vs are steeper than is typical, in a wider pipe."""

    def width(self, spec: RobotSpec) -> int:
        return len(spec.joints) + 1

    def rest(self, spec: RobotSpec) -> Array:
        if spec.name != "pirate":
            raise InputError(f"actions of the kind zigzag are for PIRATE, not {spec.name}.")
        command = np.zeros(len(spec.joints))
        command[APEXES] = self.stiffness * self.squeeze
        command[WHEELS] = np.tile(WHEEL_SIGNS[1], 2) * spec.full_scale[WHEELS]
        return command

    def _roll(self, asked: Array, memory: Memory) -> Array:
        """(N, 5) rad. Even a small roll needs the Vs off the wall."""
        phase, size = 2 * np.pi * memory.decisions / CYCLE, np.maximum(np.abs(asked) - IDLE, 0) / (1 - IDLE)
        basis = np.column_stack([np.ones_like(phase), np.cos(phase), np.sin(phase)])
        steeper = np.clip(memory.clamps.mean(axis=1) - TYPICAL_CLAMP, -0.7, 0.7)[:, None, None]
        waves = ((self.rolling + steeper * self.steepening) @ basis[..., None])[..., 0]
        return waves * np.where(np.arange(TILT) == ROLL, np.sign(asked) * size, np.minimum(3 * size, 1))

    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array:
        action, angles = np.clip(action, -1, 1), memory.joint_positions
        kept = np.exp(-self.period / self.recent) * (memory.decisions[:, None] > 0)
        memory.clamps = kept * memory.clamps + (1 - kept) * angles[:, APEXES]
        aims = self.scale * action[:, :-1]
        aims[:, :TILT] += self._roll(action[:, -1:], memory)
        aims[:, APEXES] += memory.clamps + self.squeeze
        aims[:, [*ROOTS, TILT]] -= memory.clamps[:, [0, 1, 1]] / 2
        command = self.stiffness * (aims - angles)
        command[:, [ROLL, TILT]] = aims[:, [ROLL, TILT]]
        command[:, WHEELS] = rest[WHEELS] + 2 * spec.full_scale[WHEELS] * action[:, WHEELS]
        return np.clip(command, *spec.command_range)[None]
