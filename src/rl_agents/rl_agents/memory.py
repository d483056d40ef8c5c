"""What N robots' controllers keep from one decision to the next."""

import numpy as np

from crawlers_core.rotations import headings, wrapped
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State
from pirate_description.trail import Trail

MOST_OWED = 0.5
"""rad"""


class Memory:
    def __init__(self, count: int, joints: int) -> None:
        self.last_command = np.zeros((count, joints))
        """Where the last decision led; before the first, the action's rest."""
        self.first_pose = np.zeros((count, joints))
        """The command that would have held the robot as it was found."""
        self.decisions = np.zeros(count, dtype=np.int64)
        self.asked = np.zeros((count, 2))
        """m/s forward and rad/s to the left, as in `cmd_vel`."""
        self.arm = np.zeros((count, 3))
        """The unit axis in base_link that `cmd_vel` asks to turn about at a tee, or 0."""
        self.backwards = np.zeros(count, dtype=bool)
        """Whether a reversible policy has the robot end for end. Its `last_command` is then so too."""
        self.heading = np.zeros(count)
        """rad in the IMU's frame: where the turns that were asked for lead."""
        self.phase = np.zeros(count)
        """rad through a gait's cycle."""
        self.joint_positions = np.zeros((count, joints))
        """As last observed."""
        self.clamps = np.zeros((count, 2))
        """rad: the recent angles of PIRATE's rear and front apexes."""
        self.trail = Trail(count)
        self.modes = np.zeros((count, 3), dtype=np.int64)
        """What high-level actions have left in force: the front's and the rear's grip, and the wheels' direction."""
        self.sub_policy = np.zeros(count, dtype=np.int64)
        """Which one of a hierarchy's is driving."""

    def restart(self, spec: RobotSpec, ids: Array, state: State, rest: Array | float) -> None:
        self.last_command[ids] = rest
        self.trail.restart(ids)
        self.first_pose[ids] = np.where(spec.by_position, state.joint_positions[ids], 0.0)
        self.heading[ids] = headings(state.imu_orientation[ids])
        self.decisions[ids] = self.phase[ids] = self.sub_policy[ids] = self.backwards[ids] = 0

    def heading_error(self, state: State) -> Array:
        """(N,) rad that remain to be turned to the left."""
        return wrapped(self.heading - headings(state.imu_orientation))

    def forgive_heading(self, state: State) -> None:
        """Drop what is owed beyond a limit, so that a robot that was held back does not spin once it is free."""
        error = self.heading_error(state)
        self.heading += np.clip(error, -MOST_OWED, MOST_OWED) - error

    def decided(self, command: Command, seconds: float) -> None:
        self.last_command = command.copy()
        self.heading += self.asked[:, 1] * seconds
        self.decisions += 1
