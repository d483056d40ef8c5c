"""Decisions a second of the vector environments, beside bare `mujoco.batch`, the plain stack, Gazebo and one thread.

Each function gives a ratio and a remark, from one run.
"""

import os
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from mujoco.batch import Batch
from plain import learning
from plain.pirate import PirateEnv
from plain.slar import SlarEnv

import rl_agents.envs  # noqa: F401 (registers them)

ROBOTS, SPREAD, SECONDS = 256, 0.3, 4.0
SPRINT = str(Path(__file__).with_name("sprint.yaml"))
FELT = "joint_positions, joint_velocities, joint_efforts, gravity, angular_velocity, last_command, clock"
SMOOTHED = "{name: joint_velocities, smooth: 1}, {name: angular_velocity, smooth: 1}"
WORK = {
    # The recipe, its changes, and the plain environment that does the same
    "pirate": ("pirate-bends", ["worlds=sharp", f"observations=[{FELT}, {SMOOTHED}]"], PirateEnv),
    "pirate-depth": (
        "pirate-bends",
        ["worlds=sharp", "build.depth_pixels=64", f"observations=[{FELT}, {SMOOTHED}, {{name: depth, size: 64}}]"],
        partial(PirateEnv, 64),
    ),
    "slar": (SPRINT, [], SlarEnv),
}


def ours(work, robots=None, **options):
    recipe, changes, _ = WORK[work]
    return gym.make_vec("crawlers/Pirate-v0", robots or ROBOTS, recipe=recipe, changes=changes, **options)


def rate(vector):
    with closing(vector):
        return learning.steps_a_second(vector, SPREAD, SECONDS)


def _compared(first, second):
    return first / second, f"{first:,.0f} and {second:,.0f} a second"


def against_bare(work):
    """The physics alone takes each step from the same states, with the same commands."""
    vector, rng = ours(work), np.random.default_rng(0)
    vector.reset(seed=0)
    backend, period = vector.environment.arena.backend, vector.environment.recipe.action.period
    bare = Batch(backend.batch.get_model(0), ROBOTS, backend.batch.nthread)
    whole = physics = steps = 0
    while whole < SECONDS:
        actions = rng.normal(0, SPREAD, (ROBOTS, 12)).clip(-1, 1).astype(np.float32)
        bare.state[:], scenes = backend.batch.state, dict(backend.scenes)  # the states point into their tables
        started = time.perf_counter()
        vector.step(actions)
        whole += time.perf_counter() - started
        bare.ctrl[:] = backend.batch.ctrl
        started = time.perf_counter()
        bare.step(nstep=round(period / backend.resolution))
        physics, steps = physics + time.perf_counter() - started, steps + ROBOTS
        del scenes
    return _compared(steps / whole, steps / physics)


def against_plain(work):
    return _compared(rate(ours(work)), rate(learning.fastest_vector(WORK[work][2])))


def against_gazebo(work):
    return _compared(rate(ours(work)), rate(ours(work, 1, backend="gazebo")))


def against_one_thread():
    """The two take turns, so that a machine whose speed drifts slows both."""
    vectors, seconds, rng = [], np.zeros(2), np.random.default_rng(0)
    for threads in ("2", "1"):
        with patch.dict(os.environ, CRAWL_THREADS=threads):
            vectors.append(ours("pirate"))
        vectors[-1].reset(seed=0)
    steps = 0
    while seconds[0] < SECONDS:
        actions, seen, steps = rng.normal(0, SPREAD, (ROBOTS, 12)).clip(-1, 1), [], steps + ROBOTS
        for index, vector in enumerate(vectors):
            started = time.perf_counter()
            seen.append(vector.step(actions)[0])
            seconds[index] += time.perf_counter() - started
        if not np.array_equal(*seen):
            return 0.0, "the results differ"
    return _compared(*(steps / seconds))
