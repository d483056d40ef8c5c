"""Improve the teacher's table, or the zigzag action's rolling gait, by an evolution strategy, and print the result.

    tune_teacher.py through|feet|apex|feet-up|apex-up|roll [ROUNDS [SPREAD]]

Each starts from the shipped numbers. The rows for a way go in `teacher.csv`, and the gait in `ZigzagActions`.
"""

import sys

import numpy as np

from crawlers_core.rotations import to_matrices
from pirate_description.course import Course, Segment, Tee
from pirate_description.high_level import ROLL, WHEEL_SIGNS, WHEELS
from pirate_description.pipe import DISTANCE, START, TANGENT, TURN, Pipe
from pirate_description.posture import posture
from pirate_description.tiers import STARTS
from pirate_description.worlds import place
from rl_agents.actions.zigzag import APEXES, ROOTS
from rl_agents.environment import Environment
from rl_agents.recipe_files import load_recipe
from rl_agents.teacher import KNOTS, Teacher

PAIRS, NOISE, LEAD_IN = 96, 0.05, 0.54
STEPS = 88
WHAT, _, STEEP = sys.argv[1].partition("-")
ROUNDS, SPREAD = int([*sys.argv, 30][2]), float(sys.argv[3] if sys.argv[3:] else 0.15)
WAYS = ["through", "feet", "apex"]
changes = ["observations=[gravity]", "rewards={progress: 1}", "cmd_vel.seconds=1e9"]
environment = Environment(recipe := load_recipe("pirate-onboard", changes), 2 * PAIRS)
task, teacher, rng = environment.arena.task, Teacher(environment), np.random.default_rng(0)


def scene():
    roll = rng.uniform(-np.pi, np.pi)
    side = rng.uniform(0, 360) if WHAT == "through" else 180 * (WHAT == "feet") + rng.uniform(-20, 20)
    roll = np.radians(side - rng.uniform(-60, 60)) if STEEP else roll
    tee = Tee(direction=(side - np.degrees(roll)) % 360, take="through" if WHAT == "through" else "branch")
    segments = [Segment(straight=LEAD_IN), *[Segment(tee=tee)] * (WHAT in WAYS), Segment(straight=1.0)]
    start, friction = STARTS[0 if STEEP else rng.choice(3, p=[0.5, 0.25, 0.25])], rng.uniform(0.5, 1)
    pipe = Pipe(Course(diameter=rng.uniform(0.08, 0.12), start=start, friction=friction, segments=segments))
    return recipe.randomise.vary(place(environment.spec, pipe, roll), rng)


def start_pairs():
    """The two robots that try opposite changes meet the same conditions."""
    scenes = 2 * [scene() for _ in range(PAIRS)]
    environment.restart()
    environment.arena.restart(np.arange(2 * PAIRS), scenes)
    environment.pilot.observe(environment.arena.state)
    return scenes


def step(actions):
    environment.step(actions + NOISE * np.tile(rng.normal(size=(PAIRS, actions.shape[1])), (2, 1)))


def at_a_tee(candidates):
    teacher.table = np.repeat(teacher.table[:1], 2 * PAIRS, axis=0)
    teacher.table[:, WAYS.index(WHAT)] = candidates
    ends = np.array([each.pipe.table[2] for each in start_pairs()])
    goals = ends[:, DISTANCE] + 0.17
    (through, fell), entered = np.zeros((2, 2 * PAIRS), dtype=bool), np.zeros(2 * PAIRS)
    took = 0
    for _ in range(STEPS):
        step(teacher.advice())
        fell |= task.failed & ~through
        wheels = posture(environment.spec, environment.arena.state).wheels - ends[:, None, START:TANGENT]
        depths = np.nan_to_num(np.einsum("nwk,nk->nw", wheels, ends[:, TANGENT:TURN]))
        entered = np.maximum(entered, np.clip(1 + depths / 0.1, 0, 1).mean(axis=1) * ~fell)
        through |= (task.along > goals) & ~fell
        took = took + ~through
    return through + 2 * entered - 2 * fell - 0.3 * took / STEPS, {"through": through.mean(), "fell": fell.mean()}


def rolling(candidates):
    gait = dict(zip(("rolling", "steepening"), candidates.reshape(-1, 2, 5, 3).swapaxes(0, 1), strict=True))
    environment.pilot._action = recipe.action.model_copy(update=gait)
    axes = np.array([each.pipe.table[0, TANGENT:TURN] for each in start_pairs()])
    rolled, seconds = np.zeros(2 * PAIRS), 4.0
    actions, asked = (
        np.zeros((2 * PAIRS, 13)),
        np.tile(rng.uniform([0.4, -0.5], [1.3, 1.6], (PAIRS, 2)).clip(0, 1), (2, 1)),
    )
    actions[:, -1], actions[:, WHEELS] = asked[:, 0], np.tile(WHEEL_SIGNS[1], 2) * (1.1 * asked[:, 1:] - 1) / 2
    for _ in range(round(seconds / recipe.action.period)):
        before = to_matrices(environment.arena.state.base_orientation)[:, :, 1]
        step(actions)
        after = to_matrices(environment.arena.state.base_orientation)[:, :, 1]
        rolled += np.nan_to_num((np.cross(before, after) * axes).sum(axis=1)) * ~task.failed
    rate = (rolled + np.nan_to_num(environment.arena.state.joint_positions[:, ROLL]) / 2) / seconds
    rate, pace = rate / asked[:, 0], 1 - np.abs(task.distance / seconds / task.reference_speed - asked[:, 1]).clip(0, 1)
    folded = (np.abs(environment.arena.state.joint_positions[:, [*APEXES, *ROOTS]]) > 2.2).any(axis=1)
    figures = {
        "rad/s": rate.mean(),
        "least": np.quantile(rate, 0.1),
        "pace": pace.mean(),
        "fell": task.failed.mean(),
        "folded": folded.mean(),
    }
    return np.minimum(rate, 0.9) + pace - 4 * task.failed - folded, figures


if WHAT in WAYS:
    best, score = teacher.table[0, WAYS.index(WHAT)], at_a_tee
else:
    best, score = np.vstack([recipe.action.rolling, recipe.action.steepening]), rolling
for number in range(ROUNDS):
    spread = SPREAD * (1 - 0.5 * number / ROUNDS) / (1 if WHAT in WAYS else 2)
    nudges = rng.normal(size=(PAIRS, *best.shape))
    if WHAT in WAYS:  # the last columns are for a steep branch
        nudges *= (np.arange(best.shape[1]) >= best.shape[1] - len(KNOTS)) == bool(STEEP)
    scores, figures = score(np.concatenate([best + spread * nudges, best - spread * nudges]))
    gains = scores[:PAIRS] - scores[PAIRS:]
    best = best + 2 * spread * np.tensordot(gains, nudges, 1) / (PAIRS * gains.std() + 1e-9)
    print(number, {name: round(float(value), 2) for name, value in figures.items()}, file=sys.stderr)
print(score(np.array([best] * 2 * PAIRS))[1], file=sys.stderr)
np.savetxt(sys.stdout, best, fmt="%.2f", delimiter=",")
