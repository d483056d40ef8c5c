"""Running tables for one episode, all in the same scene so that luck does not rank them."""

import numpy as np

from crawlers_core.state import Array
from rl_agents.environment import Environment


def play_episode(environment: Environment, tables: Array) -> Array:
    """(2, N) the summed reward and the mean speed. `tables[i, row]` is robot i's action for an observation."""
    observations, robots = environment.restart(alike=True), np.arange(environment.count)
    running, sums, decisions = np.ones(len(robots), dtype=bool), np.zeros((2, len(robots))), 0
    while running.any():
        step = environment.step(tables[robots, observations[:, 0].astype(int)])
        sums += running * np.array([step.rewards, step.speeds])
        running[step.ended], observations, decisions = False, step.observations, decisions + 1
    return sums / [[1], [decisions]]
