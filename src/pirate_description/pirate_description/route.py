"""The tees on N robots' ways, and which arm each should take."""

import numpy as np

from crawlers_core.state import Array
from pirate_description.pipe import BEND_RADIUS, DEAD_END, DISTANCE, LENGTH, RADIUS, Pipe, tee_axes

MIDDLE, HALF_LENGTH, BORE = range(3)
CENTRE, RUN, DEAD, AXIS = (slice(first, first + 3) for first in range(3, 15, 3))
"""A tee's columns. `BORE` is its radius, and `AXIS` what a robot going ahead turns about there, if it turns."""
NOWHERE = np.array([1e9, 0, 1, *[0] * 12])

NOTICE, FOLLOW_THROUGH = 0.5, 0.1
"""Metres from the base to a tee's mouth when an operator would see it and ask, and past its end when they let go."""


class Routes:
    def __init__(self, count: int) -> None:
        self._tees = np.tile(NOWHERE, (count, 1, 1))
        self.window = np.tile([NOTICE, FOLLOW_THROUGH], (count, 1))

    def restart(self, index: int, pipe: Pipe) -> None:
        rows = pipe.table[pipe.table[:, DEAD_END] > 0]
        if (missing := len(rows) - self._tees.shape[1]) > 0:
            self._tees = np.hstack([self._tees, np.tile(NOWHERE, (len(self._tees), missing, 1))])
        self._tees[index] = NOWHERE
        for place, row in enumerate(rows):
            (centre, run, branch, dead), half = tee_axes(row), row[LENGTH] / 2
            axis = np.cross(run, branch) if row[BEND_RADIUS] else np.zeros(3)
            self._tees[index, place] = row[DISTANCE] + half, half, row[RADIUS], *centre, *run, *dead, *axis

    def nearest(self, distances: Array) -> Array:
        """(N, 15) the tee that is nearest to each of (N,) distances along the pipes."""
        places = np.abs(self._tees[..., MIDDLE] - distances[:, None]).argmin(axis=1)
        return self._tees[np.arange(len(places)), places]

    def turns(self, distances: Array, directions: Array) -> Array:
        """(N, 3) unit axes in odom to turn about, or 0, for bases at `distances` that go in `directions` of ±1."""
        ahead, half = (self._tees[..., MIDDLE] - distances[:, None]) * directions[:, None], self._tees[..., HALF_LENGTH]
        notice, follow_through = self.window.T[..., None]
        turning = self._tees[..., AXIS].any(axis=2)
        # A tee that is driven through hides the next until the base is at its middle, or the robot would turn there.
        near = (ahead < notice + half) & (ahead > -(half + follow_through) * turning)
        robots, first = np.arange(len(ahead)), np.where(near, ahead, np.inf).argmin(axis=1)
        return self._tees[robots, first, AXIS] * (near[robots, first] * directions)[:, None]
