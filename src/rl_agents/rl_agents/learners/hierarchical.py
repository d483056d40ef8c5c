"""A hierarchy: first its sub-policies are trained, and then a master over them."""

from pathlib import Path

import numpy as np

from crawlers_core.state import Array
from rl_agents.environment import Environment
from rl_agents.learners.base import Learner
from rl_agents.learners.levels import Master, SubPolicies
from rl_agents.learners.ppo import Ppo
from rl_agents.recipe import PpoSettings
from rl_agents.weights import MASTER, NETWORK, Network

FINISHED = "sub_policies"
"""A checkpoint's key for the ONNX file of sub-policies that learn no more. The rest of it is then the master's."""


class Hierarchical(Learner):
    def __init__(self, settings: PpoSettings, environment: Environment, finished: Array | None = None) -> None:
        """Given `finished` sub-policies, as their file's bytes, it spends the whole run on the master."""
        assert environment.recipe.hierarchy
        self._environment, self._hierarchy = environment, environment.recipe.hierarchy
        self._master = self._hierarchy.master.model_copy(update={"device": settings.device})
        self._finished: dict[str, Array] = {}
        if finished is None:
            self._level = Ppo(settings, SubPolicies(environment))
        else:
            self._hand_over(finished, 0.0)

    def _hand_over(self, finished: Array, progress: float) -> None:
        self._finished = {FINISHED: finished, "handed_over": np.array(progress)}
        master = Master(self._environment, Network(finished.tobytes(), Path(NETWORK)).start(self._environment.count))
        self._level = Ppo(self._master, master)

    def _finish_sub_policies(self) -> None:
        if not self._finished:
            self._hand_over(np.frombuffer(self._level.export()[NETWORK], np.uint8), 1 - self._hierarchy.master_share)

    def learn(self, progress: float) -> dict[str, float]:
        if not self._finished and progress < 1 - self._hierarchy.master_share:
            return self._level.learn(progress / (1 - self._hierarchy.master_share))
        self._finish_sub_policies()
        start = float(self._finished["handed_over"])
        return self._level.learn(max(progress - start, 0.0) / (1 - start))

    def checkpoint(self) -> dict[str, Array]:
        return self._level.checkpoint() | self._finished

    def restore(self, checkpoint: dict[str, Array]) -> None:
        if FINISHED in checkpoint:
            self._hand_over(checkpoint[FINISHED], float(checkpoint["handed_over"]))
        self._level.restore({key: array for key, array in checkpoint.items() if key not in self._finished})

    def export(self) -> dict[str, bytes]:
        """A run that was stopped early gets a master that has learned nothing."""
        self._finish_sub_policies()
        return {NETWORK: self._finished[FINISHED].tobytes(), MASTER: self._level.export()[NETWORK]}
