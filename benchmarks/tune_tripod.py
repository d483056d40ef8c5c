"""Search for the fastest tripod gait on flat and rough ground, and print `Tripod.gait` and `Tripod.response`.

    tune_tripod.py [LONGEST_STRIDE]

Strides beyond the default, 1.1, gain about 1% in MuJoCo, and hook neighbouring feet together in Gazebo.
"""

import sys

import numpy as np
from scipy.optimize import differential_evolution

from crawlers_core.description import load_spec, load_world
from crawlers_core.world import FIRST_TRAINING_SEED
from rl_agents.arena import Arena
from rl_agents.baselines.tripod import Tripod
from rl_agents.calibration import measure_response
from rl_agents.response import Response
from sim_drivers.mujoco.backend import MujocoBackend

BOUNDS = [(0.2, 1.8), (0.3, float([*sys.argv, 1.1][1])), (2, 90), (0, 80), (0, 180)]
SECONDS = 10.0
spec = load_spec("slar")
SCENES = [load_world(spec, name)(FIRST_TRAINING_SEED + i) for i, name in enumerate(["flat", "flat", "rough", "rough"])]


def tripod(gait, response):
    policy = Tripod(spec)
    policy.gait, policy.response = gait, response
    return policy


def slowness(gaits):
    """Minus the mean speed of each column of `gaits`. A fall counts as no progress."""
    count = gaits.shape[1] * len(SCENES)
    arena, policy = Arena(MujocoBackend(spec, count)), tripod(gaits.T.repeat(len(SCENES), axis=0), Response())
    arena.restart(np.arange(count), SCENES * gaits.shape[1])
    policy.start(arena.state, range(count), None)
    for _ in range(round(SECONDS / policy.period)):
        arena.advance(policy.command(arena.state), policy.period)
    return -(arena.task.distance * arena.task.passed).reshape(-1, len(SCENES)).mean(axis=1) / SECONDS


best = differential_evolution(
    slowness, BOUNDS, popsize=10, maxiter=40, vectorized=True, updating="deferred", polish=False, seed=0
)
gait = best.x.round(3)
print(f"gait {gait.tolist()}: {-best.fun:.3f} m/s")
print(repr(measure_response(lambda response: tripod(gait, response))))
