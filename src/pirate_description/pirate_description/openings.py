"""Tees, as the camera saw them from the straight before."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from crawlers_core.rotations import unit
from crawlers_core.state import Array
from pirate_description.track import STEP, Track

SIGHT = 0.34
"""Metres from the front V. Further off, a small error of direction moves the wall more than a branch does."""
HOLE_DEPTH, HOLE_SHARE = 0.013, 0.03
"""A branch is where this share of the sightings lies this many metres beyond the wall, on one side."""
WALL_ERROR = 0.003


def _sightings(track: Track, first: float, last: float, direction: Array) -> tuple[Array, Array, Array]:
    """While the front V was between two places on a straight: (T, pixels) metres along the pipe, and ahead of that V,
    and (T, pixels, 3) offsets across it."""
    rows = slice(*np.searchsorted(track.along, np.array([first, last]) - np.median(track.reach[:50])))
    ahead = track.sightings[rows] @ direction
    return ahead + (track.along + track.reach)[rows, None], ahead, track.sightings[rows] - ahead[..., None] * direction


def _beyond_wall(offsets: Array, radii: Array, seen: Array) -> tuple[Array, Array]:
    """Each sighting's metres beyond the wall, and its direction from the axis. A loose V is off the axis, so each
    image's circle is fitted anew, to the sightings that agree."""
    fit = np.zeros((len(offsets), 1, 4))
    for tolerance in WALL_ERROR * np.array([6, 3, 2, 1, 1]):
        ways = unit(centred := offsets - fit[..., :3])
        beyond = np.linalg.norm(centred, axis=2) - radii - fit[..., 3]
        terms = np.concatenate([ways, np.ones_like(ways[..., :1])], axis=2)
        weighted = (terms * (seen / (1 + (beyond / tolerance) ** 2) ** 2)[..., None]).swapaxes(1, 2)
        fit += np.linalg.solve(weighted @ terms + 0.3 * np.eye(4), weighted @ beyond[..., None]).swapaxes(1, 2)
    return beyond, ways


def branches(
    track: Track, first: float, last: float, direction: Array, radius: Callable[[Array], Array]
) -> list[tuple[float, Array]]:
    """The place and the direction of each branch off a straight."""
    places, ahead, offsets = _sightings(track, first, last, direction)
    seen = (ahead < SIGHT) & (places > first) & (places < last)
    beyond, ways = _beyond_wall(np.nan_to_num(offsets), radius(np.nan_to_num(places)), seen)
    # An image that fits no circle was taken with the robot askew.
    seen &= ((np.abs(beyond) < 2 * WALL_ERROR) & seen).sum(axis=1, keepdims=True) > 0.6 * seen.sum(
        axis=1, keepdims=True
    )
    if not seen.any():
        return []
    cells, holes = ((places[seen] - first) / STEP).astype(int), ways[seen] * (beyond[seen, None] > HOLE_DEPTH)
    pulls = gaussian_filter1d(
        np.column_stack([np.bincount(cells, each) for each in holes.T]), 3, axis=0, mode="constant"
    )
    shares = np.linalg.norm(pulls, axis=1) / (gaussian_filter1d(1.0 * np.bincount(cells), 3, mode="constant") + 10)
    peaks = find_peaks(shares, height=HOLE_SHARE, distance=0.3 / STEP)[0]
    far_walls = first + peaks * STEP
    return list(zip(far_walls - 0.7 * radius(far_walls), unit(pulls[peaks]), strict=True))


def goes_on(track: Track, first: float, corner: float, direction: Array, radius: float) -> bool:
    """Whether the pipe goes on past where the robot turned, as it does in a tee and not in an elbow."""
    places, _, offsets = _sightings(track, max(first, corner - 0.5), corner - radius, direction)
    past = places[(np.linalg.norm(offsets, axis=2) < 1.5 * radius) & (places > corner - 2 * radius)] - corner
    return bool(len(past)) and bool((past > 2.2 * radius).mean() > 0.06)
