"""A course's geometry: a tube round a centreline of straights and arcs."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from crawlers_core.state import Array
from pirate_description.course import Course

# A pipe's table has a row for each piece, and a last row of length 0 for the far end. Its columns:
START, TANGENT, TURN = 0, 3, 6
"""Three columns each: where the piece starts, its direction there, and the direction that it bends in."""
BEND_RADIUS, LENGTH, DISTANCE, RADIUS = 9, 10, 11, 12
"""The bend radius is 0 on a straight. The distance is along the centreline to the piece's start."""
WIDTH = 13

# Rows: the tangent, "up" and "left".
_FIRST_FRAME = {
    "horizontal": [[1.0, 0, 0], [0, 0, 1], [0, 1, 0]],
    "up": [[0.0, 0, 1], [-1, 0, 0], [0, 1, 0]],
    "down": [[0.0, 0, -1], [-1, 0, 0], [0, -1, 0]],
}
SIDES = 32
RING_ANGLE = math.radians(7.5)


class Pipe:
    def __init__(self, course: Course, origin: ArrayLike = (0, 0, 0), heading: float = 0.0) -> None:
        """It starts at `origin`, and is turned by `heading` rad about the vertical."""
        self.course = course
        self.radius = course.diameter / 2
        cos, sin = math.cos(heading), math.sin(heading)
        frame = np.array(_FIRST_FRAME[course.start]) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
        point, distance = np.array(origin, dtype=float), 0.0
        rows: list[list[float]] = []
        self._ups: list[Array] = []
        self._segment_numbers: list[int] = []

        def add(number: int, turn: Array, bend_radius: float, length: float) -> None:
            nonlocal distance
            rows.append(
                [*point.tolist(), *frame[0].tolist(), *turn.tolist(), bend_radius, length, distance, self.radius]
            )
            self._ups.append(frame[1])
            self._segment_numbers.append(number)
            distance += length

        for number, segment in enumerate(course.segments, 1):
            if segment.straight:
                add(number, frame[1], 0.0, segment.straight)
                point = point + segment.straight * frame[0]
            elif bend := segment.bend:
                # Within a quarter turn, the planes at a piece's ends tell which piece a point is in.
                pieces = math.ceil(bend.angle / 90)
                angle, direction = math.radians(bend.angle / pieces), math.radians(bend.direction)
                cos, sin, across, along = math.cos(angle), math.sin(angle), math.sin(direction), math.cos(direction)
                to_bend = np.array([[1, 0, 0], [0, along, across], [0, -across, along]])
                carry = to_bend.T @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] @ to_bend
                for _ in range(pieces):
                    turn = to_bend[1] @ frame
                    add(number, turn, bend.radius, bend.radius * angle)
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

        distances = np.append(np.arange(0, self.length, self.radius / 2), self.length)
        points, _, _, pieces = self._along(distances)
        pairs = cKDTree(points).query_pairs(2 * self.radius, output_type="ndarray")
        # Round the tightest bend there can be, points half a turn apart are a diameter apart.
        apart = pairs[distances[pairs[:, 1]] - distances[pairs[:, 0]] > math.pi * self.radius]
        if not len(apart):
            return None
        first, second = pieces[apart[apart[:, 1].argmin()]]
        return self._segment_numbers[first], self._segment_numbers[second]

    def stations(self, spacing: float, angle: float) -> Array:
        """Distances of the pieces' ends, and between them at most `spacing` apart or, in bends, `angle` apart."""
        stations = [np.zeros(1)]
        for row, following in pairwise(self.table):
            step = row[BEND_RADIUS] * angle or spacing
            count = math.ceil(row[LENGTH] / step - 1e-9)
            stations.append(np.linspace(row[DISTANCE], following[DISTANCE], count + 1)[1:])
        return np.concatenate(stations)

    def rings(self, distances: Array, sides: int, radius: float) -> Array:
        """(P, sides, 3) circles round the centreline, with no twist from one to the next."""
        points, tangents, ups = (vectors[:, None] for vectors in self.frames(distances))
        angles = 2 * np.pi * (np.arange(sides)[:, None] + 0.5) / sides
        return points + radius * (np.cos(angles) * ups + np.sin(angles) * np.cross(tangents, ups))

    def mesh(self) -> tuple[Array, Array]:
        """Vertices and inward-facing triangles. Corners lie as far outside the true wall as flats lie inside."""
        rings = self.rings(self.stations(0.1, RING_ANGLE), SIDES, 2 * self.radius / (1 + math.cos(math.pi / SIDES)))
        index = np.arange(rings.size // 3).reshape(-1, SIDES)
        here, there = index[:-1], index[1:]
        here_next, there_next = np.roll(here, -1, axis=1), np.roll(there, -1, axis=1)
        triangles = [
            np.stack(corners, axis=-1) for corners in ((here, there_next, here_next), (here, there, there_next))
        ]
        return rings.reshape(-1, 3), np.concatenate(triangles).reshape(-1, 3)
