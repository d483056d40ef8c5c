"""The legs as two tripods, and what their motion says of the body's."""

import numpy as np

from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State

TRIPOD_A = ("front_left", "middle_right", "rear_left")


def is_knee(spec: RobotSpec) -> Array:
    """(joints,) bool; the other joints are shoulders."""
    return np.array([name.endswith("knee") for name in spec.joint_names])


def tripod_signs(spec: RobotSpec) -> Array:
    """(joints,) 1 in tripod a, and −1 in tripod b, which does the opposite."""
    return np.array([1.0 if name.startswith(TRIPOD_A) else -1.0 for name in spec.joint_names])


def _reaches(spec: RobotSpec, bends: Array) -> Array:
    """Metres from a shoulder's axis to its foot."""
    return float(spec.build["upper_leg_length"]) + float(spec.build["shin_length"]) * np.sin(bends)


def foot_gaps(spec: RobotSpec, joint_positions: Array) -> Array:
    """(N, 4) metres along the body from each foot to the one behind it."""
    swings, bends = joint_positions.reshape(-1, 2, 3, 2).transpose(3, 0, 1, 2)
    return (spec.measures["leg_spacing"] - np.diff(_reaches(spec, bends) * np.sin(swings))).reshape(-1, 4)


def reckon(spec: RobotSpec, state: State) -> tuple[float, float]:
    """The body's speed and turn, if the feet of the tripod with the straighter knees stand still."""
    knees, signs = is_knee(spec), tripod_signs(spec)
    bends, swings = state.joint_positions[0, knees], state.joint_positions[0, ~knees]
    standing = signs[knees] * (signs[knees] @ bends) <= 0
    shin, bending = float(spec.build["shin_length"]), state.joint_velocities[0, knees]
    reach = _reaches(spec, bends)
    feet = reach * np.cos(swings) * state.joint_velocities[0, ~knees] + shin * np.cos(bends) * bending * np.sin(swings)
    levers = spec.turn_levers[~knees]
    turn, forward = np.polyfit(levers[standing], -feet[standing], 1)
    return float(forward), float(turn)
