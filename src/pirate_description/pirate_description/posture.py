"""Where PIRATE's parts are in `odom`, from the base's pose and the joints' angles."""

from dataclasses import dataclass, replace

import numpy as np

from crawlers_core.errors import InputError
from crawlers_core.rotations import to_matrices
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State


@dataclass(frozen=True)
class Posture:
    wheels: Array
    """(N, 6, 3) m: the axles of W1 to W6."""
    links: Array
    """(N, 6, 3, 3) the rotation of the link that each of J1 to J6 turns. The last is the camera's."""
    camera: Array
    """(N, 3) m"""

    @property
    def middles(self) -> Array:
        """(2, N, 3) m: of the rear V and the front one. A clamped V has its middle on the pipe's centreline."""
        return np.einsum("w,nhwk->hnk", [0.25, 0.5, 0.25], self.wheels.reshape(-1, 2, 3, 3))


def _link_length(spec: RobotSpec) -> float:
    if "head_length" not in spec.measures:
        raise InputError(f"the thesis's poses and rewards are for PIRATE, not {spec.name}.")
    return float(spec.build["link_length"])


def posture(spec: RobotSpec, state: State) -> Posture:
    length, base = _link_length(spec), to_matrices(state.base_orientation)
    j1, j2, j3, j4, j5, j6 = state.joint_positions[:, :6].T
    zero = np.zeros_like(j1)
    # Each link is the base, rolled about x and then pitched about y.
    pitch = np.column_stack([-j1 - j2, -j2, zero, j4, j4 + j5, j4 + j5 + j6])[..., None]
    roll = np.column_stack([zero, zero, j3, j3, j3, j3])[..., None]
    x, y, z = base.transpose(2, 0, 1)[:, :, None]
    y, z = y * np.cos(roll) + z * np.sin(roll), z * np.cos(roll) - y * np.sin(roll)
    x, z = x * np.cos(pitch) - z * np.sin(pitch), z * np.cos(pitch) + x * np.sin(pitch)
    chain = length * x[:, :5].cumsum(axis=1)
    from_tail = np.concatenate([np.zeros_like(chain[:, :1]), chain], axis=1)
    wheels = from_tail + state.base_position[:, None] - from_tail[:, 2:4].mean(axis=1, keepdims=True)
    return Posture(wheels, np.stack([x, y, z], axis=-1), wheels[:, 5] + spec.measures["head_length"] * x[:, 5])


def own_posture(spec: RobotSpec, state: State) -> Posture:
    """As the robot knows it: about its base, in the IMU's frame."""
    origins = np.zeros_like(state.base_position)
    return posture(spec, replace(state, base_position=origins, base_orientation=state.imu_orientation))


def advance(spec: RobotSpec, before: State, after: State) -> Array:
    """(N,) m by which J4 has drawn away from where J2 was: Grefte's equation 3.3, with the joints of his prose."""
    length = _link_length(spec)
    j2 = before.base_position - length / 2 * to_matrices(before.base_orientation)[:, :, 0]
    j4 = after.base_position + length / 2 * to_matrices(after.base_orientation)[:, :, 0]
    return np.linalg.norm(j4 - j2, axis=1) - length
