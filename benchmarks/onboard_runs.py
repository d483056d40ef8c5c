"""What PIRATE's sensors read while a policy drives it, with the truth beside it. The odometer and the map use this."""

import numpy as np

from crawlers_core.description import load_world
from crawlers_core.state import stacked
from rl_agents.arena import Arena
from rl_agents.catalogue import load_policy, spec_for
from rl_agents.randomisation import PERTURB, Randomisation
from rl_agents.sensing import Sensing
from sim_drivers.mujoco.backend import MujocoBackend


def drive(name, world_name, seeds, perturb, seconds, back_after=np.inf):
    """For each seed: the scene, the states that were sensed, the true distances, and whether it passed."""
    policy, count = load_policy(name, spec := spec_for(name)), len(seeds)
    world, varied = load_world(spec, world_name), Randomisation.model_validate(PERTURB) if perturb else None
    scenes = [varied.vary(world(seed), np.random.default_rng([seed, 3])) if varied else world(seed) for seed in seeds]
    arena, sensing, ids = Arena(MujocoBackend(spec, count)), Sensing(varied, count), np.arange(count)
    sensing.restart(ids, seeds)
    arena.restart(ids, scenes)
    policy.start(sensing.read(arena.state), seeds, world)
    task, states, distances = arena.task, [], []
    lengths, running, passed = np.zeros(count, dtype=int), np.ones(count, dtype=bool), np.zeros(count, dtype=bool)
    for step in range(round(seconds / policy.period)):
        if step == back_after / policy.period:
            task.turn_round(ids)
            policy.asked = -policy.full_speed, 0.0
        states.append(sensing.read(arena.state))
        distances.append(task.along.copy())
        policy.arm = task.arms(arena.state)
        arena.advance(policy.command(states[-1]), policy.period)
        lengths, passed, running = lengths + running, passed | (running & task.passed), running & ~task.over
        if not running.any():
            break
        if len(done := np.flatnonzero(task.over)):
            arena.restart(done, [scenes[i] for i in done])
            arena.backend.retire(done)
    sensed, truth = stacked(states), np.array(distances)
    return [(scenes[i], sensed.rows(i + count * np.arange(n)), truth[:n, i], passed[i]) for i, n in enumerate(lengths)]
