"""The `cmd_vel`s that a policy is trained on, and how well N robots are following theirs."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from crawlers_core.files import Model
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array

Share = Annotated[float, Field(ge=0, le=1)]

REACH = np.array([[-0.6, -0.5], [1.0, 0.5]])
"""The least and the most speed and turn that a policy is given, as shares of the robot's top ones."""
SMOOTHING = 0.4
"""Seconds over which a velocity is averaged, since a walker's swings with each step."""


def within_reach(spec: RobotSpec, asked: ArrayLike) -> Array:
    """(..., 2) `cmd_vel`s that ask no side of the robot for more than its top speed. Each keeps its curve."""
    shares = np.asarray(asked) / spec.top_cmd_vel
    excess = np.maximum((shares[..., None, :] / REACH).max(axis=(-2, -1)), np.abs(shares).sum(axis=-1))
    return asked / np.maximum(excess, 1.0)[..., None]


class Requests(Model):
    """A recipe's `cmd_vel`. What is not flat out or standing is drawn from all that is within reach."""

    flat_out: Share = 1.0
    """How often full speed ahead is asked for."""
    standing: Share = 0.0
    seconds: float = Field(5.0, gt=0)
    """Between changes, on average."""
    back_seconds: float = Field(5.0, gt=0)
    """For a reversible policy: how long it goes back for, on average, after `seconds` of going ahead."""

    def draw(self, spec: RobotSpec, count: int, rng: np.random.Generator) -> Array:
        """(count, 2). Slow requests are the commoner, and so are pure ones: straight, or on the spot."""
        lot, pure = rng.random((2, count, 1))
        shares = rng.uniform(REACH[0], REACH[1], (count, 2)) * np.sqrt(rng.random((count, 1)))
        shares *= np.hstack([pure > 0.2, pure < 0.65]) * (lot < 1 - self.standing)
        return np.where(lot < self.flat_out, [1.0, 0.0], shares) * spec.top_cmd_vel
