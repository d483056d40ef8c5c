"""A course: a pipe as a user writes it down, in metres and degrees."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from crawlers_core.errors import InputError
from crawlers_core.files import AnyCase, Model, read_yaml, validate, within

MAX_SEGMENTS = 2000
MAX_LENGTH = 2000.0
STEEPEST = 0.5
"""The most that a reducer changes the diameter by, for each metre of its length."""

Diameter = Annotated[float, within(0.02, 1, "metres")]
Direction = Annotated[float, within(-360, 360, "degrees")]
"""About the pipe's axis, from "up" towards "left"."""


class Bend(Model):
    angle: Annotated[float, within(0.1, 360, "degrees")]
    radius: Annotated[float, within(0.01, 20, "metres")]
    """To the centreline."""
    direction: Direction = 0.0


class Reducer(Model):
    """A cone to another diameter, smaller or larger."""

    diameter: Diameter
    length: Annotated[float, within(0.01, 5, "metres")]


class Tee(Model):
    """An equal tee, a diameter from its centre to each end. The arm that is not taken is a dead end."""

    direction: Direction = 0.0
    """Of the branch."""
    take: Annotated[Literal["branch", "through"], AnyCase]


class Segment(Model):
    straight: Annotated[float, within(0.001, 100, "metres")] | None = None
    bend: Bend | None = None
    reducer: Reducer | None = None
    tee: Tee | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.straight, self.bend, self.reducer, self.tee].count(None) != 3:
            raise ValueError(
                "a segment is one of `straight`, `bend`, `reducer` and `tee`. Start each with its own dash."
            )
        return self


class Course(Model):
    diameter: Diameter
    start: Annotated[Literal["horizontal", "up", "down"], AnyCase] = "horizontal"
    friction: Annotated[float, within(0.05, 1.5, "a plain coefficient")] = 0.8
    segments: list[Segment] = Field(min_length=1, max_length=MAX_SEGMENTS)

    def as_file(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


def read_course(path: Path) -> Course:
    course = validate(Course, read_yaml(path), path)
    diameter = course.diameter
    for number, segment in enumerate(course.segments, 1):
        if segment.bend and segment.bend.radius <= diameter / 2:
            raise InputError(
                f"{path}, segment {number}: bend radius {segment.bend.radius:g} m is not more than the pipe's radius, "
                f"{diameter / 2:g} m. The radius is measured to the centreline; "
                f"a short-radius elbow for this pipe has {diameter:g}."
            )
        if reducer := segment.reducer:
            if reducer.length < (shortest := abs(reducer.diameter - diameter) / STEEPEST) - 1e-9:
                raise InputError(
                    f"{path}, segment {number}: this reducer is too steep. Make it {shortest:.3g} m long or more."
                )
            diameter = reducer.diameter
    return course
