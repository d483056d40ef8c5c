"""A pipe's bends, tees and reducers, as an inspector lists them."""

from dataclasses import dataclass

import numpy as np

from pirate_description.pipe import DISTANCE, RADIUS, Pipe


@dataclass(frozen=True)
class Fitting:
    kind: str
    distance: float
    """Metres from the pipe's start to its middle."""
    diameter: float
    """Metres, after it."""
    angle: float
    """Degrees by which the way turns."""
    direction: float | None
    """As in a course file."""


def fittings(pipe: Pipe) -> list[Fitting]:
    rows = np.searchsorted(pipe.segment_numbers[:-1], np.arange(1, len(pipe.course.segments) + 2))
    listed = []
    for segment, first, last in zip(pipe.course.segments, pipe.table[rows[:-1]], pipe.table[rows[1:]], strict=True):
        place = float(first[DISTANCE] + last[DISTANCE]) / 2, 2 * float(last[RADIUS])
        if bend := segment.bend:
            listed.append(Fitting("bend", *place, bend.angle, bend.direction))
        elif tee := segment.tee:
            listed.append(Fitting(f"tee, {tee.take}", *place, 90 * (tee.take == "branch"), tee.direction))
        elif segment.reducer:
            listed.append(Fitting("reducer", *place, 0, None))
    return listed
