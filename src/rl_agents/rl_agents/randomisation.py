"""How the robots of a batch differ from the description, and from each other."""

import math
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from crawlers_core.files import Model, within
from crawlers_core.world import Quirks, Scene


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the lower number first.")
    return ends


def _range(low: float, high: float, unit: str) -> Any:
    number = Annotated[float, within(low, high, unit)]
    pair = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value))
    return Annotated[tuple[number, number], pair, AfterValidator(_ordered)]


class Randomisation(Model):
    """A recipe's `randomise`. Each episode draws from every range."""

    mass: _range(0.2, 5, "times the build's") = (1.0, 1.0)  # type: ignore[valid-type]
    friction: _range(0.05, 2, "times the world's") = (1.0, 1.0)  # type: ignore[valid-type]
    strength: _range(0.2, 2, "times the build's") = (1.0, 1.0)  # type: ignore[valid-type]
    delay: _range(0, 0.3, "seconds") = (0.0, 0.0)  # type: ignore[valid-type]
    calibration: Annotated[float, within(0, 20, "degrees")] = 0.0
    """The most by which a joint's zero is out, either way."""

    def vary(self, scene: Scene, rng: np.random.Generator) -> Scene:
        mass, friction, strength, delay = rng.uniform(
            *np.transpose([self.mass, self.friction, self.strength, self.delay])
        )
        errors = math.radians(self.calibration) * rng.uniform(-1, 1, len(scene.joint_positions))
        return replace(scene, friction=friction * scene.friction, quirks=Quirks(mass, strength, delay, errors))


def conditions(scene: Scene) -> tuple[float, ...]:
    """What was drawn for a varied scene, as a critic is told it."""
    assert scene.quirks
    return scene.friction, scene.quirks.mass, scene.quirks.strength, scene.quirks.delay
