"""A hierarchy's two levels, each as a problem for PPO."""

from collections import defaultdict, deque
from dataclasses import replace

import numpy as np

from crawlers_core.description import load_world
from crawlers_core.errors import InputError, unknown_name
from crawlers_core.state import Array
from crawlers_core.world import Scene
from rl_agents.actions.mixed import HierarchyActions
from rl_agents.environment import Environment, Step
from rl_agents.hierarchy import Turns
from rl_agents.learners.problem import Problem
from rl_agents.weights import Decide

KEPT_ENDINGS = 2000
LATE = 0.07
"""Metres: the standard deviation of where a relay hands over, beside the wait for a turn's end."""


class _Level(Problem):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        recipe, places = environment.recipe, environment.arena.task.places
        assert recipe.hierarchy and isinstance(recipe.action, HierarchyActions)
        self._hierarchy, self._action, self._memory = recipe.hierarchy, recipe.action, environment.pilot.memory
        self._turns = Turns(environment.spec, recipe.action, self._memory)
        self._roles = [recipe.hierarchy.roles[name] for name in recipe.action.names]
        if strange := [role.place for role in self._roles if role.place not in places]:
            raise InputError(f"hierarchy, roles: {unknown_name('place', strange[0], places)}")
        self._places = np.array([places.index(role.place) for role in self._roles])
        self._all = np.arange(environment.count)


class SubPolicies(_Level):
    """Each decision teaches the sub-policy that made it, by that one's own rewards."""

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self.routes, self._apart = len(self._roles), self._hierarchy.trained == "apart"
        terms = dict.fromkeys(term for role in self._roles for term in role.rewards)
        self._weights = {term: np.array([role.rewards.get(term, 0.0) for role in self._roles]) for term in terms}
        self._worlds = [load_world(environment.spec, role.world) if role.world else None for role in self._roles]
        self._endings: dict[str, deque[Scene]] = defaultdict(lambda: deque(maxlen=KEPT_ENDINGS))
        self._starts: dict[int, Scene] = {}
        """Each robot's scene, before any randomisation."""
        self._sums = np.zeros((2, self.routes))

    def _own_start(self, index: int) -> tuple[int, Scene]:
        """A start for that sub-policy; or, until there is one, for the sub-policy that leads to it."""
        environment, after = self.environment, self._roles[index].after
        if world := self._worlds[index]:
            return index, world(environment.draw_seeds(1)[0])
        assert after
        if endings := self._endings[after]:
            return index, endings[environment.rng.integers(len(endings))]
        return self._own_start(self._action.names.index(after))

    def _choose(self, ids: Array) -> None:
        """As a master that is random or, in a relay, mostly picks by the place."""
        rng, task = self.environment.rng, self.environment.arena.task
        lots = rng.random((len(ids), self.routes))
        if self._hierarchy.trained == "relay":
            belongs = self._places == task.place(rng.normal(0, LATE, len(self._all)))[ids, None]
            lots += belongs * (rng.random((len(ids), 1)) > self._hierarchy.slips)
        self._turns.begin(lots.argmax(axis=1), ids)

    def restart(self, ids: Array | None = None) -> Array:
        ids = self._all if ids is None else ids
        if self._apart:
            choices, scenes = zip(*(self._own_start(i % self.routes) for i in ids.tolist()), strict=True)
            observations = self.environment.restart(ids, scenes=scenes)
            self._starts |= zip(ids.tolist(), scenes, strict=True)
            self._turns.begin(np.array(choices), ids)
        else:
            observations = self.environment.restart(ids)
            self._choose(ids)
        return self._turns.for_sub_policies(observations, ids)

    def _through(self) -> Array:
        """(N,) bool: it has come to the place after its own. Those poses are kept, as starts for another."""
        arena, driving = self.environment.arena, self._memory.sub_policy
        through = (arena.task.place() == (self._places[driving] + 1) % len(arena.task.places)) & ~arena.task.failed
        for i in np.flatnonzero(through).tolist():
            fields = "base_position", "base_orientation", "joint_positions"
            pose = {name: getattr(arena.state, name)[i].copy() for name in fields}
            self._endings[self._action.names[driving[i]]].append(replace(self._starts[i], **pose))
        return through

    def step(self, actions: Array) -> Step:
        driving = self._memory.sub_policy
        step = self.environment.step(actions, {term: weights[driving] for term, weights in self._weights.items()})
        self._sums += [np.bincount(driving, values, self.routes) for values in (None, step.speeds)]
        if self._apart:
            step = replace(step, truncated=step.truncated | self._through())
        elif len(due := np.flatnonzero(self._turns.due)):
            self._choose(due)
        return replace(step, observations=self._turns.for_sub_policies(step.observations))

    def take_means(self) -> dict[str, float]:
        (counts, speeds), self._sums = self._sums, np.zeros_like(self._sums)
        own = {f"speed/{name}": speeds[i] / counts[i] for i, name in enumerate(self._action.names) if counts[i]}
        return super().take_means() | own


class Master(_Level):
    """A step is a whole turn of the sub-policies, as exported. Its reward is the mean of the recipe's own."""

    def __init__(self, environment: Environment, sub_policies: Decide) -> None:
        super().__init__(environment)
        self.branches, self._decide = [len(self._roles)], sub_policies
        self._observations = environment.restart()
        self._choices: list[Array] = []
        self._at_end: dict[int, Array] = {}
        """What a critic knew of each robot whose episode ended in mid-turn."""

    def restart(self, ids: Array | None = None) -> Array:
        ids = self._all if ids is None else ids
        self._observations[ids] = self.environment.restart(ids)
        self._turns.begin(0, ids)
        self._at_end = {}
        return self._turns.for_master(self._observations[ids], ids)

    def step(self, actions: Array) -> Step:
        environment, turns, choices = self.environment, self._turns, np.ravel(actions).astype(int)
        in_place = self._places[choices] == environment.arena.task.place()
        self._choices.append(np.column_stack([choices[:, None] == np.arange(len(self._roles)), in_place]))
        turns.obey(choices)
        last, sums = turns.for_master(self._observations), np.zeros((2, len(choices)))
        terminated, truncated = np.zeros((2, len(choices)), dtype=bool)
        for _ in range(self._action.turn):
            before, running = environment.arena.state, ~(terminated | truncated)
            step = environment.step(self._decide(turns.for_sub_policies(self._observations)))
            turns.count(before, environment.arena.state)
            self._observations = step.observations
            sums += np.where(running, [step.rewards, step.speeds], 0.0) / self._action.turn
            terminated |= running & step.terminated
            truncated |= running & step.truncated
            if len(ended := step.ended):  # left to itself for the rest of the turn, it would tumble until it blew up
                first = ended[running[ended]]
                last[first] = turns.for_master(step.observations[first], first)
                self._at_end |= zip(first.tolist(), environment.privileged()[first], strict=True)
                self._observations[ended] = environment.restart(ended)
        still = np.flatnonzero(~(terminated | truncated))
        last[still] = turns.for_master(self._observations[still], still)
        # Guidance is earned only by getting on, or a master would stay with a sub-policy that is stuck.
        guided = self._hierarchy.guidance * in_place * np.clip(sums[1] / environment.arena.task.reference_speed, 0, 1)
        return Step(last, sums[0] + guided, sums[1], terminated, truncated)

    def privileged(self) -> Array:
        known = super().privileged()
        for i, row in self._at_end.items():
            known[i] = row
        return known

    def take_means(self) -> dict[str, float]:
        shares, self._choices = np.concatenate(self._choices).mean(axis=0).tolist(), []
        names = [f"master/{name}" for name in (*self._action.names, "in_place")]
        return super().take_means() | dict(zip(names, shares, strict=True))
