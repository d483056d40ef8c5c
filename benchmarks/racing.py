"""Wall time until a policy is good enough, for crawlers and for the plain stack. The clock stops while it is scored."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from plain import learning
from plain.pirate import PirateEnv
from plain.slar import SlarEnv
from stepping import SPRINT

from crawlers_core.description import load_world
from rl_agents import export
from rl_agents.catalogue import load_policy, spec_for
from rl_agents.environment import Environment
from rl_agents.evaluation import evaluate
from rl_agents.learners import make_learner
from rl_agents.recipe_files import load_recipe

FIRST_SEED = 5000
FIRST_CHECK, CHECK_GROWTH = 10.0, 1.15
"""Seconds of learning before the first score, and how much longer it has been at each further one."""
PATIENCE = 1.5
"""The plain stack is stopped once it has taken this many times what the target allows it."""


def _scores(name, world, seeds):
    spec = spec_for(name)
    scores = evaluate(load_policy(name, spec), load_world(spec, world), len(seeds), seeds[0])
    return scores | {"passed": scores["passed"] / len(seeds)}


class Ours:
    def __init__(self, recipe, seed):
        self._environment = Environment(recipe, seed=seed)
        self._learner = make_learner(self._environment)

    def learn(self, progress):
        self._learner.learn(progress)
        return self._environment.steps

    def scores(self, seeds):
        """As exported."""
        recipe = self._environment.recipe
        with tempfile.TemporaryDirectory() as folder, patch.object(export, "SCORED_EPISODES", 1):
            export.export(self._learner.export(), recipe, Path(folder), 0, 0)
            return _scores(folder, recipe.worlds[0], seeds)


def seconds_until(good, make, steps, most_seconds=float("inf")):
    """The time, and whether it got there. The last check is made when the decisions or the time have run out."""
    started, done, due = time.perf_counter(), 0, FIRST_CHECK
    learner = make()
    while True:
        done, took = learner.learn(done / steps), time.perf_counter() - started
        if (over := done >= steps or took > most_seconds) or took > due:
            if (reached := good(learner)) or over:
                return took, reached
            started, due = time.perf_counter() - took, took * CHECK_GROWTH


def _race(recipe, plain, good, target, seed):
    ours, reached = seconds_until(good, lambda: Ours(recipe, seed), recipe.steps)
    if not reached:
        return 0.0, f"not reached in {ours:.0f} s"
    with closing(learning.fastest_vector(plain)) as robots:
        theirs, reached = seconds_until(
            good, lambda: learning.Learner(robots, plain, recipe, seed), recipe.steps, PATIENCE * target * ours
        )
    return theirs / ours, f"{ours:.0f} s and {'' if reached else 'over '}{theirs:.0f} s"


def pirate(target, seed):
    def good(learner):
        """A fifth of the courses first, since most checks fail."""
        if learner.scores(range(FIRST_SEED, FIRST_SEED + 20))["passed"] < 0.9:
            return False
        scores = learner.scores(range(FIRST_SEED, FIRST_SEED + 100))
        return scores["passed"] >= 0.95 and scores["pace"] >= 0.85

    return _race(load_recipe("pirate-bends"), PirateEnv, good, target, seed)


def slar(target, seed):
    seeds = range(FIRST_SEED, FIRST_SEED + 10)
    tripod = _scores("slar-tripod", "flat", seeds)["speed"]

    def good(learner):
        scores = learner.scores(seeds)
        return scores["passed"] == 1 and scores["speed"] >= tripod

    return _race(load_recipe(SPRINT), SlarEnv, good, target, seed)
