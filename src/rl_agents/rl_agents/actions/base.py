"""What every action mapping has."""

from abc import abstractmethod
from typing import Annotated, Self

from pydantic import Field, model_validator

from crawlers_core.backend import TICK
from crawlers_core.errors import InputError
from crawlers_core.files import Model
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array
from rl_agents.memory import Memory

Period = Annotated[float, Field(ge=TICK, le=10)]
"""Seconds between decisions."""


class ActionMapping(Model):
    kind: str
    period: Period

    @model_validator(mode="after")
    def _whole_steps(self) -> Self:
        step = TICK if self.every_tick else TICK / 2
        if abs(self.period / step - round(self.period / step)) > 1e-6:
            raise ValueError(f"the period, {self.period:g} s, is not a multiple of {step} s.")
        return self

    @property
    def choices(self) -> int | None:
        """How many different actions there are, if an action is one whole number."""
        return None

    def width(self, spec: RobotSpec) -> int:
        """How many numbers a table's row has: an action's, or one for each choice."""
        return self.choices or len(spec.joints)

    def branches(self, spec: RobotSpec) -> list[int]:
        """For each number that a network gives: how many choices it picks among, or 0 if it runs from −1 to 1."""
        return [self.choices] if self.choices else [0] * self.width(spec)

    @property
    def every_tick(self) -> bool:
        """Whether a decision is a command for each tick, and not one for all of it."""
        return False

    @property
    def frames(self) -> int:
        """Commands for each decision."""
        return round(self.period / TICK) if self.every_tick else 1

    @abstractmethod
    def rest(self, spec: RobotSpec) -> Array:
        """(joints,) the command that is taken to have come before the first."""

    @abstractmethod
    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array: ...


def need_legs(spec: RobotSpec, what: str) -> None:
    if "front_left_knee" not in spec.joint_names:
        raise InputError(f"{what} for SLAR's legs, and {spec.name} has none.")
