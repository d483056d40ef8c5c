"""Q-learning, with every robot of the batch writing to one table."""

import numpy as np

from crawlers_core.state import Array
from rl_agents.environment import Environment
from rl_agents.learners.base import Learner, scheduled
from rl_agents.learners.episodes import play_episode
from rl_agents.recipe import QTableSettings
from rl_agents.weights import table_file


class QTable(Learner):
    def __init__(self, settings: QTableSettings, environment: Environment, table: Array | None = None) -> None:
        """`table` is one to start from."""
        self._settings, self._environment = settings, environment
        recipe = environment.recipe
        assert recipe.table_rows and recipe.action.choices
        self._table = np.zeros((recipe.table_rows, recipe.action.choices)) if table is None else table.copy()

    def learn(self, progress: float) -> dict[str, float]:
        """One episode. The curve is the test run's; or else the first robot's, which never explores among several."""
        environment, settings, table = self._environment, self._settings, self._table
        rng, count = environment.rng, environment.count
        exploration = np.full(count, settings.exploration)
        exploration[0] *= count == 1 or settings.test_runs
        rate = scheduled(settings.learning_rate, progress)
        rows = environment.restart()[:, 0].astype(int)
        running, speeds = np.ones(count, dtype=bool), []
        while running.any():
            random = rng.integers(table.shape[1], size=count)
            actions = np.where(rng.random(count) < exploration, random, table[rows].argmax(axis=1))
            step = environment.step(actions)
            following = step.observations[:, 0].astype(int)
            for i in np.flatnonzero(running):
                future = 0.0 if step.terminated[i] else settings.discount * table[following[i]].max()
                table[rows[i], actions[i]] += rate * (step.rewards[i] + future - table[rows[i], actions[i]])
            speeds.append(step.speeds[0])
            running[step.ended], rows = False, following
        figures = environment.take_means() | {"speed": float(np.mean(speeds))}
        return figures | self._test_run() if settings.test_runs else figures

    def _test_run(self) -> dict[str, float]:
        environment, counted = self._environment, self._environment.steps
        try:
            reward, speed = play_episode(environment, np.tile(self._table.argmax(axis=1), (environment.count, 1)))
        finally:
            environment.steps = counted
        environment.take_means()
        return {"episode_reward": float(reward.mean()), "speed": float(speed.mean())}

    def checkpoint(self) -> dict[str, Array]:
        return {"table": self._table}

    def restore(self, checkpoint: dict[str, Array]) -> None:
        self._table = checkpoint["table"]

    def export(self) -> dict[str, bytes]:
        return table_file(self._table)
