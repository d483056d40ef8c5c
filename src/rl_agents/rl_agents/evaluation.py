"""Scoring a policy on a run of seeds."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from crawlers_core import plugins
from crawlers_core.errors import InputError
from crawlers_core.state import Array, Command, State
from crawlers_core.world import World
from rl_agents.arena import Arena, simulator
from rl_agents.policy import Policy
from rl_agents.randomisation import PERTURB, Randomisation
from rl_agents.rewards import power
from rl_agents.sensing import Sensing

AT_ONCE = 256
Played = tuple[dict[str, Array], list[str]]
"""Each episode's figures, and the faults."""


def _either_way(policy: Policy, state: State, directions: Array) -> Command:
    """A policy that cannot reverse by itself has its wheels turned the other way, as a `Driver` does it."""
    if policy.reverses:
        policy.asked = np.outer(directions, [policy.full_speed, 0])
        return policy.command(state)
    signs = np.where(np.isfinite(policy.spec.turn_levers), directions[:, None], 1.0)
    return signs * policy.command(replace(state, joint_velocities=signs * state.joint_velocities))


def _episodes(
    arena: Arena,
    policy: Policy,
    world: World,
    seeds: list[int],
    ended: Callable[[int], None],
    varied: Randomisation | None,
    and_back: bool,
) -> dict[str, Array]:
    """One episode for each robot, and each one's figures as they stood when it ended."""
    spec, task, count = arena.spec, arena.task, len(seeds)
    scenes = [varied.vary(world(seed), np.random.default_rng([seed, 3])) if varied else world(seed) for seed in seeds]
    sensing = Sensing(varied, count)
    sensing.restart(np.arange(count), seeds)
    arena.restart(np.arange(count), scenes)
    task.time_limit *= 1 + and_back
    policy.start(sensing.read(arena.state), seeds, world)
    joules, change, squared_torque = np.zeros(count), np.zeros(count), np.zeros((count, len(spec.joints)))
    turns = np.zeros((count, len(task.places), len(policy.sub_policies)))
    results: dict[str, Array] = {}
    running, previous = np.ones(count, dtype=bool), None
    while running.any():
        policy.arm = task.arms(arena.state)
        sensed = sensing.read(arena.state)
        command = _either_way(policy, sensed, task.direction) if and_back else policy.command(sensed)
        if policy.sub_policies:
            turns[np.arange(count), task.place(), policy.driving] += policy.period
        arena.advance(command, policy.period)
        joules += power(spec, arena.state) * policy.period
        squared_torque += arena.state.joint_efforts**2 * policy.period
        if previous is not None:
            change += (np.abs(command - previous) / spec.full_scale).mean(axis=1)
        previous = command
        if and_back:
            task.turn_round(np.flatnonzero(task.arrived & (task.direction > 0)))
        if (ending := running & task.over).any():
            figures = {
                "passed": task.passed,
                **task.scores(arena.state),
                "speed": task.distance / task.elapsed,
                "jitter": change / (task.elapsed / 0.1),
                "load": (np.sqrt(squared_torque / task.elapsed[:, None]) / spec.per_joint("hold_torque")).max(axis=1),
                "joules": joules,
                "metres": task.distance,
                "turns": turns,
            }
            for name, values in figures.items():
                results.setdefault(name, np.zeros(values.shape))[ending] = values[ending]
            running &= ~ending
            ended(int(ending.sum()))
        if running.any() and len(done := np.flatnonzero(task.over)):
            # If it is still stepped, one that has driven out of its pipe would tumble until it blew up.
            arena.restart(done, [scenes[i] for i in done])
            arena.backend.retire(done)
    return results


def play(
    policy: Policy,
    world: World,
    episodes: int,
    seed: int = 0,
    backend: str = "mujoco",
    ended: Callable[[int], None] = lambda count: None,
    hardware: str | None = None,
    perturb: bool = False,
    and_back: bool = False,
) -> Played:
    """On the seeds `seed`, `seed` + 1 and so on. `ended` is told of each end."""
    kind, varied = simulator(backend), Randomisation.model_validate(PERTURB) if perturb else None
    if perturb and not kind.has_quirks:
        raise InputError(f"--perturb changes the robot itself, which only mujoco can do, and not {backend}.")
    seeds, wave = list(range(seed, seed + episodes)), min(AT_ONCE, kind.max_count)
    waves = []
    for first in range(0, episodes, wave):
        chosen = seeds[first : first + wave]
        with closing(kind(policy.spec, len(chosen), hardware)) as robots:
            figures = _episodes(arena := Arena(robots), policy, world, chosen, ended, varied, and_back)
            waves.append((figures, arena.faults))
    return joined(waves)


def joined(parts: Sequence[Played]) -> Played:
    figures = {name: np.concatenate([part[name] for part, _ in parts]) for name in parts[0][0]}
    return figures, [fault for _, faults in parts for fault in faults]


def evaluate(policy: Policy, world: World, episodes: int, *where: Any, **options: Any) -> dict[str, Any]:
    """The scores over all the episodes. The arguments are those of `play`."""
    return summary(policy, *play(policy, world, episodes, *where, **options))


def summary(policy: Policy, results: dict[str, Array], faults: list[str]) -> dict[str, Any]:
    episodes = len(results["passed"])
    passed, joules, metres = (float(results.pop(name).sum()) for name in ("passed", "joules", "metres"))
    turns = results.pop("turns").sum(axis=0)
    means = {name: float(values.mean()) for name, values in results.items()}
    means["energy"] = joules / metres if metres > 0 else np.nan
    # Hobby servos report no torque, so they have no load and no energy.
    figures = {name: value if np.isfinite(value) else None for name, value in means.items()}
    scores: dict[str, Any] = {"episodes": episodes, "passed": int(passed), **figures, "faults": faults}
    if policy.sub_policies:
        scores["sub_policies"] = {
            place: dict(zip(policy.sub_policies, (seconds / seconds.sum()).tolist(), strict=True))
            for place, seconds in zip(plugins.load("task", policy.spec.name).places, turns, strict=True)
            if seconds.any()
        }
    return scores
