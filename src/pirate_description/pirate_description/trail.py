"""The way that N robots came, as their own sensors had it. No camera looks backwards, so they reverse by this."""

import numpy as np

from crawlers_core.rotations import unit
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from pirate_description.odometer import travelled
from pirate_description.posture import own_posture

CRUMB = 0.025
"""Metres between the places that are remembered."""
SEARCH = np.arange(-12, 13)
"""Crumbs either side of the odometer's, among which a robot on its way back looks for its present heading."""
DOUBT, CORRECTION = 0.05, 0.3
"""The squared rad of heading that a crumb must fit better by, and the share of the way to it that is then made up."""


class Trail:
    def __init__(self, count: int) -> None:
        self.along, self.driven = np.zeros((2, count))
        """Metres from the start, and in all."""
        self._crumbs = np.zeros((count, 64, 4), dtype=np.float32)
        """The pipe's direction in the IMU's frame, and whether an arm of a tee was asked for."""
        self._fresh = np.ones(count, dtype=bool)
        self._before: State | None = None

    def restart(self, ids: Array) -> None:
        self.along[ids] = self.driven[ids] = self._crumbs[ids] = 0
        self._fresh[ids] = True

    def _places(self, along: Array) -> Array:
        places = np.maximum(along / CRUMB, 0).astype(int)
        if (missing := places.max() + 1 - self._crumbs.shape[1]) > 0:
            self._crumbs = np.pad(self._crumbs, [(0, 0), (0, max(missing, self._crumbs.shape[1])), (0, 0)])
        return places

    def follow(self, spec: RobotSpec, state: State, backwards: Array, forking: Array, ids: Array | slice) -> None:
        """Take in new readings of the robots `ids`. Those that are not going `backwards` leave crumbs."""
        ids, before, self._before = np.arange(len(backwards))[ids], self._before or state, state
        state, back = state.rows(ids), backwards[ids]
        moved = travelled(spec, before.rows(ids), state) * ~self._fresh[ids]
        along, self._fresh[ids] = self.along[ids] + moved, False
        rear, front = own_posture(spec, state).middles
        headings = np.nan_to_num(unit(front - rear))

        places = self._places(along[:, None] + CRUMB * SEARCH)
        misfits = np.square(self._crumbs[ids[:, None], places, :3] - headings[:, None]).sum(axis=2)
        best = (misfits + DOUBT * (SEARCH != 0) * (1 + np.abs(SEARCH) / SEARCH.max())).argmin(axis=1)
        self.along[ids], self.driven[ids] = (
            along + back * CORRECTION * CRUMB * SEARCH[best],
            self.driven[ids] + abs(moved),
        )
        crumbs = np.column_stack([headings, forking[ids]])
        self._crumbs[ids[~back], places[~back, len(SEARCH) // 2]] = crumbs[~back]

    def behind(self, metres: Array) -> Array:
        """(N, P, 4) the crumbs that lie (P,) metres back."""
        places = self._places(self.along[:, None] - metres)
        return self._crumbs[np.arange(len(places))[:, None], places]
