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
from pirate_description.reversal import end_for_end
from rl_agents.arena import Arena, simulator
from rl_agents.pilot import Pilot
from rl_agents.randomisation import conditions
from rl_agents.recipe import Recipe
from rl_agents.requests import SMOOTHING
from rl_agents.rewards import REWARDS, Outcome
from rl_agents.sensing import Sensing
from rl_agents.tasks.pipe import PipeTask

ROUTE_WINDOWS = (0.35, -0.05), (0.65, 0.25)
"""The least and the most of `Routes.window` in training, so that when an arm is asked for does not place the tee."""
BACK_OFF = 3.0
"""Mean seconds for which a robot that stalled in training goes back."""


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
        self._stalled, self._backing = np.zeros((2, self.count), dtype=bool)
        self._sums: dict[str, float] = defaultdict(float)
        self.steps = 0

    def draw_seeds(self, count: int) -> list[int]:
        """Of scenes that nobody is scored on."""
        return self.rng.integers(FIRST_TRAINING_SEED, 2**62, count).tolist()

    def restart(self, ids: Array | None = None, alike: bool = False, scenes: Sequence[Scene] = ()) -> Array:
        """Start new episodes, by default for all, and return their first observations.

        Without `scenes` they are in the recipe's worlds, and `alike` gives all one scene.
        """
        if ids is not None and self.recipe.reversible and not scenes:
            retrying = self._stalled[ids] & (self.rng.random(len(ids)) < self.recipe.episode.retries)
            observations = np.empty((len(ids), sum(self.pilot.widths)), dtype=np.float32)
            for which, begin in ((retrying, self._back_off), (~retrying, self._begin)):
                if which.any():
                    observations[which] = begin(ids[which])
            return observations
        return self._begin(np.arange(self.count) if ids is None else ids, alike, scenes)

    def _back_off(self, ids: Array) -> Array:
        """An episode that starts where the last one stuck, and goes the other way. Hard places so get more tries."""
        task = self.arena.task
        task.turn_round(ids)
        self._best[ids], self._best_at[ids], self._backing[ids] = task.distance[ids], task.elapsed[ids], True
        self._follow_route()
        return self.pilot.observe(self._sensing.read(self.arena.state, ids), ids, self.rng)

    def _begin(self, ids: Array, alike: bool = False, scenes: Sequence[Scene] = ()) -> Array:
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
        if self.recipe.reversible:
            self._pipe.routes.window[ids] = self.rng.uniform(*ROUTE_WINDOWS, (len(ids), 2))
            self._follow_route()
        self._best[ids] = self._best_at[ids] = self._error[ids] = self._setback[ids] = self._backing[ids] = 0
        return self.pilot.observe(sensed, ids, self.rng)

    def _ask(self, ids: Array) -> None:
        if self.recipe.steers:
            self.pilot.ask(self.recipe.cmd_vel.draw(self.spec, len(ids), self.rng), ids)

    @property
    def _pipe(self) -> PipeTask:
        assert isinstance(self.arena.task, PipeTask)
        return self.arena.task

    def _follow_route(self) -> None:
        self.pilot.ask(np.outer(self._pipe.direction, self.spec.top_cmd_vel * [1, 0]))
        self.pilot.memory.arm = self._pipe.arms(self.arena.state)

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
        if self.recipe.reversible:
            task, requests = self.arena.task, self.recipe.cmd_vel
            seconds = np.where(
                task.direction > 0, requests.seconds, np.where(self._backing, BACK_OFF, requests.back_seconds)
            )
            turning = (self.rng.random(self.count) < self.recipe.action.period / seconds) & ~task.arrived
            task.turn_round(np.flatnonzero(turning))
            self._backing &= ~turning
            self._follow_route()
        observations = self.pilot.observe(self._sensing.read(outcome.state), noise=self.rng)
        return Step(observations, rewards, speeds, failed.copy(), self._out_of_time() & ~failed)

    def _out_of_time(self) -> Array:
        task, episode = self.arena.task, self.recipe.episode
        gained = task.distance > self._best + 0.01
        self._best[gained], self._best_at[gained] = task.distance[gained], task.elapsed[gained]
        stalled = task.elapsed - self._best_at > (episode.patience or np.inf)
        stalled |= self._setback > (episode.negative_reward or np.inf)
        over = task.arrived | (task.elapsed > episode.seconds - 1e-6)
        self._stalled = stalled & ~over & ~task.failed
        return over | stalled

    def privileged(self) -> Array:
        """(N, k) for a critic."""
        state = end_for_end(self.arena.state, self.pilot.memory.backwards)
        known = [self.arena.task.privileged(state)]
        if self.recipe.reversible:
            known.append(self._pipe.fittings(state))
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
