"""Measuring a walker's response to `cmd_vel`, in MuJoCo."""

from collections.abc import Callable
from contextlib import closing

import numpy as np

from crawlers_core.description import load_world
from crawlers_core.state import Array
from crawlers_core.world import FIRST_TRAINING_SEED
from rl_agents.arena import Arena, simulator
from rl_agents.policy import Policy
from rl_agents.response import ARC_SPEED, SPEEDS, TURNS, Response

SETTLING, SECONDS = 1.0, 6.0


def _velocities(policy: Policy, shares: Array) -> Array:
    """(N, 2) the steady speed and turn on the default world, for (N, 2) that are asked. Both are shares of the top."""
    spec, count = policy.spec, len(shares)
    world, seeds = load_world(spec), [FIRST_TRAINING_SEED] * count
    policy.asked = shares * spec.top_cmd_vel
    with closing(simulator("mujoco")(spec, count)) as robots:
        arena, marks = Arena(robots), []
        arena.restart(np.arange(count), [world(seed) for seed in seeds])
        policy.start(arena.state, seeds, world)
        for seconds in (SETTLING, SECONDS):
            for _ in range(round(seconds / policy.period)):
                arena.advance(policy.command(arena.state), policy.period)
            marks.append(arena.task.travel[:, ::2])
    return (marks[1] - marks[0]) / SECONDS / spec.top_cmd_vel


def _tidy(shares: Array) -> list[float]:
    return (shares.round(3) + 0.0).tolist()


def measure_response(walker: Callable[[Response], Policy]) -> Response:
    """`walker` makes the policy with a given response. Each part is measured with those before it in force."""
    speeds = _velocities(walker(Response()), np.outer(SPEEDS, [1, 0]))[:, 0] * (SPEEDS != 0)
    response = Response(speeds=_tidy(speeds))
    creeps = _velocities(walker(response), np.outer(TURNS, [0, 1]))[:, 0] * (TURNS != 0)
    response = response.model_copy(update={"creeps": _tidy(creeps)})
    curves = np.array([(speed, turn) for speed in (0, ARC_SPEED) for turn in TURNS])
    turns, arcs = _velocities(walker(response), curves)[:, 1].reshape(2, -1) * (TURNS != 0)
    return response.model_copy(update={"turns": _tidy(turns), "arcs": _tidy(arcs)})
