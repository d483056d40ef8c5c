"""How a walker really moves when it is asked to, and so what to ask of it."""

import numpy as np
from pydantic import Field

from crawlers_core.files import Model
from crawlers_core.state import Array

SPEEDS = np.linspace(-1, 1, 17) * np.abs(np.linspace(-1, 1, 17))
TURNS = np.array([0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75])
ARC_SPEED = 0.35
"""The requests at which a response is measured. Like all here, they are shares of the robot's top speed and turn."""


def _inverse(wanted: Array, found: Array, asked: Array) -> Array:
    """The least request that gave as much, on a curve that starts from 0."""
    return np.interp(wanted, np.maximum.accumulate(found) + 1e-6 * asked, asked)


class Response(Model):
    """What each request came to. By default, itself."""

    speeds: list[float] = Field(SPEEDS.tolist(), min_length=len(SPEEDS), max_length=len(SPEEDS))
    turns: list[float] = Field(TURNS.tolist(), min_length=len(TURNS), max_length=len(TURNS))
    """On the spot, where the feet skid most."""
    arcs: list[float] = Field(TURNS.tolist(), min_length=len(TURNS), max_length=len(TURNS))
    """The same turns at `ARC_SPEED`."""
    creeps: list[float] = Field([0.0] * len(TURNS), min_length=len(TURNS), max_length=len(TURNS))
    """The forward speed that came with each turn on the spot."""

    @property
    def extremes(self) -> tuple[float, float]:
        """The top speeds, back and forward."""
        return min(*self.speeds[: len(SPEEDS) // 2], 0.0) - 1e-6, max(*self.speeds[len(SPEEDS) // 2 :], 0.0) + 1e-6

    def share_for(self, speed: Array) -> Array:
        middle, found = len(SPEEDS) // 2, np.array(self.speeds)
        forward, back = (
            _inverse(speed, found[middle:], SPEEDS[middle:]),
            _inverse(-speed, -found[middle::-1], SPEEDS[middle:]),
        )
        return forward - back

    def for_turning(self, speed: Array, turn: Array) -> tuple[Array, Array]:
        """The speed to aim for, and the turn to ask for."""
        on_the_spot, in_an_arc = (_inverse(np.abs(turn), np.array(found), TURNS) for found in (self.turns, self.arcs))
        still = np.maximum(1 - np.abs(speed) / ARC_SPEED, 0.0)
        size = in_an_arc + still * (on_the_spot - in_an_arc)
        return speed - still * np.interp(size, TURNS, self.creeps), np.sign(turn) * size
