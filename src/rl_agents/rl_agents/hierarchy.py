"""What a hierarchy's master and sub-policies see. The trainer and the agent node share it."""

import numpy as np

from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from rl_agents.actions.mixed import HierarchyActions
from rl_agents.memory import Memory
from rl_agents.rewards import main_reward


class Turns:
    """N robots' turns. `memory.sub_policy` says whose each one is."""

    def __init__(self, spec: RobotSpec, action: HierarchyActions, memory: Memory) -> None:
        self._spec, self._action, self._memory = spec, action, memory
        self._one_hot = np.eye(len(action.sub_policies), dtype=np.float32)
        self._earned = np.zeros(len(memory.decisions), dtype=np.float32)

    @property
    def due(self) -> Array:
        """(N,) bool: the master is to choose before the next decision."""
        return self._memory.decisions % self._action.turn == 0

    def begin(self, choices: Array | int, ids: Array | slice = slice(None)) -> None:
        self._memory.sub_policy[ids], self._earned[ids] = choices, 0.0

    def obey(self, choices: Array) -> None:
        """Begin the master's choices. Stalls are too rare for it to learn from, and any change of grip ends most."""
        again = (choices == self._memory.sub_policy) & (self._memory.decisions > 0)
        self.begin((choices - (again & (np.abs(self._earned) < self._action.stuck))) % len(self._one_hot))

    def count(self, before: State, after: State) -> None:
        """Call it after each decision."""
        self._earned += main_reward(self._spec, before, after, self._action.period) / self._action.turn

    def for_sub_policies(self, observations: Array, ids: Array | slice = slice(None)) -> Array:
        """With a 1 in the column of the sub-policy that drives. One network holds them all, and that picks its part."""
        return np.hstack([observations, self._one_hot[self._memory.sub_policy[ids]]])

    def for_master(self, observations: Array, ids: Array | slice = slice(None)) -> Array:
        """With its last choice, and the mean main reward of that turn."""
        return np.hstack([observations, self._one_hot[self._memory.sub_policy[ids]], self._earned[ids, None]])
