"""Where a simulated robot is put. A world draws one scene for each seed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from crawlers_core.state import Array

FIRST_TRAINING_SEED = 2**32
"""Training draws scenes from seeds from here up, and users' seeds lie below: no score is on a scene that was seen."""


@dataclass(frozen=True)
class Quirks:
    """How one robot differs from its description."""

    mass: float
    """Times every link's."""
    strength: float
    """Times the servos' torque and speed, as the supply's voltage would have it."""
    delay: float
    """Seconds more from a command to its effect."""
    calibration: Array
    """(joints,) rad by which each joint lies beyond where its servo takes it to be."""
    backlash: float = 0.0
    """rad more of it."""
    tether: float = 0.0
    """N with which a cable pulls base_link backwards."""


@dataclass(frozen=True)
class Scene(ABC):
    """One surface, and the robot's first pose on it. Frames and units are those of `State`."""

    base_position: Array
    base_orientation: Array
    joint_positions: Array
    friction: float
    """A contact has the lower of this and the link's own coefficient."""
    table: Array
    """The surface as contiguous float64, in whatever layout `clearance` reads."""
    quirks: Quirks | None = field(default=None, kw_only=True)
    """Only for a backend that `has_quirks`."""

    @staticmethod
    @abstractmethod
    def clearance() -> Any:
        """A Numba cfunc `(table*, hint*, x, y, z, normal*) -> metres` from a point to the surface.

        It writes the unit vector towards the surface to `normal`. `hint` is one number that it may keep for each
        moving point, 0 at first. This is a method so that a robot's own computer never imports Numba.
        """

    @abstractmethod
    def mesh(self) -> tuple[Array, Array]:
        """(V, 3) vertices and (F, 3) triangles, counter-clockwise as the robot sees them."""

    @abstractmethod
    def outline(self) -> list[Array]:
        """Polylines, each (P, 3), that sketch the surface without hiding the robot."""

    def at_end(self, base_position: Array) -> bool:
        """Whether driving on from this (3,) position would leave the surface."""
        return False

    def record(self) -> dict[str, Any]:
        """What a trial stores about this scene beyond its world and seed."""
        return {}


World = Callable[[int], Scene]
