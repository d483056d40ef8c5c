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

FROZEN, RESTING = "sub_policies", "resting/"
"""In a checkpoint: the sub-policies' ONNX file, while the master learns; and the prefix of the level that does not."""


class Hierarchical(Learner):
    """A run that is resumed with more to do goes back to its sub-policies. Its master then starts from what it knew."""

    def __init__(self, settings: PpoSettings, environment: Environment, given: Array | None = None) -> None:
        """With `given` sub-policies, as their file's bytes, it spends the whole run on the master."""
        assert environment.recipe.hierarchy
        self._environment, self._hierarchy, self._settings = environment, environment.recipe.hierarchy, settings
        self._resting: dict[str, Array] = {}
        self._take_up(given)

    def _take_up(self, frozen: Array | None) -> None:
        """The master, over `frozen` sub-policies; or without those, the sub-policies."""
        self._frozen, environment = frozen, self._environment
        if frozen is None:
            self._level = Ppo(self._settings, SubPolicies(environment))
        else:
            master = Master(environment, Network(frozen.tobytes(), Path(NETWORK)).start(environment.count))
            self._level = Ppo(self._hierarchy.master.model_copy(update={"device": self._settings.device}), master)

    def _change_level(self) -> None:
        learned, self._resting = self._resting, self._level.checkpoint()
        self._take_up(np.frombuffer(self._level.export()[NETWORK], np.uint8) if self._frozen is None else None)
        if learned:
            self._level.restore(learned)

    @property
    def unfinished(self) -> bool:
        return self._frozen is None

    def learn(self, progress: float) -> dict[str, float]:
        given = self._frozen is not None and not self._resting
        handover = 0.0 if given else 1 - self._hierarchy.master_share
        if (progress < handover) != (self._frozen is None):
            self._change_level()
        return self._level.learn(progress / handover if progress < handover else (progress - handover) / (1 - handover))

    def checkpoint(self) -> dict[str, Array]:
        frozen = {} if self._frozen is None else {FROZEN: self._frozen}
        return self._level.checkpoint() | frozen | {RESTING + key: array for key, array in self._resting.items()}

    def restore(self, checkpoint: dict[str, Array]) -> None:
        self._resting = {k.removeprefix(RESTING): array for k, array in checkpoint.items() if k.startswith(RESTING)}
        self._take_up(checkpoint.get(FROZEN))
        self._level.restore({k: array for k, array in checkpoint.items() if not k.startswith((RESTING, FROZEN))})

    def export(self) -> dict[str, bytes]:
        """A run that was stopped early gets a master that has learned nothing."""
        if self._frozen is None:
            self._change_level()
        assert self._frozen is not None
        return {NETWORK: self._frozen.tobytes(), MASTER: self._level.export()[NETWORK]}
