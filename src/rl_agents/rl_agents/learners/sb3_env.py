"""A problem as Stable-Baselines3 wants it."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from crawlers_core.state import Array
from rl_agents.envs import action_box
from rl_agents.learners.problem import Problem
from rl_agents.teacher import Teacher

NUMBERS, IMAGE, ROUTE, ADVICE = "numbers", "image", "route", "advice"


@dataclass(frozen=True)
class Layout:
    """Of a policy's observation. Only its numbers are normalised by their statistics."""

    width: int
    image: range
    """The columns that go through convolutions, if any."""
    routes: int

    @property
    def numbers(self) -> list[int]:
        return [column for column in range(self.width - self.routes) if column not in self.image]


class ProblemVecEnv(VecEnv):
    """An observation's numbers are the policy's, and then, if it is `privileged`, what only the critic may see."""

    def __init__(self, problem: Problem, convolved: bool, privileged: bool, taught: bool) -> None:
        self._teacher = Teacher(problem.environment) if taught else None
        self.advised = taught
        """Whether the teacher is still asked."""
        self._problem, self._environment, self._privileged = problem, problem.environment, privileged
        first = problem.restart()
        self.layout = Layout(first.shape[1], problem.image_columns() if convolved else range(0), problem.routes)
        self._numbers = np.array(self.layout.numbers, dtype=int)
        spaces = {key: gym.spaces.Box(-np.inf, np.inf, part.shape[1:]) for key, part in self._parts(first).items()}
        super().__init__(len(first), gym.spaces.Dict(spaces), action_box(problem.branches))  # type: ignore[arg-type]

    def _parts(self, observations: Array, ids: Array | slice = slice(None)) -> dict[str, Array]:
        layout, numbers = self.layout, observations[:, self._numbers]
        parts = {
            NUMBERS: np.hstack([numbers, self._problem.privileged()[ids]]) if self._privileged else numbers,
            IMAGE: observations[:, layout.image.start : layout.image.stop],
            ROUTE: observations[:, layout.width - layout.routes :],
        }
        if self._teacher:
            parts[ADVICE] = (
                self._teacher.advice()[ids] if self.advised else np.zeros((len(numbers), len(self._problem.branches)))
            )
        return {key: part for key, part in parts.items() if part.size}

    def reset(self) -> dict[str, Array]:
        return self._parts(self._problem.restart())

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[dict[str, Array], Array, Array, list[dict[str, Any]]]:
        step = self._problem.step(self._actions)
        parts = self._parts(step.observations)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(ids := step.ended):
            for i in ids:
                last = {key: part[i].copy() for key, part in parts.items()}
                infos[i] = {"terminal_observation": last, "TimeLimit.truncated": step.truncated[i]}
            for key, part in self._parts(self._problem.restart(ids), ids).items():
                parts[key][ids] = part
        return parts, step.rewards.astype(np.float32), step.terminated | step.truncated, infos

    def close(self) -> None:
        self._environment.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._environment, attr_name, None)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._environment, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **options: Any) -> list[Any]:
        return [getattr(self._environment, method_name)(*arguments, **options)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs
