"""PIRATE end for end. But for its head it is the same both ways, so a policy can reverse as it goes ahead."""

from dataclasses import replace

import numpy as np

from crawlers_core.rotations import multiply
from crawlers_core.state import Array, State
from pirate_description.high_level import ROLL

OPPOSITES = np.array([4, 3, 2, 1, 0, 5, 11, 10, 9, 8, 7, 6])
SIGNS = np.array([1] * 6 + [-1] * 6)
HALF_TURN = np.array([-1, -1, 1])


def swapped(values: Array, which: Array) -> Array:
    """(..., N, joints) readings or commands, with the front's and the rear's exchanged for the robots `which`."""
    return np.where(which[:, None], values[..., OPPOSITES] * SIGNS, values)


def into_front(vectors: Array, roll: Array) -> Array:
    """(N, 3) from base_link into roll_link, which J3 has turned by `roll`."""
    (x, y, z), cos, sin = vectors.T, np.cos(roll), np.sin(roll)
    return np.column_stack([x, cos * y + sin * z, cos * z - sin * y])


def from_behind(vectors: Array, roll: Array, which: Array) -> Array:
    """(N, 3) from base_link into what takes its place for the robots `which`: roll_link, facing the tail."""
    return np.where(which[:, None], into_front(vectors, roll) * HALF_TURN, vectors)


def end_for_end(state: State, which: Array) -> State:
    """The robots `which`, with their tails taken for their heads. No camera looks that way."""
    if not which.any():
        return state
    roll, rolling = state.joint_positions[:, ROLL], np.outer(state.joint_velocities[:, ROLL], [1, 0, 0])
    turn = np.column_stack([0 * roll, -np.sin(roll / 2), np.cos(roll / 2), 0 * roll])
    turn, rolling = np.where(which[:, None], turn, [0, 0, 0, 1]), rolling * which[:, None]
    velocity, spin = state.base_twist[:, :3], state.base_twist[:, 3:]
    return replace(
        state,
        joint_positions=swapped(state.joint_positions, which),
        joint_velocities=swapped(state.joint_velocities, which),
        joint_efforts=swapped(state.joint_efforts, which),
        imu_orientation=multiply(state.imu_orientation, turn),
        imu_angular_velocity=from_behind(state.imu_angular_velocity + rolling, roll, which),
        imu_acceleration=from_behind(state.imu_acceleration, roll, which),
        base_orientation=multiply(state.base_orientation, turn),
        base_twist=np.hstack([from_behind(velocity, roll, which), from_behind(spin + rolling, roll, which)]),
        depth=np.where(which[:, None, None], np.float32(np.inf), state.depth),
    )
