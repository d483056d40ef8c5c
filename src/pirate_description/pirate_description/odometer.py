"""How far PIRATE has gone along its pipe, from its encoders, efforts and IMU.

Its wheels slip whenever they pull hard, and go on turning when it is stuck. A small network says what share of their
turning moved the robot. `benchmarks/fit_odometer.py` fits it.
"""

from functools import cache
from pathlib import Path

import numpy as np

from crawlers_core.rotations import multiply, to_matrices
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from pirate_description.high_level import FRONT, HINGES, REAR, WHEELS

WEIGHTS = Path(__file__).with_name("odometer.npz")
MOST_GRIP = 1.3
"""Round a bend, the centreline can be longer than the wheels' way."""
STILL = 0.02
"""rad. Wheels that turn less are mostly noise, which must not be magnified."""
FOLDED_UP = 2.15
"""rad at both joints of a V. It then blocks the pipe, however freely the wheels turn."""


def readings(spec: RobotSpec, before: State, after: State) -> tuple[Array, Array]:
    """The network's (N, k) inputs, which do not depend on the speed, and the (N,) metres that the fastest rim made."""
    turned = after.joint_positions - before.joint_positions
    fastest = np.maximum(np.abs(turned[:, WHEELS]).max(axis=1, keepdims=True), STILL)
    spun = multiply(before.imu_orientation * [-1, -1, -1, 1], after.imu_orientation)
    motion = np.hstack([turned, 2 * spun[:, :3] * np.sign(spun[:, 3:])]) / fastest
    efforts = np.hstack([before.joint_efforts, after.joint_efforts]) / np.tile(spec.per_joint("hold_torque"), 2)
    inputs = [motion.clip(-2, 2), efforts, after.joint_positions[:, HINGES], to_matrices(after.imu_orientation)[:, 2]]
    return np.nan_to_num(np.hstack(inputs)), np.nan_to_num(fastest[:, 0]) * float(spec.build["wheel_radius"])


@cache
def _layers() -> list[Array]:
    """Each has its biases as its last row."""
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return list(stored.values())


def travelled(spec: RobotSpec, before: State, after: State) -> Array:
    """(N,) metres towards the head, between states that are about a tenth of a second apart at full speed."""
    (values, metres), (*hidden, last) = readings(spec, before, after), _layers()
    for layer in hidden:
        values = np.maximum(values @ layer[:-1] + layer[-1], 0)
    vees = np.abs(after.joint_positions[:, [[half.apex, half.root] for half in (REAR, FRONT)]])
    free = vees.min(axis=2).max(axis=1) < FOLDED_UP
    return (values @ last[:-1] + last[-1])[:, 0].clip(-MOST_GRIP, MOST_GRIP) * metres * free
