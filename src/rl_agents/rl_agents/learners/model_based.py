"""A learner for a real robot's scarce steps: it plans on a model of the moves after each one."""

import numpy as np

from crawlers_core.backend import Interrupted
from crawlers_core.state import Array
from rl_agents.environment import Environment
from rl_agents.learners.base import Learner
from rl_agents.learners.move_model import MoveModel
from rl_agents.recipe import ModelSettings
from rl_agents.weights import table_file

ROUND = 10
"""Decisions."""


class ModelBased(Learner):
    def __init__(self, settings: ModelSettings, environment: Environment, table: Array | None = None) -> None:
        """`table` is one to start from."""
        self._settings, self._environment = settings, environment
        self._row: int | None = None
        """None between episodes."""
        self._just_measured = False
        self.model = self._new_model(table)

    def _new_model(self, prior: Array | None) -> MoveModel:
        recipe = self._environment.recipe
        assert recipe.table_rows and recipe.action.choices
        return MoveModel(recipe.table_rows, recipe.action.choices, self._settings.discount, prior)

    def learn(self, progress: float) -> dict[str, float]:
        environment = self._environment
        for _ in range(ROUND):
            # An interrupted step leaves None, and so begins a new episode.
            known, self._row = self._row, None
            row = int(environment.restart()[0, 0]) if known is None else known
            values = self.model.values(self._settings.curiosity)[row]
            action = int(environment.rng.choice(np.flatnonzero(values == values.max())))
            try:
                step = environment.step(np.array([action]))
            except Interrupted:
                # A frozen tracker, or a hand on the robot, takes a moment to be noticed, so the move before is suspect.
                if self._just_measured:
                    self.restore(self.checkpoint() | {"moves": self.checkpoint()["moves"][:-1]})
                self._just_measured = False
                raise
            following = int(step.observations[0, 0])
            # An episode's first move starts from wherever the legs were found, so it says nothing of its cell.
            self._just_measured = known is not None and not step.terminated[0]
            if self._just_measured:
                self.model.add(row, action, following, float(step.rewards[0]))
            self._row = None if len(step.ended) else following
        return environment.take_means()

    def checkpoint(self) -> dict[str, Array]:
        prior = {} if self.model.prior is None else {"prior": self.model.prior}
        return {"moves": np.reshape(self.model.moves, (-1, 4)), **prior}

    def restore(self, checkpoint: dict[str, Array]) -> None:
        self.model = self._new_model(checkpoint.get("prior"))
        for row, action, following, reward in checkpoint["moves"].tolist():
            self.model.add(int(row), int(action), int(following), reward)

    def export(self) -> dict[str, bytes]:
        return table_file(self.model.values())
