"""The course that a robot went through, from its track: the bends, tees and reducers, by distance."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import find_peaks

from crawlers_core.rotations import unit
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from pirate_description.course import MAX_SEGMENTS, STEEPEST, Bend, Course, Reducer, Segment, Tee
from pirate_description.openings import branches, goes_on
from pirate_description.pipe import FIRST_FRAME, Pipe, carried
from pirate_description.track import STEP, Track, read_track

LEAST_BEND, LEAST_REDUCER = math.radians(12), 0.006
"""The robot's own sway hides smaller ones."""
MOST_BEND = math.radians(130)
"""The two ends of a U do not show its plane, so it is mapped in halves."""
REDUCER_LENGTH = 0.12
"""It is too short to measure, beside the robot's length."""
FIRST_STRAIGHT = 0.55
"""Metres that a simulated robot needs to start in."""


@dataclass(frozen=True)
class _Feature:
    middle: float
    length: float
    towards: Array | None = None
    """Where the pipe goes after a turn, or where a branch leaves a pipe that goes straight on."""
    diameter: float | None = None
    """After a reducer."""
    take: str | None = None


def _angles(first: Array, second: Array) -> Array:
    return np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(axis=-1))


def _calm_places(smoothed: Array, reach: int) -> list[Array]:
    """For each stretch between two turns, the indices at which the robot held its heading."""
    padded = np.pad(smoothed, [(reach, reach), (0, 0)], mode="edge")
    turning = _angles(padded[: -2 * reach], padded[2 * reach :])
    peaks = find_peaks(np.pad(turning, 1), prominence=LEAST_BEND / 2, distance=2 * reach)[0] - 1
    stretches: list[Array] = []
    for first, last in pairwise([0, *peaks, len(turning) - 1]):
        calm = first + np.flatnonzero(turning[first : last + 1] <= turning[first : last + 1].min() + LEAST_BEND / 4)
        ends = [smoothed[part].sum(axis=0) for part in (calm[: 2 * reach], calm[-2 * reach :])]
        parts = [calm[_angles(smoothed[calm], end) < LEAST_BEND / 4] for end in ends]
        # A sweeping bend makes no peak, but shows in the stretch's two ends.
        swept = _angles(*ends) > LEAST_BEND and all(map(len, parts)) and parts[0][-1] < parts[1][0]
        stretches += parts if swept else [calm]
    return stretches


def _straights(tangents: Array, reach: int) -> list[tuple[Array, Array]]:
    """The indices and the direction of each."""
    smoothed = gaussian_filter1d(tangents, 3, axis=0)
    found: list[tuple[Array, Array]] = []
    for calm in _calm_places(smoothed, reach):
        direction = tangents[calm].sum(axis=0)
        if found and _angles(found[-1][1], direction) < LEAST_BEND:  # a tee that is driven through only jolts it
            calm, direction = np.append(found[-1][0], calm), found.pop()[1] + direction
        elif found and _angles(found[-1][1], direction) > MOST_BEND:
            middle = (found[-1][0][-1] + calm[0]) // 2
            found.append((np.array([middle]), smoothed[middle]))
        found.append((calm, direction))
    return [(places, unit(direction)) for places, direction in found]


def _bend(tangents: Array, places: Array, before: Array, after: Array, reach: int) -> tuple[float, float]:
    """The middle and the length of the arc that turns the robot's chord most as it was seen to turn."""
    aside = unit(after - before * (before @ after))
    shares = np.clip(np.arctan2(tangents @ aside, tangents @ before) / _angles(before, after), -0.2, 1.2)
    middle = float(np.clip(places[-1] - STEP * shares.sum(), places[0], places[-1]))
    lengths = np.geomspace(0.02, max(places[-1] - places[0], 0.02), 30)
    arcs = uniform_filter1d(np.clip((places - middle) / lengths[:, None] + 0.5, 0, 1), 2 * reach, mode="nearest")
    return middle, float(lengths[np.square(arcs - shares).sum(axis=1).argmin()])


def _steps(places: Array, diameters: Array) -> list[tuple[float, float]]:
    """Where each diameter begins, and what it is."""
    steps, waiting = [], [(0, len(places))]
    while waiting:
        first, last = waiting.pop()
        own, counts = diameters[first:last], np.arange(1, last - first)
        sums = (own - own.mean()).cumsum()[:-1]
        room = np.minimum(places[first + 1 : last] - places[first], places[last - 1] - places[first : last - 1])
        merits = np.abs(sums) / np.sqrt(counts * counts[::-1]) * (room > 0.15) * (np.minimum(counts, counts[::-1]) > 5)
        if merits.any():
            cut = first + 1 + int(merits.argmax())
            if abs(np.median(diameters[first:cut]) - np.median(diameters[cut:last])) > LEAST_REDUCER / 3:
                waiting += [(cut, last), (first, cut)]
                continue
        steps.append((first, last))
    joined = steps[:1]
    for first, last in steps[1:]:
        change = np.median(diameters[first:last]) - np.median(diameters[slice(*joined[-1])])
        if abs(change) < LEAST_REDUCER or places[last - 1] - places[first] < 0.3:
            joined[-1] = joined[-1][0], last
        else:
            joined.append((first, last))
    return [(float(places[max(a - 1, 0) : a + 1].mean()), float(np.median(diameters[a:b]))) for a, b in joined]


def _features(track: Track, end: float) -> tuple[Array, float, list[_Feature]]:
    """The first direction and diameter, and all that follows."""
    places = np.arange(0, end + STEP, STEP)
    tangents = np.column_stack([np.interp(places, track.along, each) for each in track.tangents.T])
    reach = round(float(np.median(track.reach)) / STEP)
    straights, bends = _straights(tangents, reach), []
    for (earlier, before), (later, after) in pairwise(straights):
        span = slice(max(earlier[-1] - reach, earlier[0]), min(later[0] + reach, later[-1]) + 1)
        bends.append(_Feature(*_bend(tangents[span], places[span], before, after, reach), after))

    at = (track.along[:, None] + np.outer(track.reach, [-1, 1])).ravel()
    order = np.argsort(at)
    at, spans = at[order], track.diameters.ravel()[order]
    usable = np.isfinite(spans)
    for bend in bends:
        usable[slice(*np.searchsorted(at, bend.middle + (bend.length / 2 + 0.05) * np.array([-1, 1])))] = False
    steps = _steps(at[usable], spans[usable]) if usable.any() else [(0.0, float(np.nanmedian(spans)))]
    starts, diameters = np.transpose(steps)

    def radius_at(where: Any) -> Any:
        return diameters[np.maximum(np.searchsorted(starts, where) - 1, 0)] / 2

    features = [
        _Feature(start, max(REDUCER_LENGTH, abs(diameter - previous) / STEEPEST + STEP), diameter=diameter)
        for (_, previous), (start, diameter) in pairwise(steps)
    ]

    firsts = [0.0, *(bend.middle + bend.length / 2 for bend in bends)]
    lasts = [*(bend.middle - bend.length / 2 - 0.03 for bend in bends), end - 0.1]
    for first, last, (_, direction) in zip(firsts, lasts, straights, strict=True):
        for place, towards in branches(track, first, last, direction, radius_at):
            features.append(_Feature(place, 4 * radius_at(place), towards, take="through"))
    for first, ((_, before), (_, after)), bend in zip(firsts, pairwise(straights), bends, strict=False):
        radius, square = radius_at(bend.middle), abs(_angles(before, after) - math.pi / 2) < 0.3
        corner = bend.middle + (2 - math.pi / 2) * radius
        forks = square and bend.length < 0.35 and goes_on(track, first, corner, before, radius)
        features.append(_Feature(bend.middle, math.pi * radius, after, take="branch") if forks else bend)
    return straights[0][1], float(diameters[0]), sorted(features, key=lambda feature: feature.middle)


def _segment(feature: _Feature, frame: Array, diameter: float) -> tuple[Segment, float, Array]:
    """As a course file has it, with its length and the frame that it leaves."""
    if feature.diameter:
        reducer = Reducer(diameter=round(feature.diameter, 3), length=round(feature.length, 2))
        return Segment(reducer=reducer), reducer.length, frame
    along, upward, leftward = frame @ feature.towards
    direction = round(math.degrees(math.atan2(leftward, upward)))
    if feature.take:
        angle, length = 90 * (feature.take == "branch"), feature.length
        segment = Segment(tee=Tee.model_validate({"direction": direction, "take": feature.take}))
    else:
        angle = max(round(math.degrees(math.atan2(math.hypot(upward, leftward), along))), 1)
        radius = round(min(max(feature.length / math.radians(angle), diameter), 20), 3)
        segment, length = (
            Segment(bend=Bend(angle=angle, radius=radius, direction=direction)),
            radius * math.radians(angle),
        )
    return segment, length, carried(math.radians(angle), math.radians(direction)) @ frame


def survey(spec: RobotSpec, states: State) -> Pipe | None:
    """As far as the head got, from one robot's states in order of time. None if it went nowhere, or never clamped."""
    track, ahead = read_track(spec, states), 2.5 * float(spec.build["link_length"]) + spec.measures["head_length"]
    if not track or track.along[-1] - track.along[0] < 0.2 or not np.isfinite(track.diameters).any():
        return None
    heading, first_diameter, features = _features(track, end := track.along[-1] + ahead)
    start = "horizontal" if abs(heading[2]) < math.sqrt(0.5) else "up" if heading[2] > 0 else "down"
    up = np.array(FIRST_FRAME[start][1])
    up = unit(up - heading * (up @ heading))
    frame, diameter, at = np.array([heading, up, np.cross(up, heading)]), round(first_diameter, 3), 0.0
    segments: list[Segment] = []
    for feature in features:
        segment, length, frame = _segment(feature, frame, diameter)
        diameter = segment.reducer.diameter if segment.reducer else diameter
        run = max(feature.middle - length / 2 - at, 0 if segments else FIRST_STRAIGHT)
        segments += [*_straight(run), segment]
        at += run + length
    segments += _straight(max(end - at, 0.1 if segments else FIRST_STRAIGHT + 0.1))
    course = {"diameter": round(first_diameter, 3), "start": start, "segments": segments[:MAX_SEGMENTS]}
    return Pipe(Course.model_validate(course))


def _straight(length: float) -> list[Segment]:
    pieces = math.ceil((length - STEP / 2) / 100)  # the longest that a segment may be
    return [Segment(straight=round(length / max(pieces, 1), 2) or STEP) for _ in range(pieces)]
