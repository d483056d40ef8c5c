"""How the robots of a batch differ from the description, and from each other."""

import math
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, model_validator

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


PERTURB = {
    "mass": (0.85, 1.15),
    "friction": (0.8, 1.2),
    "strength": (0.85, 1.15),
    "delay": (0, 0.1),
    "calibration": 1,
    "backlash": (0, 2),
    "tether": (0, 1),
    "sensor_noise": 1,
    "dropouts": 0.02,
}
"""What `crawl eval --perturb` does to every policy alike."""


class Randomisation(Model):
    """A recipe's `randomise`. Each episode draws from every range."""

    mass: _range(0.2, 5, "times the build's") = (1.0, 1.0)  # type: ignore[valid-type]
    friction: _range(0.05, 2, "times the world's") = (1.0, 1.0)  # type: ignore[valid-type]
    strength: _range(0.2, 2, "times the build's") = (1.0, 1.0)  # type: ignore[valid-type]
    delay: _range(0, 0.3, "seconds") = (0.0, 0.0)  # type: ignore[valid-type]
    calibration: Annotated[float, within(0, 20, "degrees")] = 0.0
    """The most by which a joint's zero is out, either way."""
    backlash: _range(0, 10, "degrees") = (0.0, 0.0)  # type: ignore[valid-type]
    tether: _range(0, 50, "newtons") = (0.0, 0.0)  # type: ignore[valid-type]
    sensor_noise: Annotated[float, within(0, 10, "times that of cheap sensors")] = 0.0
    dropouts: Annotated[float, within(0, 0.5, "a share of the readings")] = 0.0

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, data: Any) -> Any:
        if isinstance(data, str) and data.lower() != "perturb":
            raise ValueError("write ranges such as `mass: [0.9, 1.1]`, or `perturb` for those of crawl eval --perturb.")
        return PERTURB if isinstance(data, str) else data

    def vary(self, scene: Scene, rng: np.random.Generator) -> Scene:
        mass, friction, strength, delay = rng.uniform(
            *np.transpose([self.mass, self.friction, self.strength, self.delay])
        )
        errors = math.radians(self.calibration) * rng.uniform(-1, 1, len(scene.joint_positions))
        backlash, tether = (rng.uniform(*ends) if any(ends) else 0.0 for ends in (self.backlash, self.tether))
        quirks = Quirks(mass, strength, delay, errors, math.radians(backlash), tether)
        return replace(scene, friction=friction * scene.friction, quirks=quirks)


def conditions(scene: Scene) -> tuple[float, ...]:
    """What was drawn for a varied scene, as a critic is told it."""
    assert scene.quirks
    return scene.friction, scene.quirks.mass, scene.quirks.strength, scene.quirks.delay
