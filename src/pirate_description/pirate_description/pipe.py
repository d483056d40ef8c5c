"""A course's geometry: a centreline of straights and arcs, and the radius along it."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from crawlers_core.state import Array
from pirate_description.course import Bend, Course

# A pipe's table has a row for each piece, and a last row of length 0 for the far end. Its columns:
START, TANGENT, TURN = 0, 3, 6
"""Three columns each: where the piece starts, its direction there, and the direction that it bends in."""
BEND_RADIUS, LENGTH, DISTANCE, RADIUS = 9, 10, 11, 12
"""The bend radius is 0 on a straight. The distance along the centreline, and the radius, are at the piece's start."""
DEAD_END = 13
"""0 unless the piece is a tee: then how far its dead end runs from its centre. A tee's turn is towards its branch, and
the centreline into a branch is a quarter circle from end to end."""
WIDTH = 14
DEAD_END_DIAMETERS = 3

# Rows: the tangent, "up" and "left".
FIRST_FRAME = {
    "horizontal": [[1.0, 0, 0], [0, 0, 1], [0, 1, 0]],
    "up": [[0.0, 0, 1], [-1, 0, 0], [0, 1, 0]],
    "down": [[0.0, 0, -1], [-1, 0, 0], [0, -1, 0]],
}


def carried(angle: float, direction: float) -> Array:
    """What a bend does to the rows of a frame. Both are in rad."""
    cos, sin, across, along = math.cos(angle), math.sin(angle), math.sin(direction), math.cos(direction)
    to_bend = np.array([[1, 0, 0], [0, along, across], [0, -across, along]])
    return to_bend.T @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] @ to_bend


class Pipe:
    def __init__(self, course: Course, origin: ArrayLike = (0, 0, 0), heading: float = 0.0) -> None:
        """It starts at `origin`, and is turned by `heading` rad about the vertical."""
        self.course = course
        radius = course.diameter / 2
        cos, sin = math.cos(heading), math.sin(heading)
        frame = np.array(FIRST_FRAME[course.start]) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
        point, distance = np.array(origin, dtype=float), 0.0
        rows: list[list[float]] = []
        self._ups: list[Array] = []
        self.segment_numbers: list[int] = []

        def add(number: int, turn: Array, bend_radius: float, length: float, dead_end: float = 0.0) -> None:
            nonlocal distance
            axes = [*point.tolist(), *frame[0].tolist(), *turn.tolist()]
            rows.append([*axes, bend_radius, length, distance, radius, dead_end])
            self._ups.append(frame[1])
            self.segment_numbers.append(number)
            distance += length

        for number, segment in enumerate(course.segments, 1):
            bend, tee, reducer = segment.bend, segment.tee, segment.reducer
            dead_end = 2 * radius * DEAD_END_DIAMETERS if tee else 0.0
            if tee and tee.take == "branch":
                bend = Bend(angle=90, radius=2 * radius, direction=tee.direction)
            if not bend:
                length = segment.straight or (reducer.length if reducer else 4 * radius)
                direction = math.radians(tee.direction if tee else 0.0)
                add(number, math.cos(direction) * frame[1] + math.sin(direction) * frame[2], 0.0, length, dead_end)
                point, radius = point + length * frame[0], reducer.diameter / 2 if reducer else radius
            else:
                # Within a quarter turn, the planes at a piece's ends tell which piece a point is in.
                pieces = math.ceil(bend.angle / 90)
                angle, direction = math.radians(bend.angle / pieces), math.radians(bend.direction)
                cos, sin, carry = math.cos(angle), math.sin(angle), carried(angle, direction)
                for _ in range(pieces):
                    turn = np.array([0, math.cos(direction), math.sin(direction)]) @ frame
                    add(number, turn, bend.radius, bend.radius * angle, dead_end)
                    point = point + bend.radius * (sin * frame[0] + (1 - cos) * turn)
                    frame = carry @ frame
        add(len(course.segments), frame[1], 0.0, 0.0)
        self.length = distance
        self.table = np.array(rows)

    def _pieces(self, distances: Array) -> Array:
        return np.maximum(np.searchsorted(self.table[:, DISTANCE], distances, side="right") - 1, 0)

    def _along(self, distances: Array) -> tuple[Array, Array, Array, Array]:
        """Points, tangents and turn directions, each (P, 3), and the pieces that they are in."""
        pieces = self._pieces(distances)
        rows = self.table[pieces]
        tangent, turn, bend_radius = rows[:, TANGENT:TURN], rows[:, TURN:BEND_RADIUS], rows[:, [BEND_RADIUS]]
        run = distances[:, None] - rows[:, [DISTANCE]]
        angle = run / np.where(bend_radius > 0, bend_radius, np.inf)
        cos, sin = np.cos(angle), np.sin(angle)
        ahead = np.where(bend_radius > 0, bend_radius * sin, run)
        points = rows[:, START:TANGENT] + ahead * tangent + bend_radius * (1 - cos) * turn
        return points, cos * tangent + sin * turn, cos * turn - sin * tangent, pieces

    def frames(self, distances: Array) -> tuple[Array, Array, Array]:
        """The centreline's points, tangents and "up" directions at (P,) distances along it; each (P, 3)."""
        points, tangents, turns, pieces = self._along(distances)
        first_ups, first_turns = np.array(self._ups)[pieces], self.table[pieces, TURN:BEND_RADIUS]
        share = (first_ups * first_turns).sum(axis=1, keepdims=True)
        return points, tangents, first_ups + share * (turns - first_turns)

    def crossing(self) -> tuple[int, int] | None:
        """The numbers of two segments that run into each other, if any do."""
        from scipy.spatial import cKDTree  # slow to import, and most users of a description never get here

        step = self.table[:, RADIUS].min() / 2
        distances = np.append(np.arange(0, self.length, step), self.length)
        points, _, _, pieces = self._along(distances)
        # For each point: its piece, its distance along the centreline, and then into a dead end.
        marks = [np.column_stack([points, pieces, distances, np.zeros_like(distances)])]
        for piece in np.flatnonzero(self.table[:, DEAD_END]):
            row = self.table[piece]
            (centre, _, _, dead), depths = tee_axes(row), np.arange(row[DEAD_END], 0, -step)
            along = np.tile([piece, row[DISTANCE] + row[LENGTH] / 2], (len(depths), 1))
            marks.append(np.column_stack([centre + depths[:, None] * dead, along, depths]))
        points, (pieces, distances, depths) = np.vstack(marks)[:, :3], np.vstack(marks)[:, 3:].T
        radii = self.radii(distances)
        pairs = cKDTree(points).query_pairs(2 * radii.max(), output_type="ndarray")
        first, second = pairs.T
        reach = radii[first] + radii[second]
        sign = np.where(distances[first] == distances[second], -1, 1)
        between = np.abs(distances[first] - distances[second]) + np.abs(depths[first] + sign * depths[second])
        # Round the tightest bend there can be, points half a turn apart are a diameter apart.
        touching = np.linalg.norm(points[first] - points[second], axis=1) <= reach
        apart = np.sort(pieces[pairs[touching & (between > math.pi * reach / 2)]].astype(int), axis=1)
        if not len(apart):
            return None
        earlier, later = apart[apart[:, 1].argmin()]
        return self.segment_numbers[earlier], self.segment_numbers[later]

    def stations(self, spacing: float, angle: float, pieces: slice = slice(None)) -> Array:
        """Distances of the pieces' ends, and between them at most `spacing` apart or, in bends, `angle` apart."""
        rows = self.table[pieces]
        stations = [rows[:1, DISTANCE]]
        for row, following in pairwise(rows):
            step = row[BEND_RADIUS] * angle or spacing
            count = math.ceil(row[LENGTH] / step - 1e-9)
            stations.append(np.linspace(row[DISTANCE], following[DISTANCE], count + 1)[1:])
        return np.concatenate(stations)

    def radii(self, distances: Array) -> Array:
        return np.interp(distances, self.table[:, DISTANCE], self.table[:, RADIUS])


def tee_axes(row: Array) -> tuple[Array, Array, Array, Array]:
    """A tee's centre, the directions of its run and of its branch, and that of its dead end."""
    run, branch = row[TANGENT:TURN], row[TURN:BEND_RADIUS]
    return row[START:TANGENT] + 2 * row[RADIUS] * run, run, branch, run if row[BEND_RADIUS] else branch
