"""Gymnasium environments. Importing this registers `crawlers/Pirate-v0` and `crawlers/Slar-v0`."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from crawlers_core.errors import InputError
from crawlers_core.state import Array
from rl_agents.environment import Environment
from rl_agents.recipe_files import load_recipe


def action_box(branches: Sequence[int]) -> gym.spaces.Box:
    """From −1 to 1, or for a choice from 0 to its last index."""
    low, high = np.array([(0, choices - 1) if choices else (-1, 1) for choices in branches], dtype=np.float32).T
    return gym.spaces.Box(low, high)


def spaces(environment: Environment) -> tuple[gym.Space[Any], gym.Space[Any]]:
    """One robot's observation space and action space."""
    rows, choices = environment.recipe.table_rows, environment.recipe.action.choices
    width = environment.restart().shape[1]
    largest = np.finfo(np.float32).max
    return (
        gym.spaces.Discrete(rows) if rows else gym.spaces.Box(-largest, largest, (width,)),
        gym.spaces.Discrete(choices) if choices else action_box(environment.recipe.action.branches(environment.spec)),
    )


class CrawlerVectorEnv(gym.vector.VectorEnv[Any, Any, Any]):
    """A recipe's robots in one MuJoCo batch. `changes` are as for `crawl train --set`."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}  # type: ignore[misc]

    def __init__(self, recipe: str, num_envs: int = 1, changes: Sequence[str] = (), backend: str = "mujoco") -> None:
        if (loaded := load_recipe(recipe, changes)).hierarchy:
            raise InputError(f"{recipe} is a hierarchy, and a Gymnasium environment has one agent. Use a flat recipe.")
        self.environment = Environment(loaded, num_envs, backend)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = spaces(self.environment)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def _typed(self, observations: Array) -> Array:
        return observations[:, 0].astype(np.int64) if self.environment.recipe.table_rows else observations

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.environment.rng = self.np_random
        return self._typed(self.environment.restart()), {}

    def step_only(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """A step that restarts no episode."""
        actions, choices = np.asarray(actions), self.environment.recipe.action.choices
        if actions.shape != self.action_space.shape or (choices and actions not in self.action_space):
            raise ValueError(f"the actions must be in {self.action_space}; these have the shape {actions.shape}")
        step, task = self.environment.step(actions), self.environment.arena.task
        info = {"distance": task.distance.copy(), "is_success": task.over & task.passed}
        return self._typed(step.observations), step.rewards, step.terminated, step.truncated, info

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.step_only(actions)
        info |= {f"_{key}": np.ones(self.num_envs, dtype=bool) for key in info}
        if (ended := terminated | truncated).any():
            ids, final = np.flatnonzero(ended), np.full(self.num_envs, None, dtype=object)
            for i in ids:
                final[i] = observations[i].copy()
            info |= {"final_obs": final, "_final_obs": ended, "final_info": dict(info), "_final_info": ended}
            observations[ids] = self._typed(self.environment.restart(ids))
        return observations, rewards, terminated, truncated, info

    def close_extras(self, **kwargs: Any) -> None:
        self.environment.close()


class CrawlerEnv(gym.Env[Any, Any]):
    """One robot of a recipe."""

    def __init__(self, recipe: str, changes: Sequence[str] = (), backend: str = "mujoco") -> None:
        self._one = CrawlerVectorEnv(recipe, 1, changes, backend)
        self.observation_space, self.action_space = self._one.single_observation_space, self._one.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._one.np_random = self.np_random
        return self._one.reset()[0][0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._one.step_only(np.asarray(action)[None])
        first = {key: values.item() for key, values in info.items()}
        return observations[0], rewards.item(), terminated.item(), truncated.item(), first

    def close(self) -> None:
        self._one.close()


for _name, _recipe in {"Pirate": "pirate-bends", "Slar": "slar-qtable"}.items():
    gym.register(
        f"crawlers/{_name}-v0",
        entry_point=f"{__name__}:CrawlerEnv",
        vector_entry_point=f"{__name__}:CrawlerVectorEnv",
        kwargs={"recipe": _recipe},
    )
