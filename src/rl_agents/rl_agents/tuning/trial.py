"""One trial: an ordinary training run, which says how fast it is at each rung and can be told to stop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from crawlers_core.errors import InputError
from crawlers_core.files import Model, read_stored
from crawlers_core.signals import StopRequest
from rl_agents import run
from rl_agents.machines.desk import Desk
from rl_agents.machines.portable import PortableRecipe
from rl_agents.training import train

OUTCOME = "trial.json"
WINDOW = 0.2
"""The share of the decisions so far over which speed is averaged."""


def recent_speed(curves: dict[str, list[float]], decisions: float) -> float:
    """m/s in training, just before `decisions`. The window is in decisions, because rounds differ in length."""
    steps = np.array([0.0, *curves["steps"]])
    sums = np.cumsum([0.0, *(np.nan_to_num(curves["speed"]) * np.diff(steps))])
    first, last = np.interp([(1 - WINDOW) * decisions, decisions], steps, sums)
    return float((last - first) / (WINDOW * decisions))


class Outcome(Model):
    """Written last of all, so a trial that has one is never run again."""

    state: Literal["finished", "stopped", "failed"]
    decisions: int = 0
    speed: float = 0.0
    error: str | None = None


class Mailbox:
    """A folder through which the trials are told to stop. Ray's own way would end them before they had saved."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def stop(self, name: str = "all") -> None:
        (self._folder / f"stop-{name}").touch()

    def stopped(self, desk: Desk, name: str = "all") -> bool:
        return desk.exists(self._folder / f"stop-{name}")


@dataclass(frozen=True)
class Trial:
    recipe_name: str
    portable: PortableRecipe
    seed: int
    rungs: Sequence[float]
    folder: Path

    @property
    def name(self) -> str:
        return "-".join(self.folder.parts[-3:])

    def outcome(self) -> Outcome | None:
        return read_stored(Outcome, self.folder / OUTCOME) if (self.folder / OUTCOME).exists() else None

    def _reached(self, curves: dict[str, list[float]]) -> list[float]:
        return [rung for rung in self.rungs if curves and rung <= curves["steps"][-1]]

    def saved_speeds(self) -> dict[float, float]:
        """At the rungs that its checkpoint has passed."""
        curves = run.read_checkpoint(self.folder).curves
        return {rung: recent_speed(curves, rung) for rung in self._reached(curves)}

    def run(self, desk: Desk, mailbox: Mailbox, report: Callable[[float, float], None]) -> None:
        """`report` is given a rung and the speed there, and returns once the trial has been judged."""
        if mailbox.stopped(desk) or desk.exists(self.folder / OUTCOME):
            return
        with desk.mirrored(self.folder) as folder:
            outcome = self._train(desk, folder, mailbox, report)
        if outcome:
            desk.write(self.folder / OUTCOME, outcome.model_dump_json(indent=2) + "\n")

    def _train(
        self, desk: Desk, folder: Path, mailbox: Mailbox, report: Callable[[float, float], None]
    ) -> Outcome | None:
        """None if the whole search was stopped."""
        for draft in folder.glob(".draft-*"):  # a killed trial's
            draft.unlink()
        recipe, stop, curves = self.portable.at(desk), StopRequest(), run.read_checkpoint(folder).curves
        judged = self._reached(curves)

        def watch(progress: float, figures: dict[str, float]) -> None:
            for figure in ("steps", "speed"):
                curves.setdefault(figure, []).append(figures[figure])
            for rung in self._reached(curves)[len(judged) :]:
                if not mailbox.stopped(desk, self.name):
                    report(rung, recent_speed(curves, rung))
                    judged.append(rung)
            stop.asked = mailbox.stopped(desk, self.name) or mailbox.stopped(desk)

        name = Path(self.recipe_name).stem
        try:
            steps = train(recipe, folder, name=name, seed=self.seed, resume=True, stop=stop, watch=watch).steps
        except InputError:
            raise
        except (ValueError, ArithmeticError) as error:  # such as a network that diverged
            return Outcome(state="failed", error=f"{type(error).__name__}: {error}".splitlines()[0][:200])
        if steps >= recipe.steps:
            return Outcome(state="finished", decisions=steps, speed=recent_speed(curves, recipe.steps))
        if mailbox.stopped(desk, self.name):
            return Outcome(
                state="stopped", decisions=steps, speed=recent_speed(curves, judged[-1] if judged else steps)
            )
        return None
