"""What flows between a policy and a robot. Every array has one row per robot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from crawlers_core.spec import RobotSpec

Array = NDArray[Any]

Command = Array
"""(N, joints) in the spec's joint order: rad for a joint in position mode, rad/s for one in velocity mode."""


@dataclass(frozen=True)
class State:
    """What N robots measure at one instant. The arrays are the caller's to keep."""

    joint_positions: Array
    """(N, joints) rad"""
    joint_velocities: Array
    """(N, joints) rad/s"""
    joint_efforts: Array
    """(N, joints) N·m from the servo alone"""
    imu_orientation: Array
    """(N, 4) quaternion x, y, z, w of imu_link in a frame whose z points up"""
    imu_angular_velocity: Array
    """(N, 3) rad/s in imu_link"""
    imu_acceleration: Array
    """(N, 3) m/s² in imu_link; +g upward at rest"""
    base_position: Array
    """(N, 3) m of base_link in odom"""
    base_orientation: Array
    """(N, 4) quaternion x, y, z, w of base_link in odom"""
    base_twist: Array
    """(N, 6) m/s then rad/s, in base_link"""
    depth: Array
    """(N, rows, columns) float32 m along the optical z: +inf for no return, −inf for too close. Empty with no camera"""

    def rows(self, which: Any) -> "State":
        return State(**{name: values[which] for name, values in vars(self).items()})


def stacked(states: Sequence[State]) -> State:
    """One state with the rows of all."""
    return State(**{name: np.concatenate([getattr(state, name) for state in states]) for name in vars(states[0])})


def blank_state(spec: "RobotSpec") -> State:
    """One level robot at the origin, with every reading 0."""
    joints, vectors, level = np.zeros((3, 1, len(spec.joints))), np.zeros((3, 1, 3)), np.array([[0.0, 0, 0, 1]])
    pixels = spec.camera.pixels if spec.camera else 0
    return State(
        joint_positions=joints[0],
        joint_velocities=joints[1],
        joint_efforts=joints[2],
        imu_orientation=level,
        imu_angular_velocity=vectors[0],
        imu_acceleration=vectors[1],
        base_position=vectors[2],
        base_orientation=level,
        base_twist=np.zeros((1, 6)),
        depth=np.zeros((1, pixels, pixels), dtype=np.float32),
    )


def components(*parts: Any) -> Array:
    """(1, k) from the vectors, points and quaternions of a ROS or a Gazebo message."""
    return np.array([[getattr(part, axis) for part in parts for axis in "xyzw" if hasattr(part, axis)]])


def imu_fields(reading: Any) -> dict[str, Array]:
    """A state's IMU fields, from a ROS or a Gazebo message."""
    return {
        "imu_orientation": components(reading.orientation),
        "imu_angular_velocity": components(reading.angular_velocity),
        "imu_acceleration": components(reading.linear_acceleration),
    }
