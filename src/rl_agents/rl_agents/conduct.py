"""What a reversible policy does beyond driving: it stops at the pipe's ends, and backs off when it is stuck.

These are rules, not learned, and they use only the robot's own sensors.
"""

import numpy as np

from crawlers_core.limits import safe_stop
from crawlers_core.rotations import to_matrices
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State
from pirate_description.high_level import REAR, holding
from pirate_description.trail import Trail

PATIENCE, HEADWAY = 2.0, 0.25
"""It is stuck after this many seconds with less than this share of the progress that was asked for."""
BACK_OFFS = np.array([0.08, 0.2, 0.35, 0.5, 0.15, 0.35, 0.5])
"""Metres before each further try. The longest clears a dead end, and leaves room to roll."""
CLEARED = 0.4
"""Metres beyond where it stuck, after which the tries are counted afresh."""
OPEN, OVERRUN = 0.3, 0.05
"""The pipe has ended when nothing in view is nearer than `OPEN` metres. The front wheel is then still further from the
end than `OVERRUN`, which it drives on, so that one bad image does not stop it."""
WALL = 0.06
"""Metres to something that fills the view."""
NEAR_ENTRY, DRIFT = 0.15, 0.05
"""The entry may be this many metres from where the odometer puts it, and this share of all that was driven."""
NO_GRIP, PAST_ENTRY = 0.06, 0.12
"""Metres that the rear V finds no wall for once it has left the pipe, and that the odometer may read below 0."""
CREEP = 0.1
"""Metres that it goes on if it is asked again at what felt like the entry, while the odometer says otherwise."""

DRIVING, BACKING, AT_END, AT_ENTRY, BLOCKED, WEDGED = range(6)
STOPS = {
    AT_END: "holding: at the pipe's open end",
    AT_ENTRY: "holding: back at the entry",
    BLOCKED: "stopped: something fills the view ahead, such as a cap or a dead end",
    WEDGED: "stopped: the robot is wedged, or its wheels cannot grip",
}


class Conduct:
    """For N robots that start just inside their pipes. Call `directions`, and then `obeyed`, at each decision."""

    def __init__(self, spec: RobotSpec, state: State, period: float) -> None:
        self._spec, self._period, count = spec, period, len(state.joint_positions)
        self.trail = Trail(count)
        """For the pilot to keep up."""
        self._first_axis = to_matrices(state.imu_orientation)[:, :, 0]
        self.modes, self._tries = np.zeros((2, count), dtype=int)
        self._asked, self._mark, self._owed, self._stuck_at, self._gripped_at = np.zeros((5, count))
        self._no_entry_at = np.full(count, np.inf)
        self.resume(state, asked_anew=True)

    def resume(self, state: State, asked_anew: bool) -> None:
        """After a pause. A robot that was stuck tries again only if it is asked anew, and none passes an open end."""
        self._held = safe_stop(self._spec, state.joint_positions)
        self._wall_at = np.where(self._sees_out(state), -np.inf, self.along)
        if asked_anew:
            doubted = (self.modes == AT_ENTRY) & (self.along > NEAR_ENTRY)
            self._asked[:], self._no_entry_at = 0.0, np.where(doubted, self.along, self._no_entry_at)

    @property
    def along(self) -> Array:
        return self.trail.along

    @staticmethod
    def _sees_out(state: State) -> Array:
        """Many sensors give NaN for no return."""
        return (state.depth < OPEN).sum(axis=(1, 2)) == 0

    def _tail_is_out(self, state: State) -> Array:
        """No camera looks that way, and a tee's hole feels the same. So the place and the heading must fit too."""
        near = (self.along < NEAR_ENTRY + DRIFT * self.trail.driven) & (np.abs(self.along - self._no_entry_at) > CREEP)
        aligned = (to_matrices(state.imu_orientation)[:, :, 0] * self._first_axis).sum(axis=1) > 0.9
        return (near & aligned & (self.along < self._gripped_at - NO_GRIP)) | (self.along < -PAST_ENTRY)

    def _enter(self, mode: Array | int, which: Array) -> None:
        self.modes = np.where(which, mode, self.modes)
        self._mark[which], self._owed[which] = self.along[which], 0.0

    def _retry(self, state: State, speeds: Array) -> None:
        self._owed += speeds * self._period
        allowance, gained = PATIENCE * speeds, (self.along - self._mark) * self._asked
        self._enter(DRIVING, (self.modes == DRIVING) & (gained > HEADWAY * allowance))
        stuck = (self.modes == DRIVING) & (self._owed > allowance)

        wanted = BACK_OFFS[self._tries - 1]
        no_room = np.where(self._asked > 0, (self.along < 0) | self._tail_is_out(state), self._sees_out(state))
        backed = (-gained > wanted) | (self._owed > 2 * wanted + allowance / 2) | no_room
        self._enter(DRIVING, (self.modes == BACKING) & backed)

        self._stuck_at = np.where(stuck & (self._tries == 0), self.along, self._stuck_at)
        blocked = (self._asked > 0) & ~(state.depth > WALL).any(axis=(1, 2))
        self._enter(np.where(self._tries < len(BACK_OFFS), BACKING, np.where(blocked, BLOCKED, WEDGED)), stuck)
        self._tries += stuck & (self.modes == BACKING)

    def directions(self, state: State, speeds: Array) -> Array:
        """(N,) 1 or −1: which way to drive now, when (N,) `speeds` in m/s are asked for."""
        asked = np.where(speeds < 0, -1.0, 1.0)
        self._enter(DRIVING, changed := asked != self._asked)
        self._tries[changed | ((self.along - self._stuck_at) * asked > CLEARED)], self._asked = 0, asked
        self._held = np.where(self._stopped[:, None], self._held, safe_stop(self._spec, state.joint_positions))
        self._gripped_at = np.where(
            holding(self._spec, state, REAR), self.along, np.maximum(self._gripped_at, self.along)
        )
        self._retry(state, np.abs(speeds))
        self._wall_at = np.where(self._sees_out(state), self._wall_at, self.along)
        self._enter(AT_END, (asked > 0) & (self.along > self._wall_at + OVERRUN))
        self._enter(AT_ENTRY, (asked < 0) & self._tail_is_out(state))
        return np.where(self.modes == BACKING, -asked, asked)

    @property
    def _stopped(self) -> Array:
        return self.modes > BACKING

    def obeyed(self, commands: Array) -> Command:
        """The policy's commands, but a safe stop for robots that may not go on."""
        return np.where(self._stopped[:, None], self._held, commands)

    def status(self) -> tuple[str, bool]:
        """Why the first robot is not just driving, and whether it has given up."""
        if (mode := int(self.modes[0])) == BACKING:
            return f"stuck: backing off, before try {self._tries[0] + 1} of {len(BACK_OFFS) + 1}", False
        return STOPS.get(mode, ""), mode in (BLOCKED, WEDGED)
