"""The line between a policy and whatever moves: a simulator or servos."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State
from crawlers_core.world import Scene

TICK = 0.02
"""Seconds between the robot node's states."""


def whole_steps(dt: float, step: float) -> int:
    if (count := round(dt / step)) < 1 or abs(count * step - dt) > 1e-9:
        raise ValueError(f"dt must be a multiple of {step} s, not {dt}")
    return count


class Interrupted(Exception):
    """A robot that others can stop was stopped, or lost from sight, during a step. `reset` waits until it is back."""


@dataclass(frozen=True)
class Health:
    fault: str | None = None
    """Why the robot must stop, and stay stopped until it is armed again."""
    ready: bool = True
    """False while servos are still waking."""
    missing: Set[str] = frozenset()
    """Sensors whose part of the last state is not to be believed."""
    reckoned: bool = False
    """Whether the base's pose is dead reckoning, and not a simulator's or a tracker's."""
    warnings: Sequence[str] = ()
    values: Mapping[str, object] = field(default_factory=dict)


class Backend(ABC):
    """`count` robots of one kind. Registered under the entry point group `crawlers.backends`."""

    max_count = 16_384
    """How many robots one instance can hold."""
    simulated = True
    """If not, there is no scene and no clock of its own, and `reset` moves nothing."""
    has_quirks = False
    """Whether it can give each robot its scene's quirks."""
    waits_for_steps = True
    """Whether time stands still between steps. If not, `step` returns when `dt` has passed since the last state."""
    resolution = TICK
    """Every `dt` is a multiple of this."""
    ticks_passed = 1
    """How many ticks the last `live` step took: more than 1 if the caller was late, and 0 if someone paused time."""

    def __init__(self, spec: RobotSpec, count: int = 1, hardware: str | None = None) -> None:
        """`hardware` is a hardware file, for a backend that has servos on a wire."""
        self.spec = spec
        self.count = count

    @classmethod
    def live(cls, spec: RobotSpec, hardware: str | None) -> "Backend":
        """One robot, as the robot node runs it."""
        return cls(spec, 1, hardware)

    @abstractmethod
    def reset(self, ids: Array, scenes: Sequence[Scene]) -> State:
        """Put robots `ids` at the start of their scenes, and return the state of all. The first call names all."""

    @abstractmethod
    def step(self, command: Command, dt: float) -> State:
        """The state after exactly `dt` seconds of robot time. A robot whose physics broke down reads NaN."""

    def play(self, commands: Array, dt: float) -> State:
        """The state after each of (frames, N, joints) commands has stood for `dt`."""
        return [self.step(command, dt) for command in commands][-1]

    @abstractmethod
    def set_torque(self, on: bool) -> None:
        """Power the servos where they stand, or let them go limp. An InputError says why it cannot."""

    def retire(self, ids: Array) -> None:  # noqa: B027 (optional)
        """Nobody will look at these robots again, so they need not be stepped."""

    def halt(self) -> None:  # noqa: B027 (optional)
        """The robot has been disarmed: break off anything that `set_torque` began."""

    def health(self) -> Health:
        return Health()

    def close(self) -> None:  # noqa: B027 (optional)
        """Give back processes and ports. This never removes torque."""
