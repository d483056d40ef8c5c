"""PIRATE's eight high-level actions (table 4.3 of Grefte's thesis), with roll and camera tilt."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from crawlers_core.limits import SQUEEZE_SPEED
from crawlers_core.manual import Manual, Sticks
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State


@dataclass(frozen=True)
class Half:
    apex: int
    root: int
    wheels: tuple[int, int, int]


FRONT, REAR = Half(apex=4, root=3, wheels=(9, 10, 11)), Half(apex=0, root=1, wheels=(6, 7, 8))
"""The front is the camera's half. The thesis's table has the labels the other way round."""
ROLL, TILT = 2, 5
HINGES, WHEELS = slice(0, 6), slice(6, 12)

GRIPS = {
    f"{verb}-{name}": (half, grip)
    for name, half in (("front", FRONT), ("rear", REAR))
    for verb, grip in (("clamp", 1), ("unclamp", 0), ("reverse-clamp", -1))
}
ACTIONS = (*GRIPS, "reverse-wheels", "pass")

WHEEL_SIGNS = np.array([[1, 1, 1], [1, -1, 1], [-1, 1, -1]])
"""By grip, 0, 1 or −1: a wheel on the opposite wall turns the other way."""
STRAIGHTENING = 4.0
"""1/s. A V that is merely told to stop stays clamped, by its spring and its servo's integral."""
TURNING_SPEED = 0.8
"""rad/s of roll and of tilt at full stick."""


def gripping(angles: Array, grips: Array, rolling: Array) -> Command:
    """For (N, 2) grips of the front and the rear, and (N,) rad/s of the wheels. Roll and tilt are left at 0."""
    command = np.zeros_like(angles)
    for half, grip in zip((FRONT, REAR), grips.T, strict=True):
        command[:, half.apex] = np.where(grip, grip * SQUEEZE_SPEED, -STRAIGHTENING * angles[:, half.apex])
        # The root follows at half the apex's angle, which keeps the V's feet on the middle module's wall.
        command[:, half.root] = -STRAIGHTENING * (angles[:, half.apex] / 2 + angles[:, half.root])
        command[:, [*half.wheels]] = rolling[:, None] * WHEEL_SIGNS[grip]
    return command


def holding(spec: RobotSpec, state: State, half: Half, grip: int = 1) -> Array:
    """(N,) bool. Told to clamp is not enough: it must be pressing on something, short of its end stop."""
    joint = spec.joints[half.apex]
    angle, speed, effort = (
        grip * values[:, half.apex] for values in (state.joint_positions, state.joint_velocities, state.joint_efforts)
    )
    return (angle > 0.2) & (angle < joint.upper - 0.1) & (np.abs(speed) < 0.5) & (effort > joint.effort / 2)


class HighLevel(Manual):
    actions = ACTIONS

    def __init__(self, spec: RobotSpec, state: State) -> None:
        super().__init__(spec, state)
        stopped = self._stopped[0]
        self._grips = {half.apex: int(np.sign(stopped[half.apex])) for half in (FRONT, REAR)}
        self._direction = 1

    def _holds(self, half: Half, state: State) -> bool:
        return bool(holding(self._spec, state, half, self._grips[half.apex])[0])

    def risk(self, action: str, state: State) -> str | None:
        if action not in GRIPS:
            return None
        half, grip = GRIPS[action]
        lets_go = self._grips[half.apex] not in (0, grip)
        return (
            "this releases the last clamp"
            if lets_go and not self._holds(REAR if half is FRONT else FRONT, state)
            else None
        )

    def act(self, action: str) -> None:
        if action in GRIPS:
            half, grip = GRIPS[action]
            self._grips[half.apex] = grip
        elif action == "reverse-wheels":
            self._direction *= -1

    def in_force(self) -> set[str]:
        grips = {action for action, (half, grip) in GRIPS.items() if self._grips[half.apex] == grip}
        return grips | ({"reverse-wheels"} if self._direction < 0 else set())

    def overridden(self, command: Command, wanted: Mapping[int, float], state: State) -> Command:
        """A fader cannot be held to confirm, so it never weakens the last clamp."""
        allowed = dict(wanted)
        for half, other in ((FRONT, REAR), (REAR, FRONT)):
            firm = {
                each: self._grips[each.apex] * allowed.get(each.apex, command[0, each.apex]) >= SQUEEZE_SPEED / 2
                for each in (half, other)
            }
            if self._grips[half.apex] and not firm[half] and not (firm[other] and self._holds(other, state)):
                allowed.pop(half.apex, None)
        return super().overridden(command, allowed, state)

    def command(self, state: State, sticks: Sticks, dt: float) -> Command:
        grips = np.array([[self._grips[half.apex] for half in (FRONT, REAR)]])
        rolling = self._direction * sticks.forward * self._spec.full_scale[[FRONT.wheels[0]]]
        [command] = gripping(state.joint_positions, grips, rolling)
        turned = self._stopped[0, [ROLL, TILT]] + TURNING_SPEED * dt * np.array([sticks.roll, -sticks.tilt])
        command[[ROLL, TILT]] = self._stopped[0, [ROLL, TILT]] = np.clip(
            turned, *self._spec.command_range[:, [ROLL, TILT]]
        )
        return np.clip(command, *self._spec.command_range)[None]
