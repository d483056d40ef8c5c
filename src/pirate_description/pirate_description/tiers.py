"""Families of courses, drawn from a seed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pirate_description.course import Bend, Course, Reducer, Segment, Tee
from pirate_description.pipe import Pipe

Range = tuple[float, float]
END = Segment(straight=0.8)
STARTS: tuple[Literal["horizontal", "up", "down"], ...] = "horizontal", "up", "down"


def _static(rng: np.random.Generator) -> Pipe:
    """The thesis's course: horizontal, a bend up, a bend left."""
    up, left = (Segment(bend=Bend(angle=90, radius=0.3, direction=direction)) for direction in (0, 90))
    return Pipe(Course(diameter=0.1, segments=[END, up, END, left, END]))


def _riser(rng: np.random.Generator) -> Pipe:
    """The thesis's test of feasibility: horizontal, and a bend up."""
    return Pipe(Course(diameter=0.1, segments=_static(rng).course.segments[:3]))


def _uncrossed(draw: Callable[[np.random.Generator], Course], rng: np.random.Generator) -> Pipe:
    while (pipe := Pipe(draw(rng))).crossing():
        pass
    return pipe


@dataclass(frozen=True)
class Plant:
    """Ten features: elbows of short to long radius, reducers and tees."""

    shares: tuple[float, float, float] = 0.6, 0.8, 0.9
    """Cumulative: of elbows, reducers, and tees to be turned into. The rest are tees to be driven through."""
    straight: Range = 0.4, 0.8
    first: float = 0.8

    def __call__(self, rng: np.random.Generator) -> Pipe:
        return _uncrossed(self._course, rng)

    def _course(self, rng: np.random.Generator) -> Course:
        first = diameter = rng.uniform(0.08, 0.12)
        segments, (elbows, reducers, branches) = [Segment(straight=self.first)], self.shares
        for lot, direction in zip(rng.random(10), rng.uniform(-180, 180, 10), strict=True):
            if lot < elbows:
                bend = Bend(angle=rng.uniform(22.5, 90), radius=diameter * rng.uniform(1, 1.5), direction=direction)
                feature = Segment(bend=bend)
            elif lot < reducers:
                diameter = 0.08 + (diameter - 0.08 + rng.uniform(0.01, 0.03)) % 0.04  # by a centimetre or more
                feature = Segment(reducer=Reducer(diameter=diameter, length=rng.uniform(0.1, 0.15)))
            else:
                feature = Segment(tee=Tee(direction=direction, take="branch" if lot < branches else "through"))
            segments += [feature, Segment(straight=rng.uniform(*self.straight))]
        start, friction = STARTS[rng.integers(3)], rng.uniform(0.5, 1.0)
        return Course(diameter=first, start=start, friction=friction, segments=[*segments[:-1], END])


@dataclass(frozen=True)
class RandomTier:
    """Bends in any direction from any start, with 0.8 m of straight at each end."""

    radius: Range
    """In diameters."""
    straight: Range
    bends: int = 5
    diameter: Range = (0.1, 0.1)
    friction: Range = (0.8, 0.8)

    def __call__(self, rng: np.random.Generator) -> Pipe:
        return _uncrossed(self._course, rng)

    def _course(self, rng: np.random.Generator) -> Course:
        diameter, segments = rng.uniform(*self.diameter), [END]
        for _ in range(self.bends):
            bend = Bend(angle=90, radius=diameter * rng.uniform(*self.radius), direction=rng.uniform(-180, 180))
            segments += [Segment(bend=bend), Segment(straight=rng.uniform(*self.straight))]
        return Course(
            diameter=diameter,
            start=STARTS[rng.integers(3)],
            friction=rng.uniform(*self.friction),
            segments=[*segments[:-1], END],
        )


@dataclass(frozen=True)
class Domain:
    """A piece of a `sharp` course for a sub-policy to learn in, put anywhere so that its position says nothing."""

    straight: Range
    bend: bool = False

    def __call__(self, rng: np.random.Generator) -> Pipe:
        segments = [Segment(straight=rng.uniform(*self.straight))]
        if self.bend:
            segments += [Segment(bend=Bend(angle=90, radius=0.1, direction=rng.uniform(-180, 180))), END]
        course = Course(diameter=0.1, start=STARTS[rng.integers(3)], segments=segments)
        return Pipe(course, rng.uniform(-2, 2, 3), rng.uniform(-np.pi, np.pi))


TIERS: dict[str, Callable[[np.random.Generator], Pipe]] = {
    "riser": _riser,
    "static": _static,
    "wide": RandomTier(radius=(3, 3), straight=(0.5, 0.8)),
    "sharp": RandomTier(radius=(1, 1), straight=(0.5, 0.8)),
    "tight": RandomTier(radius=(1, 3), straight=(0.05, 0.2)),
    "plant": Plant(),
    # For training: little time on straights, and enough variety that a policy does not fit one simulator.
    "drill": RandomTier(
        radius=(0.95, 1.3), straight=(0.15, 0.5), bends=8, diameter=(0.095, 0.105), friction=(0.45, 0.9)
    ),
    "tees": Plant(shares=(0.1, 0.17, 0.7), straight=(0.4, 0.55), first=0.65),
    "straight": Domain(straight=(1.0, 1.4)),
    "entry": Domain(straight=(0.45, 0.55), bend=True),
}
