"""Compiled queries of a pipe's table.

Each starts from the piece that the point was last in, so its cost does not grow with the pipe. Tables are flat here,
because MuJoCo's collider has only a pointer.
"""

from typing import Any

import numpy as np
from numba import cfunc, float64, njit
from numba.types import CPointer

from crawlers_core.state import Array
from pirate_description.pipe import BEND_RADIUS, DISTANCE, LENGTH, RADIUS, START, TANGENT, TURN, WIDTH, Pipe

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


_POINTER = CPointer(float64)


@cfunc(float64(_POINTER, _POINTER, float64, float64, float64, _POINTER), cache=True, error_model="numpy")
def wall_clearance(table: Any, hint: Any, x: float, y: float, z: float, normal: Any) -> float:
    """See `Scene.clearance`. Both ends of the pipe are open."""
    row, ahead, _, x, y, z = _nearest(table, int(hint[0]), x, y, z)
    hint[0] = row
    offset = np.sqrt(x * x + y * y + z * z)
    if ahead < 0 or table[row + LENGTH] == 0 or not 1e-9 < offset < table[row + RADIUS] + WALL_THICKNESS:
        return NO_WALL if offset > 1e-9 else table[row + RADIUS]
    normal[0], normal[1], normal[2] = x / offset, y / offset, z / offset
    return table[row + RADIUS] - offset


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


@njit(cache=True)
def _points(tables: Array, rows: Array, distances: Array) -> Array:
    points = np.empty((*distances.shape, 3))
    for i in range(len(distances)):
        table, row = tables[i], rows[i]
        for j, distance in enumerate(distances[i]):
            while table[row + LENGTH] > 0 and distance > table[row + WIDTH + DISTANCE]:
                row += WIDTH
            while row > 0 and distance < table[row + DISTANCE]:
                row -= WIDTH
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
