"""A controller that knows the pipe, for a policy with `zigzag` actions to imitate before it learns by itself.

It rolls into the plane of what is coming, and passes a tee by a table. `benchmarks/tune_teacher.py` tunes the table.
"""

from pathlib import Path

import numpy as np

from crawlers_core.rotations import into_body, to_matrices
from crawlers_core.state import Array
from pirate_description.high_level import ROLL, TILT, WHEEL_SIGNS, WHEELS
from pirate_description.reversal import end_for_end
from pirate_description.route import AXIS, BORE, DEAD, MIDDLE, RUN
from rl_agents.actions.zigzag import APEXES, IDLE, ROOTS, ZigzagActions
from rl_agents.environment import Environment
from rl_agents.tasks.pipe import PipeTask

TABLE = Path(__file__).with_name("teacher.csv")
THROUGH, FEET_FIRST, APEX_FIRST = range(3)
"""Ways to pass a tee: straight on, or into an arm on the side of the Vs' feet or of their apexes."""
KNOTS, SPACING = np.arange(-2, 3), 0.05
"""A row of the table has a value for each of these many times `SPACING` metres from a joint to the tee's middle. Then
it has as many for each of: the climb into the tee, the climb out of it, the pipe's width, and a branch so steep that
J4 cannot lift the front into it."""
PLACES = np.array([-1.3, -0.5, 0.5, 1.3, 2.1, -2.1, -1.3, -0.5, 0.5, 1.3, 2.1])
"""Links ahead of the base, for the rows of each way: rad more at J1, J2, J4, J5 and J6, and what slows W1 to W6."""
SIGHT = 0.5
"""Metres ahead of the base at which the camera shows which way a bend goes."""
TOO_STEEP = 0.5
"""The sine of the slope of a branch that only the Vs' apexes can climb into."""
FLAT_OUT = 1.2
"""Times full speed, so that noise does not slow a wheel."""
ALIGNED, ROLL_GAIN, GATE = 0.12, 1.6, 0.26
"""rad, roll for each rad beyond that, and metres before a tee's middle at which a robot that is still rolling waits."""


def _misalignment(axes: Array, twist: Array, apex_first: Array) -> Array:
    """(N,) the least rad to roll for the robot to bend about (N, 3) axes in base_link."""
    period = np.pi * (1 + apex_first)
    return (np.arctan2(axes[:, 2], axes[:, 1]) - twist / 2 + np.pi + period / 2) % period - period / 2


def _climbs(tees: Array, directions: Array) -> Array:
    """(2, N) the sines of the slopes into each tee and out of it, or into the arm that is driven past."""
    run, turning = tees[:, RUN], tees[:, AXIS].any(axis=1)
    first, second = run[:, 2], np.where(turning, np.cross(tees[:, AXIS], run)[:, 2], tees[:, DEAD][:, 2])
    return np.where((directions < 0) & turning, [-second, -first], [first * directions, second])


class Teacher:
    def __init__(self, environment: Environment) -> None:
        assert isinstance(environment.recipe.action, ZigzagActions) and isinstance(environment.arena.task, PipeTask)
        self._environment, self._action, self._task = environment, environment.recipe.action, environment.arena.task
        self.table = np.loadtxt(TABLE, delimiter=",").reshape(1, 3, len(PLACES), -1)
        """For all robots, or for each."""

    def _at_tees(self, rotations: Array) -> Array:
        """(N, rows) the table's values, each where its own part of the robot is."""
        task, link = self._task, float(self._environment.spec.build["link_length"])
        robots, values = np.arange(len(rotations)), []
        for row, place in enumerate(PLACES):
            tees = task.routes.nearest(at := task.along + place * link * task.direction)
            side = (rotations[:, :, 1] * tees[:, AXIS]).sum(axis=1) * task.direction
            ways = np.where(tees[:, AXIS].any(axis=1), np.where(side > 0, FEET_FIRST, APEX_FIRST), THROUGH)
            past = (at - tees[:, MIDDLE]) * task.direction / SPACING
            climbs = _climbs(tees, task.direction)
            steep = np.clip((climbs[1] - 0.25) / 0.4, 0, 1)
            conditions = np.column_stack([np.ones_like(at), *climbs, (tees[:, BORE] - 0.05) / 0.01, steep])
            knots = np.maximum(1 - np.abs(past[:, None] - KNOTS), 0)
            weights = (conditions[:, :, None] * knots[:, None]).reshape(len(at), -1)
            values.append((self.table[robots % len(self.table), ways, row] * weights).sum(axis=1))
        return np.column_stack(values)

    def advice(self) -> Array:
        """(N, 13) actions."""
        environment, action, task = self._environment, self._action, self._task
        memory, build = environment.pilot.memory, environment.spec.build
        state = end_for_end(environment.arena.state, memory.backwards)
        rotations, angles = to_matrices(state.base_orientation), state.joint_positions
        at_tees, link = self._at_tees(rotations), float(build["link_length"])

        radii = np.column_stack([task.radius(place * link) for place in PLACES[[0, 3]]])
        clamps = 2 * np.arcsin(np.minimum(2 * (radii - float(build["wheel_radius"])) / link, 1))
        wrong = clamps - np.where(memory.decisions[:, None] > 0, memory.clamps, angles[:, APEXES])
        advice = np.zeros((len(angles), action.width(environment.spec)))
        advice[:, APEXES], advice[:, [*ROOTS, TILT]] = wrong, -wrong[:, [0, 1, 1]] / 2
        advice[:, [APEXES[0], *ROOTS, APEXES[1], TILT]] += at_tees[:, :5]
        advice /= action.scale

        turns, coming = task.turns, task.routes.nearest(task.along + GATE * task.direction)
        turning, to_tee = np.linalg.norm(turns, axis=1) > 0, (coming[:, MIDDLE] - task.along) * task.direction
        steep = turning & (_climbs(coming, task.direction)[1] > TOO_STEEP)
        axes = into_body(rotations, np.where(turning[:, None], turns, task.bend_ahead(SIGHT)))
        error = _misalignment(axes, angles[:, ROLL], steep) * axes.any(axis=1)
        excess = np.maximum(np.abs(error) - ALIGNED, 0)
        # Loosening a V is safe only while the other has a wall to hold.
        clear = np.abs(task.routes.nearest(task.along)[:, MIDDLE] - task.along) > GATE - 0.06
        advice[:, -1] = np.sign(error) * (IDLE + ROLL_GAIN * excess) * (excess > 0) * clear
        unready = np.clip(np.abs(error) / ALIGNED / 2 - 1.2, 0, 1) * turning * (to_tee > 0.08)
        speed = 1 - unready * np.clip(1 + (GATE - to_tee) / 0.04, 0, 2)
        shares = speed[:, None] + 2 * np.minimum(at_tees[:, 5:] + 0.2, 0)
        advice[:, WHEELS] = np.tile(WHEEL_SIGNS[1], 2) * (FLAT_OUT * shares - 1) / 2
        return np.nan_to_num(advice).clip(-1, 1).astype(np.float32)
