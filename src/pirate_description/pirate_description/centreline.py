"""Compiled queries of a pipe's table.

Each starts from the piece that the point was last in, so its cost does not grow with the pipe. Tables are flat here,
because MuJoCo's collider has only a pointer.
"""

from typing import Any

import numpy as np
from numba import cfunc, float64, njit
from numba.types import CPointer

from crawlers_core.state import Array
from pirate_description.pipe import BEND_RADIUS, DEAD_END, DISTANCE, LENGTH, RADIUS, START, TANGENT, TURN, WIDTH, Pipe

NO_WALL = 1e3
WALL_THICKNESS = 0.02


@njit(cache=True, inline="always")
def _component(table: Any, row: int, axis: int, x: float, y: float, z: float) -> float:
    """How far a point is from a piece's start, along one of its axes."""
    return (
        (x - table[row + START]) * table[row + axis]
        + (y - table[row + START + 1]) * table[row + axis + 1]
        + (z - table[row + START + 2]) * table[row + axis + 2]
    )


@njit(cache=True, error_model="numpy")
def _nearest(table: Any, row: int, x: float, y: float, z: float) -> tuple[int, float, float, float, float, float]:
    """The point's row, the nearest centreline point as (ahead, aside) of the row's start, and the offset from it."""
    while table[row + LENGTH] > 0 and _component(table, row + WIDTH, TANGENT, x, y, z) > 0:
        row += WIDTH
    while row > 0 and _component(table, row, TANGENT, x, y, z) < 0:
        row -= WIDTH
    ahead, aside, bend_radius = _component(table, row, TANGENT, x, y, z), 0.0, table[row + BEND_RADIUS]
    if bend_radius > 0:
        outward = bend_radius - _component(table, row, TURN, x, y, z)
        scale = bend_radius / np.sqrt(ahead * ahead + outward * outward)
        ahead, aside = ahead * scale, bend_radius - outward * scale
    x -= table[row + START] + ahead * table[row + TANGENT] + aside * table[row + TURN]
    y -= table[row + START + 1] + ahead * table[row + TANGENT + 1] + aside * table[row + TURN + 1]
    z -= table[row + START + 2] + ahead * table[row + TANGENT + 2] + aside * table[row + TURN + 2]
    return row, ahead, aside, x, y, z


@njit(cache=True, error_model="numpy")
def _on_ellipse(u: float, v: float, a: float, b: float) -> tuple[float, float]:
    """The nearest point of an ellipse with half axes a and b, to a point with u, v ≥ 0: by its osculating circles."""
    cos = sin = np.sqrt(0.5)
    for _ in range(4):
        x, y = (a * a - b * b) * cos**3 / a, (b * b - a * a) * sin**3 / b
        reach = np.hypot(a * cos - x, b * sin - y) / max(np.hypot(u - x, v - y), 1e-12)
        cos, sin = max(((u - x) * reach + x) / a, 0.0), max(((v - y) * reach + y) / b, 0.0)
        size = np.hypot(cos, sin)
        cos, sin = cos / size, sin / size
    return a * cos, b * sin


@njit(cache=True, error_model="numpy")
def _to_tee(x: float, y: float, z: float, radius: float) -> tuple[float, float, float, float]:
    """The clearance and the direction to the wall. The run is along x and the branch along y, from the tee's centre.

    The run's wall is where y ≤ |x| and the branch's where y ≥ |x|. They meet in a sharp edge: two half ellipses.
    """
    from_run, from_branch = max(np.hypot(y, z), 1e-12), max(np.hypot(x, z), 1e-12)
    faces_run, faces_branch = y * radius <= abs(x) * from_run, y * from_branch >= abs(x) * radius
    if faces_run and not (faces_branch and from_branch < from_run):
        return radius - from_run, 0.0, y / from_run, z / from_run
    if faces_branch:
        return radius - from_branch, x / from_branch, 0.0, z / from_branch
    along, across = _on_ellipse((abs(x) + y) / np.sqrt(2), abs(z), np.sqrt(2) * radius, radius)
    dx, dy, dz = np.copysign(along / np.sqrt(2), x) - x, along / np.sqrt(2) - y, np.copysign(across, z) - z
    distance = max(np.sqrt(dx * dx + dy * dy + dz * dz), 1e-12)
    return distance, dx / distance, dy / distance, dz / distance


@njit(cache=True, error_model="numpy")
def _tee_clearance(table: Any, row: int, x: float, y: float, z: float, normal: Any) -> float:
    run, branch, radius = row + TANGENT, row + TURN, table[row + RADIUS]
    side = (
        table[run + 1] * table[branch + 2] - table[run + 2] * table[branch + 1],
        table[run + 2] * table[branch] - table[run] * table[branch + 2],
        table[run] * table[branch + 1] - table[run + 1] * table[branch],
    )
    along, out = _component(table, row, TANGENT, x, y, z) - 2 * radius, _component(table, row, TURN, x, y, z)
    start = row + START
    across = (x - table[start]) * side[0] + (y - table[start + 1]) * side[1] + (z - table[start + 2]) * side[2]
    clearance, on_run, on_branch, on_side = _to_tee(along, out, across, radius)
    turns = np.sign(table[row + BEND_RADIUS])
    to_cap = table[row + DEAD_END] - turns * along - (1 - turns) * out
    if to_cap < clearance:
        clearance, on_run, on_branch, on_side = to_cap, turns, 1 - turns, 0.0
    for k in range(3):
        normal[k] = on_run * table[run + k] + on_branch * table[branch + k] + on_side * side[k]
    return clearance if clearance > -WALL_THICKNESS else NO_WALL


_POINTER = CPointer(float64)


@cfunc(float64(_POINTER, _POINTER, float64, float64, float64, _POINTER), cache=True, error_model="numpy")
def wall_clearance(table: Any, hint: Any, x: float, y: float, z: float, normal: Any) -> float:
    """See `Scene.clearance`. Both ends of the pipe are open."""
    row, ahead, _, dx, dy, dz = _nearest(table, int(hint[0]), x, y, z)
    hint[0] = row
    if table[row + DEAD_END] > 0:
        return _tee_clearance(table, row, x, y, z, normal)
    offset, radius = np.sqrt(dx * dx + dy * dy + dz * dz), table[row + RADIUS]
    if ahead < 0 or table[row + LENGTH] == 0:
        return NO_WALL
    slope = (table[row + WIDTH + RADIUS] - radius) / table[row + LENGTH]
    radius += slope * ahead
    if not 1e-9 < offset < radius + WALL_THICKNESS:
        return NO_WALL if offset > 1e-9 else radius
    normal[0], normal[1], normal[2] = dx / offset, dy / offset, dz / offset
    if slope == 0:
        return radius - offset
    tilt = 1 / np.sqrt(1 + slope * slope)
    for k in range(3):
        normal[k] = tilt * (normal[k] - slope * table[row + TANGENT + k])
    return tilt * (radius - offset)


@njit(cache=True)
def _follow(tables: Array, rows: Array, points: Array) -> Array:
    distances = np.empty(len(points))
    for i in range(len(points)):
        table = tables[i]
        row, ahead, aside, _, _, _ = _nearest(table, rows[i], points[i, 0], points[i, 1], points[i, 2])
        bend_radius = table[row + BEND_RADIUS]
        run = bend_radius * np.arctan2(ahead, bend_radius - aside) if bend_radius > 0 else ahead
        rows[i], distances[i] = row, table[row + DISTANCE] + run
    return distances


@njit(cache=True, inline="always")
def _row_at(table: Any, row: int, distance: float) -> int:
    while table[row + LENGTH] > 0 and distance > table[row + WIDTH + DISTANCE]:
        row += WIDTH
    while row > 0 and distance < table[row + DISTANCE]:
        row -= WIDTH
    return row


@njit(cache=True)
def _radii(tables: Array, rows: Array, distances: Array) -> Array:
    radii = np.empty(len(rows))
    for i, table in enumerate(tables):
        row = _row_at(table, rows[i], distances[i])
        radii[i] = table[row + RADIUS]
        if table[row + LENGTH] > 0:
            share = max(distances[i] - table[row + DISTANCE], 0) / table[row + LENGTH]
            radii[i] += share * (table[row + WIDTH + RADIUS] - radii[i])
    return radii


@njit(cache=True)
def _first_elbows(tables: Array, rows: Array, starts: Array, lengths: Array) -> Array:
    axes = np.zeros((len(rows), 3))
    for i, table in enumerate(tables):
        first, last = _row_at(table, rows[i], starts[i]), _row_at(table, rows[i], starts[i] + lengths[i])
        step = WIDTH if last >= first else -WIDTH
        for row in range(first, last + step, step):
            if table[row + BEND_RADIUS] > 0 and table[row + DEAD_END] == 0:
                axes[i] = np.cross(table[row + TANGENT : row + TURN], table[row + TURN : row + BEND_RADIUS])
                break
    return axes


@njit(cache=True)
def _points(tables: Array, rows: Array, distances: Array) -> Array:
    points = np.empty((*distances.shape, 3))
    for i in range(len(distances)):
        table, row = tables[i], rows[i]
        for j, distance in enumerate(distances[i]):
            row = _row_at(table, row, distance)
            ahead, aside, bend_radius = distance - table[row + DISTANCE], 0.0, table[row + BEND_RADIUS]
            if bend_radius > 0:
                angle = ahead / bend_radius
                ahead, aside = bend_radius * np.sin(angle), bend_radius * (1 - np.cos(angle))
            for k in range(3):
                points[i, j, k] = (
                    table[row + START + k] + ahead * table[row + TANGENT + k] + aside * table[row + TURN + k]
                )
    return points


class Followers:
    """One moving point in each of N pipes."""

    def __init__(self, count: int) -> None:
        self.tables = np.zeros((count, WIDTH))
        self.rows = np.zeros(count, dtype=np.int64)
        """Where, in its flat table, the piece that each point is in starts."""

    def restart(self, index: int, pipe: Pipe) -> None:
        """Put a point in the first piece of a new pipe."""
        if (missing := pipe.table.size - self.tables.shape[1]) > 0:
            self.tables = np.pad(self.tables, ((0, 0), (0, missing)))
        self.tables[index] = 0.0
        self.tables[index, : pipe.table.size] = pipe.table.ravel()
        self.rows[index] = 0

    def follow(self, points: Array) -> Array:
        """(N,) distances along the centrelines, of (N, 3) points that have moved little since the last call."""
        return _follow(self.tables, self.rows, np.array(points))

    def centreline(self, distances: Array) -> Array:
        """(N, P, 3) points at (N, P) distances."""
        return _points(self.tables, self.rows, distances)

    def radii(self, distances: Array) -> Array:
        """(N,) the pipes' at (N,) distances."""
        return _radii(self.tables, self.rows, distances)

    def first_elbows(self, starts: Array, lengths: Array) -> Array:
        """(N, 3) the unit axis of the first elbow within `lengths` from `starts`, or 0. A length may be negative."""
        return _first_elbows(self.tables, self.rows, starts, lengths)
