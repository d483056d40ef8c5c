"""A pipe's wall as rings, for a mesh and for an outline."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from crawlers_core.state import Array
from pirate_description.pipe import BEND_RADIUS, DEAD_END, RADIUS, Pipe, tee_axes

SIDES = 32
RING_ANGLE = math.radians(7.5)


def _circle(ahead: Array, first: Array, angles: Array) -> Array:
    """(..., sides, 3) unit vectors round `ahead`, from `first`."""
    return np.cos(angles)[:, None] * first + np.sin(angles)[:, None] * np.cross(ahead, first)


def rings(pipe: Pipe, distances: Array, sides: int, scale: float = 1.0) -> Array:
    """(P, sides, 3) circles round the centreline, with no twist from one to the next."""
    points, tangents, ups = (vectors[:, None] for vectors in pipe.frames(distances))
    circles = _circle(tangents, ups, 2 * np.pi * (np.arange(sides) + 0.5) / sides)
    return points + scale * pipe.radii(distances)[:, None, None] * circles


def _arms(row: Array, before: Array, after: Array, scale: float) -> Iterator[Array]:
    """A tee's three tubes, each from the seam outward: to the ring `before` it, the ring `after` it, or a cap."""
    centre, run, branch, dead = tee_axes(row)
    angles = 2 * np.pi * np.arange(len(before)) / len(before)
    for outward, end in ((-run, before[::-1]), (branch if row[BEND_RADIUS] else run, after), (dead, None)):
        # Each starts at a point where all three meet, so that their seams have the same corners.
        offsets = scale * row[RADIUS] * _circle(outward, np.cross(run, branch), angles)
        cut = np.abs(offsets @ run) if outward is branch else np.maximum(offsets @ branch, 0)
        seam, cap = centre + offsets + cut[:, None] * outward, centre + row[DEAD_END] * outward
        if end is None:
            yield np.stack([seam, cap + offsets, np.broadcast_to(cap, seam.shape)])
        else:
            yield np.stack([seam, np.roll(end, -((end - centre) @ offsets[0]).argmax(), axis=0)])


def _tubes(pipe: Pipe, sides: int, ring_angle: float, scale: float = 1.0) -> list[Array]:
    """Each (rings, sides, 3): the stretches between tees, and the tees' arms."""
    tees = np.flatnonzero(pipe.table[:, DEAD_END]).tolist()
    stretches = [
        rings(pipe, pipe.stations(0.1, ring_angle, slice(first + 1, last + 1)), sides, scale)
        for first, last in pairwise([-1, *tees, len(pipe.table) - 1])
    ]
    ends = zip(tees, pairwise(stretches), strict=True)
    return stretches + [arm for tee, (one, next_) in ends for arm in _arms(pipe.table[tee], one[-1], next_[0], scale)]


def mesh(pipe: Pipe) -> tuple[Array, Array]:
    """Vertices and inward-facing triangles. Corners lie as far outside the true wall as flats lie inside."""
    tubes = _tubes(pipe, SIDES, RING_ANGLE, 2 / (1 + math.cos(math.pi / SIDES)))
    vertices, bands, first = np.concatenate(tubes).reshape(-1, 3), [], 0
    for tube in tubes:
        index = first + np.arange(len(tube) * SIDES).reshape(-1, SIDES)
        here, there, first = index[:-1], index[1:], first + index.size
        here_next, there_next = np.roll(here, -1, axis=1), np.roll(there, -1, axis=1)
        bands += [np.stack(corners, axis=-1) for corners in ((here, there_next, here_next), (here, there, there_next))]
    triangles = np.concatenate(bands).reshape(-1, 3)
    return vertices, triangles[(vertices[triangles[:, 1]] != vertices[triangles[:, 2]]).any(axis=1)]  # a cap is a fan


def outline(pipe: Pipe) -> list[Array]:
    """Rings, and four lines along them."""
    tubes = _tubes(pipe, 16, 2 * RING_ANGLE)
    closed = [ring for tube in tubes for ring in np.concatenate([tube, tube[:, :1]], axis=1)]
    return closed + [line for tube in tubes for line in tube[:, ::4].swapaxes(0, 1)]
