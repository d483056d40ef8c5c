"""One trial: an ordinary training run, which says how fast it is at each rung and can be told to stop."""

import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crawlers_core.errors import InputError
from crawlers_core.files import Model, read_stored, write_text
from crawlers_core.signals import StopRequest
from rl_agents import run
from rl_agents.recipe_files import load_recipe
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
        self._folder, self._cores = folder, sorted(os.sched_getaffinity(0))
        for core in self._cores:
            (folder / f"core-{core}").mkdir()

    def stop(self, name: str = "all") -> None:
        (self._folder / f"stop-{name}").touch()

    def stopped(self, name: str = "all") -> bool:
        return (self._folder / f"stop-{name}").exists()

    @contextmanager
    def own_core(self) -> Iterator[None]:
        """Ray only counts cores, and the simulator would start a thread on each that it may use."""
        with ExitStack() as stack:
            for core in itertools.cycle(self._cores):
                try:
                    stack.enter_context(run.held(self._folder / f"core-{core}"))
                    break
                except InputError:
                    time.sleep(0.01)
            os.sched_setaffinity(0, [core])
            yield


@dataclass(frozen=True)
class Trial:
    recipe_name: str
    assignments: Sequence[str]
    recipe: dict[str, Any]
    """What those two must give, as stored."""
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

    def run(self, mailbox: Mailbox, report: Callable[[float, float], None]) -> None:
        """`report` is given a rung and the speed there, and returns once the trial has been judged."""
        if mailbox.stopped():
            return
        recipe = load_recipe(self.recipe_name, self.assignments)  # which gives this process the user's terms
        if recipe.stored() != self.recipe:
            raise InputError(f"{self.recipe_name} was edited during the search. Undo that, and add --resume.")
        for draft in self.folder.glob(".draft-*"):  # a killed trial's
            draft.unlink()
        stop, curves = StopRequest(), run.read_checkpoint(self.folder).curves
        judged = self._reached(curves)

        def watch(progress: float, figures: dict[str, float]) -> None:
            for figure in ("steps", "speed"):
                curves.setdefault(figure, []).append(figures[figure])
            for rung in self._reached(curves)[len(judged) :]:
                if not mailbox.stopped(self.name):
                    report(rung, recent_speed(curves, rung))
                    judged.append(rung)
            stop.asked = mailbox.stopped(self.name) or mailbox.stopped()

        name = Path(self.recipe_name).stem
        try:
            with mailbox.own_core():
                steps = train(recipe, self.folder, name=name, seed=self.seed, resume=True, stop=stop, watch=watch).steps
        except InputError:
            raise
        except (ValueError, ArithmeticError) as error:  # such as a network that diverged
            outcome = Outcome(state="failed", error=f"{type(error).__name__}: {error}".splitlines()[0][:200])
        else:
            if steps >= recipe.steps:
                outcome = Outcome(state="finished", decisions=steps, speed=recent_speed(curves, recipe.steps))
            elif mailbox.stopped(self.name):
                outcome = Outcome(state="stopped", decisions=steps, speed=recent_speed(curves, judged[-1]))
            else:
                return
        self.folder.mkdir(parents=True, exist_ok=True)
        write_text(self.folder / OUTCOME, outcome.model_dump_json(indent=2) + "\n")
