"""Anything that can drive N robots, learned or not."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State
from crawlers_core.world import World


class Policy(ABC):
    period: float
    """Seconds between commands."""
    sensors: Sequence[str] = ()
    full_speed: float
    """m/s when full speed is asked for."""
    steers = False
    """Whether it obeys `asked` by itself. A `Driver` makes any other obey."""
    reverses = False
    """Whether it goes back by itself when `asked` is negative, and takes the `arm` of a tee."""
    status = ""
    """Why the first robot is not doing as it was asked, if it is not."""
    gave_up = False
    sub_policies: Sequence[str] = ()
    """A hierarchy's, by name."""
    driving: Array = np.zeros(1, dtype=int)
    """(N,) which of those gave the last command."""

    def __init__(self, spec: RobotSpec) -> None:
        self.spec = spec
        self.asked: ArrayLike = spec.top_cmd_vel * [1, 0]
        """m/s forward and rad/s to the left, as in `cmd_vel`, for all robots or for each. At first, all it has."""
        self.arm: ArrayLike = np.zeros(3)
        """The unit axis in base_link to turn about at a tee, or 0; for all robots or for each."""

    @abstractmethod
    def start(self, state: State, seeds: Sequence[int], world: World | None) -> None:
        """Begin one episode for each seed. Only a controller that is said to know the world may look at it."""

    def resume(self, state: State, seeds: Sequence[int], world: World | None) -> None:
        """Go on after a pause, in which the robots may have been moved. `asked` is 0 if it was asked to halt."""
        self.start(state, seeds, world)

    @abstractmethod
    def command(self, state: State) -> Command:
        """Called once every `period`."""


class Baseline(Policy):
    """A policy that needs no files."""

    robot: str
