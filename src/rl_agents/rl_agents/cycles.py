"""Every loop that a table can walk on SLAR's grid, and what each earns: the yardstick for the tabular learners."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from crawlers_core.state import Array
from rl_agents.actions.grid import GRID_SIDE, GridActions, moved_cells
from rl_agents.environment import Environment
from rl_agents.recipe import Episode, Recipe

Cycle = tuple[int, ...]
"""Cells in order, from the lowest."""

CELLS = np.arange(GRID_SIDE**2)
FOLLOWING = moved_cells(CELLS[:, None], np.arange(4))
"""(cells, moves)"""
SETTLING, LAPS = 2 * len(CELLS), 2


def start_cell(recipe: Recipe) -> int:
    assert isinstance(recipe.action, GridActions)
    return recipe.action.start


def all_cycles() -> Iterator[Cycle]:
    """Those that visit no cell twice, in both directions, with standing still and going to and fro among them."""
    paths: list[Cycle] = [(int(cell),) for cell in CELLS]
    while paths:
        path = paths.pop()
        for cell in set(FOLLOWING[path[-1]].tolist()):
            if cell == path[0]:
                yield path
            elif cell > path[0] and cell not in path:
                paths.append((*path, cell))


def greedy_cycle(table: Array, start: int) -> Cycle:
    """The loop in which a Q-table ends up."""
    path = [start]
    while (again := int(FOLLOWING[path[-1], table[path[-1]].argmax()])) not in path:
        path.append(again)
    loop = path[path.index(again) :]
    return tuple(np.roll(loop, -np.argmin(loop)).tolist())


def _moves_along(cycle: Cycle) -> Array:
    """(cells,) a table that heads for a cycle, and then follows it."""
    places = np.column_stack(np.divmod(CELLS, GRID_SIDE))
    goals = np.full(len(CELLS), cycle[0])
    goals[list(cycle)] = np.roll(cycle, -1)
    return np.abs(places[FOLLOWING] - places[goals, None]).sum(axis=2).argmin(axis=1)


def cycle_rewards(recipe: Recipe) -> dict[Cycle, float]:
    """Each cycle's mean reward for a step, on the recipe's robot, with no noise. All are walked in one batch."""
    cycles, steps = list(all_cycles()), SETTLING + LAPS * len(CELLS)
    exact = {"tracker_noise": 0.0, "randomise": None, "episode": Episode(seconds=steps * recipe.action.period)}
    tables, rewards = np.array([_moves_along(cycle) for cycle in cycles]), []
    with closing(Environment(recipe.model_copy(update=exact), len(cycles))) as environment:
        environment.restart()
        cells = np.full(len(cycles), start_cell(recipe))
        for _ in range(steps):
            moves = tables[np.arange(len(cycles)), cells]
            rewards.append(environment.step(moves).rewards)
            cells = FOLLOWING[cells, moves]
    earned = np.transpose(rewards)
    return {cycle: float(row[-LAPS * len(cycle) :].mean()) for cycle, row in zip(cycles, earned, strict=True)}
