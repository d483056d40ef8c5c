"""Löwe's comparison of Q-learning with a GA, and beside it the learner that is meant for a real robot."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from crawlers_core.signals import StopRequest
from rl_agents.actions.grid import MOVES
from rl_agents.cycles import FOLLOWING, Cycle, cycle_rewards, greedy_cycle, start_cell
from rl_agents.experiments import run_folder
from rl_agents.learners.move_model import MoveModel
from rl_agents.machines.desk import Desk
from rl_agents.machines.local import Machines
from rl_agents.recipe import ModelSettings, Recipe
from rl_agents.recipe_files import load_recipe
from rl_agents.run import read_checkpoint
from rl_agents.training import train

RIVALS = "slar-rig-qtable", "slar-rig-ga"
THRESHOLD = 0.7
"""Of the best cycle's reward. It stands for the thesis's 600, which is in Unity's units."""
LEAST_STEPS, MOST_STEPS = 2000, 400_000
"""A run that gets there sooner than the first goes on, so that its curve shows whether it stays."""

EFFICIENT, EFFICIENT_CHANGES = "slar-model", ("tracker_noise=0.002", "steps=600")
GOOD_ENOUGH, IN_TIME = 0.8, 300
"""A share of the best cycle's reward, and the steps in which to reach it for good."""


@dataclass(frozen=True)
class Attempt:
    """One run. One that never got there has the steps and the time that it was allowed."""

    reached: bool
    steps: int
    seconds: float
    curve: tuple[list[float], list[float]]
    """Steps, and the share of the best cycle's reward."""
    hexapod_speed: float
    """m/s of the exported policy."""


def race(recipe: Recipe, name: str, seed: int, best_reward: float, folder: Path) -> Attempt:
    """Train until a test run, or a generation's best, earns the threshold."""
    stop, best_episode = StopRequest(), best_reward * recipe.episode.seconds / recipe.action.period
    good: list[dict[str, float]] = []

    def watch(progress: float, figures: dict[str, float]) -> None:
        if figures["episode_reward"] >= THRESHOLD * best_episode:
            good.append(figures)
        stop.asked = bool(good) and figures["steps"] >= LEAST_STEPS

    manifest = train(recipe, folder, name=name, seed=seed, stop=stop, watch=watch)
    checkpoint = read_checkpoint(folder)
    steps, seconds = (good[0][figure] if good else checkpoint.last(figure) for figure in ("steps", "seconds"))
    curve = checkpoint.curves["steps"], [reward / best_episode for reward in checkpoint.curves["episode_reward"]]
    return Attempt(bool(good), int(steps), seconds, curve, manifest.scores["speed"])


def settling(recipe: Recipe, folder: Path, rewards: Mapping[Cycle, float]) -> tuple[int | None, list[float]]:
    """For a run of the model learner: the step from which its greedy gait stays good enough, and its share at each.

    The first step of an episode teaches nothing. All of those are counted as if they came first.
    """
    assert isinstance(recipe.learner, ModelSettings)
    checkpoint, best = read_checkpoint(folder), max(rewards.values())
    model = MoveModel(len(FOLLOWING), len(MOVES), recipe.learner.discount, checkpoint.learner.get("prior"))
    shares = [0.0] * max(int(checkpoint.last("steps")) - len(checkpoint.learner["moves"]), 1)
    for row, action, following, reward in checkpoint.learner["moves"].tolist():
        model.add(int(row), int(action), int(following), reward)
        shares.append(rewards[greedy_cycle(model.values(), start_cell(recipe))] / best)
    last_poor = int(np.flatnonzero(np.less(shares, GOOD_ENOUGH))[-1]) + 1
    return last_poor + 1 if last_poor < len(shares) else None, shares


def _settle(recipe: Recipe, seed: int, rewards: Mapping[Cycle, float], folder: Path) -> Attempt:
    manifest = train(recipe, folder, name=EFFICIENT, seed=seed)
    settled, shares = settling(recipe, folder, rewards)
    seconds, steps = read_checkpoint(folder).last("seconds"), np.arange(1.0, len(shares) + 1).tolist()
    settled = settled or manifest.steps
    return Attempt(settled <= IN_TIME, settled, seconds, (steps, shares), manifest.scores["speed"])


def _attempt(work: Callable[[Path], Attempt], folder: Path, desk: Desk) -> Attempt:
    with desk.mirrored(folder, resumable=False) as own:  # it is timed from its start
        return work(own)


@dataclass(frozen=True)
class Results:
    best_cycle: Cycle
    best_reward: float
    """For a step, on the rig."""
    attempts: dict[str, list[Attempt]]
    """By recipe, one for each seed from 0."""


def reproduce(
    folder: Path,
    runs: int,
    most_steps: int | None = None,
    finished: Callable[[], None] = lambda: None,
    machines: Machines | None = None,
) -> Results:
    """Each run is left in `folder`, and works as a policy. `finished` is told of each."""
    recipes = {name: load_recipe(name, [f"steps={most_steps or MOST_STEPS}"]) for name in RIVALS}
    efficient = load_recipe(EFFICIENT, EFFICIENT_CHANGES)
    on_rig, on_hexapod = {name: cycle_rewards(recipe) for name, recipe in recipes.items()}, cycle_rewards(efficient)
    jobs: list[tuple[str, int, Callable[[Path], Attempt]]] = []
    for seed in range(runs):
        for name, recipe in recipes.items():
            best = max(on_rig[name].values())
            jobs.append((name, seed, partial(race, recipe, name, seed, best)))
        jobs.append((EFFICIENT, seed, partial(_settle, efficient, seed, on_hexapod)))
    attempts: dict[str, list[Attempt]] = {}
    in_folders = (partial(_attempt, work, run_folder(folder, name, seed)) for name, seed, work in jobs)
    for (name, *_), attempt in zip(jobs, (machines or Machines()).side_by_side(in_folders), strict=True):
        attempts.setdefault(name, []).append(attempt)
        finished()
    return Results(*max(on_rig[RIVALS[0]].items(), key=lambda pair: pair[1]), attempts)
