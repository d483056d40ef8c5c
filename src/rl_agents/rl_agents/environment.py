"""A recipe as a batch of learning problems: actions in, observations and rewards out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crawlers_core.backend import Backend
from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from crawlers_core.state import Array
from crawlers_core.world import FIRST_TRAINING_SEED, Scene
from rl_agents.arena import Arena, simulator
from rl_agents.pilot import Pilot
from rl_agents.randomisation import conditions
from rl_agents.recipe import Recipe
from rl_agents.requests import SMOOTHING
from rl_agents.rewards import REWARDS, Outcome
from rl_agents.sensing import Sensing


@dataclass(frozen=True)
class Step:
    """One decision of N robots. An episode that ended stays ended until `Environment.restart`."""

    observations: Array
    rewards: Array
    speeds: Array
    """m/s of progress."""
    terminated: Array
    """The robot fell."""
    truncated: Array
    """It ran out of time or of course. Arriving is no end to the reward, or a learner would shun it."""

    @property
    def ended(self) -> Array:
        """The ids of the robots to restart."""
        return np.flatnonzero(self.terminated | self.truncated)


class Environment:
    def __init__(
        self, recipe: Recipe, count: int | None = None, backend: str | Backend = "mujoco", seed: int = 0
    ) -> None:
        """With no `count`, it has as many of the recipe's robots as the backend can hold."""
        if isinstance(backend, str):
            kind = simulator(backend)
            if (count := count or min(recipe.robots, kind.max_count)) > kind.max_count:
                raise InputError(f"the backend {backend} holds at most {kind.max_count} robots, not {count}.")
            recipe.check_backend(backend)
            backend = kind(recipe.spec(to_learn_on=True), count)
        self.recipe, self.spec, self.count = recipe, backend.spec, backend.count
        self.rng = np.random.default_rng(seed)
        self._worlds = [load_world(self.spec, name) for name in recipe.worlds]
        self._randomisation = recipe.randomise if backend.has_quirks else None
        self._sensing = Sensing(self._randomisation, self.count)
        self.pilot = Pilot(self.spec, recipe, self.count)
        self.arena = Arena(backend)
        self._best, self._best_at, self._tracker_error, self._setback = np.zeros((4, self.count))
        self._error, self._conditions = np.zeros((self.count, 3)), np.zeros((self.count, 4))
        self._sums: dict[str, float] = defaultdict(float)
        self.steps = 0

    def draw_seeds(self, count: int) -> list[int]:
        """Of scenes that nobody is scored on."""
        return self.rng.integers(FIRST_TRAINING_SEED, 2**62, count).tolist()

    def restart(self, ids: Array | None = None, alike: bool = False, scenes: Sequence[Scene] = ()) -> Array:
        """Start new episodes, by default for all, and return their first observations.

        Without `scenes` they are in the recipe's worlds, and `alike` gives all one scene.
        """
        ids = np.arange(self.count) if ids is None else ids
        seeds = [] if scenes else self.draw_seeds(1 if alike else len(ids))
        scenes = [*scenes, *(self._worlds[seed % len(self._worlds)](seed) for seed in seeds)]
        if self._randomisation:
            scenes = [self._randomisation.vary(scene, self.rng) for scene in scenes]
            self._conditions[ids] = [conditions(scene) for scene in scenes]
        self.arena.restart(ids, scenes * len(ids) if alike else scenes)
        if self._sensing.in_use:
            self._sensing.restart(ids, self.draw_seeds(len(ids)))
        self.pilot.restart(ids, sensed := self._sensing.read(self.arena.state, ids))
        self._ask(ids)
        self._best[ids] = self._best_at[ids] = self._error[ids] = self._setback[ids] = 0.0
        return self.pilot.observe(sensed, ids, self.rng)

    def _ask(self, ids: Array) -> None:
        if self.recipe.steers:
            self.pilot.ask(self.recipe.cmd_vel.draw(self.spec, len(ids), self.rng), ids)

    def _tracked(self, fresh: bool = True) -> Array:
        """(N,) the task's distance, as a tracker with the recipe's noise reads it."""
        if fresh and self.recipe.tracker_noise:
            self._tracker_error = self.rng.normal(0, self.recipe.tracker_noise, self.count)
        return self.arena.task.distance + self._tracker_error

    def _carry_out(self, actions: Array) -> Outcome:
        arena, task, period = self.arena, self.arena.task, self.recipe.action.period
        before, previous_command, travelled = arena.state, self.pilot.memory.last_command, task.travel
        commands = self.pilot.plan(actions)
        early, dt = len(commands) * 3 // 4 * ("late_progress" in self.recipe.rewards), period / len(commands)
        first = late = self._tracked(fresh=False)
        if early:
            arena.play(commands[:early], dt)
            late = self._tracked()
        arena.play(commands[early:], dt)
        last = self._tracked()
        error = (task.travel - travelled) / period
        error[:, ::2] -= self.pilot.memory.asked
        self._error += (error - self._error) * -np.expm1(-period / SMOOTHING)
        speeds = (last - first) / period, (last - late) / (period - early * dt)
        memory = self.pilot.memory
        return Outcome(self.spec, task, arena.state, *speeds, self._error, memory, previous_command, before, period)

    def step(self, actions: Array, weights: Mapping[str, Array] | None = None) -> Step:
        """`weights` stand in for the recipe's `rewards`, with one for each robot."""
        if not np.isfinite(actions).all():
            raise ValueError("an action is not finite")
        outcome, failed = self._carry_out(actions), self.arena.task.failed
        weighed = weights or self.recipe.rewards
        terms = {name.partition("@")[0]: weight * REWARDS[name](outcome) for name, weight in weighed.items()}
        self._setback -= np.minimum(terms.get("main", 0.0), 0.0)
        rewards, speeds = np.sum(list(terms.values()), axis=0), outcome.speed
        self.steps += self.count
        for name, values in (("speed", speeds), ("reward", rewards), *((f"reward/{n}", v) for n, v in terms.items())):
            self._sums[name] += float(values.sum())
        self._sums["count"] += self.count
        if self.recipe.steers:
            changes = self.rng.random(self.count) < self.recipe.action.period / self.recipe.cmd_vel.seconds
            self._ask(np.flatnonzero(changes))
        observations = self.pilot.observe(self._sensing.read(outcome.state), noise=self.rng)
        return Step(observations, rewards, speeds, failed.copy(), self._out_of_time() & ~failed)

    def _out_of_time(self) -> Array:
        task, episode = self.arena.task, self.recipe.episode
        gained = task.distance > self._best + 0.01
        self._best[gained], self._best_at[gained] = task.distance[gained], task.elapsed[gained]
        stalled = task.elapsed - self._best_at > (episode.patience or np.inf)
        stalled |= self._setback > (episode.negative_reward or np.inf)
        return task.arrived | stalled | (task.elapsed > episode.seconds - 1e-6)

    def privileged(self) -> Array:
        """(N, k) for a critic."""
        state = self.arena.state
        known = [self.arena.task.privileged(state)]
        if self.recipe.steers:
            known += [state.joint_positions, self._error, self.pilot.memory.heading_error(state)]
        if self.recipe.randomise:
            known.append(self._conditions)
        return np.nan_to_num(np.column_stack(known)).astype(np.float32)

    def take_means(self) -> dict[str, float]:
        """The speed, the reward and each of its terms, averaged over the decisions since the last call."""
        sums, self._sums = self._sums, defaultdict(float)
        count = sums.pop("count")
        return {name: total / count for name, total in sums.items()}

    def close(self) -> None:
        self.arena.backend.close()
