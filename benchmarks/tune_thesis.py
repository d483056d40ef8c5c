"""Tune both of Löwe's learners alike: 27 settings each, on the same 20 seeds, by mean steps to the threshold.

That many runs are affordable because the rig is replaced by a table of its measured rewards. A run that never gets
there counts as the steps that it was allowed. `crawl reproduce slar` uses the rig itself, and other seeds.
"""

from functools import partial
from itertools import product

import numpy as np

from rl_agents.cycles import FOLLOWING, cycle_rewards
from rl_agents.environment import Environment, Step
from rl_agents.experiments.slar import MOST_STEPS, THRESHOLD
from rl_agents.learners import make_learner
from rl_agents.machines.local import Machines
from rl_agents.recipe_files import load_recipe

SEEDS, EPISODE = range(5000, 5020), 400
GRIDS = {
    "slar-rig-qtable": {"learning_rate": [0.1, 0.3, 0.6], "exploration": [0.3, 0.5, 0.8], "discount": [0.8, 0.9, 0.99]},
    "slar-rig-ga": {
        "observations": [f"[{{name: beat, length: {length}}}]" for length in (6, 10, 14)],
        "mutation": [0.1, 0.2, 0.35],
        "robots": [5, 10, 20],
    },
}


def measured_rewards(recipe):
    """(moves, cells, moves) the mean reward of each move in each cell, after each move before."""
    environment, (sums, counts) = Environment(recipe, 64), np.zeros((2, 4, *FOLLOWING.shape))
    cells, before = environment.restart()[:, 0].astype(int), None
    for moves in environment.rng.integers(4, size=(EPISODE, 64)):
        step = environment.step(moves)
        if before is not None:
            np.add.at(sums, (before, cells, moves), step.rewards)
            np.add.at(counts, (before, cells, moves), 1)
        cells, before = step.observations[:, 0].astype(int), moves
    return sums / np.maximum(counts, 1)


class TabulatedRig:
    """As much of an `Environment` as these learners use."""

    def __init__(self, recipe, rewards, seed):
        self.recipe, self.count, self.steps, self.rng = recipe, recipe.robots, 0, np.random.default_rng(seed)
        self._rewards, self._never = rewards, np.zeros(self.count, dtype=bool)

    def _seen(self):
        chain = self.recipe.learner.kind == "ga"
        return (np.full(self.count, self._time % self._rows) if chain else self._cells)[:, None]

    def restart(self, alike=False):
        self._cells, self._before, self._time = np.full(self.count, self.recipe.action.start), 0, 0
        self._rows = self.recipe.table_rows
        return self._seen()

    def step(self, moves):
        rewards = self._rewards[self._before, self._cells, moves]
        self._cells, self._before, self._time = FOLLOWING[self._cells, moves], moves, self._time + 1
        self.steps += self.count
        return Step(self._seen(), rewards, rewards, self._never, self._never | (self._time == EPISODE))

    def take_means(self):
        return {}


def trial(name, changes, rewards, goal, desk):
    steps, recipe = [], load_recipe(name, changes)
    for seed in SEEDS:
        learner = make_learner(rig := TabulatedRig(recipe, rewards, seed))
        while learner.learn(0.0)["episode_reward"] < goal and rig.steps < MOST_STEPS:
            pass
        steps.append(rig.steps)
    never = np.sum(np.array(steps) >= MOST_STEPS)
    return f"{name} {' '.join(changes)}: mean {np.mean(steps):,.0f}, median {np.median(steps):,.0f}, never {never}"


if __name__ == "__main__":
    rigs = {name: load_recipe(name, ["observations=[cell]"]) for name in GRIDS}
    given = {
        name: (measured_rewards(rig), THRESHOLD * EPISODE * max(cycle_rewards(rig).values()))
        for name, rig in rigs.items()
    }
    trials = (
        partial(trial, name, [f"{key}={value}" for key, value in zip(grid, values, strict=True)], *given[name])
        for name, grid in GRIDS.items()
        for values in product(*grid.values())
    )
    for line in Machines().side_by_side(trials):
        print(line, flush=True)
