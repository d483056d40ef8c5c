"""What the training loop asks of a learner."""

from abc import ABC, abstractmethod

from crawlers_core.state import Array


class Learner(ABC):
    @abstractmethod
    def learn(self, progress: float) -> dict[str, float]:
        """One short round, `progress` of the way through the run. Returns the figures to plot.

        An `Interrupted` from the robot passes through, and all that was learned before it is kept.
        """

    @property
    def unfinished(self) -> bool:
        """Whether a part has had no round yet, so that the run must go on though its budget is spent."""
        return False

    @abstractmethod
    def checkpoint(self) -> dict[str, Array]:
        """All that was learned, as plain arrays."""

    @abstractmethod
    def restore(self, checkpoint: dict[str, Array]) -> None: ...

    @abstractmethod
    def export(self) -> dict[str, bytes]:
        """The deterministic policy's files, by name. The first is policy.onnx or policy.csv."""


def scheduled(schedule: tuple[float, float], progress: float) -> float:
    return schedule[0] + (schedule[1] - schedule[0]) * progress
