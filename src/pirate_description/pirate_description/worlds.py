"""PIRATE in a pipe: where it starts, and where it has got through."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from crawlers_core.errors import InputError, unknown_name
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array
from crawlers_core.world import Scene, World
from pirate_description import wall
from pirate_description.course import MAX_LENGTH, read_course
from pirate_description.pipe import LENGTH, RADIUS, START, TANGENT, TURN, Pipe
from pirate_description.tiers import TIERS, Domain

LEAN_RANGE = math.radians(10), math.radians(65)
"""How steeply the links of a V may lean: any flatter and they rub, any steeper and the apex meets its end stop."""


@dataclass(frozen=True)
class PipeScene(Scene):
    pipe: Pipe
    goal: float
    """The base's distance along the pipe when the head, stretched out, would be at the far end."""

    @staticmethod
    def clearance() -> Any:
        from pirate_description.centreline import wall_clearance

        return wall_clearance

    def mesh(self) -> tuple[Array, Array]:
        return wall.mesh(self.pipe)

    def outline(self) -> list[Array]:
        return wall.outline(self.pipe)

    @cached_property
    def _stop_lines(self) -> tuple[Array, Array, Array]:
        """The goal and, for a robot that reverses, a step short of the start: their points, tangents and radii."""
        distances = np.array([self.goal, self.pipe.length - self.goal - 0.07])
        return *self.pipe.frames(distances)[:2], self.pipe.radii(distances)

    def at_end(self, base_position: Array) -> bool:
        points, tangents, radii = self._stop_lines
        offsets = base_position - points
        beyond = (offsets * tangents).sum(axis=1) * [1, -1] > 0
        return bool((beyond & (np.linalg.norm(offsets, axis=1) < 1.5 * radii)).any())

    def record(self) -> dict[str, Any]:
        return {"course": self.pipe.course.as_file()}


def place(spec: RobotSpec, pipe: Pipe, roll: float, source: object = "the course", twist: float = 0.0) -> PipeScene:
    """The robot just inside the pipe with both Vs touching the wall.

    It is rolled by `roll` rad about the pipe's axis, and its front by `twist` more.
    """
    from scipy.spatial.transform import Rotation  # slow to import, and the agent node never gets here

    link, wheel = float(spec.build["link_length"]), float(spec.build["wheel_radius"])
    head = spec.measures["head_length"]
    narrowest, widest = (2 * wheel + link * math.sin(lean) for lean in LEAN_RANGE)
    for piece, diameter in enumerate((2 * pipe.table[:, RADIUS]).tolist()):
        if not narrowest <= diameter <= widest:
            key = f"segment {pipe.segment_numbers[piece - 1]}, reducer" if piece else "diameter"
            raise InputError(
                f"{source}, {key}: this robot clamps in pipes of {narrowest:.3f} to {widest:.3f} m, "
                f"not {diameter:g} m. Change the diameter, or the robot with a build file."
            )
    radius = pipe.course.diameter / 2
    lean = math.asin(2 * (radius - wheel) / link)
    half = link / 2 + 2 * link * math.cos(lean)
    start, goal = half + wheel, pipe.length - 2.5 * link - head
    needed = start + half + head
    if not pipe.course.segments[0].straight or pipe.table[0, LENGTH] < needed:
        raise InputError(
            f"{source}, segment 1: the robot starts here, so it must be a straight of {needed:.2f} m or more."
        )
    if goal < start + 0.1:
        raise InputError(f"{source}: the pipe is hardly longer than the robot. Add {start + 0.1 - goal:.2f} m or more.")

    forward, first_up = pipe.table[0, TANGENT:TURN], pipe.table[0, TURN : TURN + 3]
    first_left = first_up[[1, 2, 0]] * forward[[2, 0, 1]] - first_up[[2, 0, 1]] * forward[[1, 2, 0]]  # np.cross is slow
    up = math.cos(roll) * first_up - math.sin(roll) * first_left
    left = math.cos(roll) * first_left + math.sin(roll) * first_up
    front = math.asin(math.sin(lean) * math.cos(twist)) if twist else lean  # it spans a chord, not the diameter
    bent = {"J1": 2 * lean, "J2": -lean, "J3": twist, "J4": -front, "J5": 2 * front, "J6": -front}
    return PipeScene(
        base_position=pipe.table[0, START:TANGENT] + start * forward - (radius - wheel) * up,
        base_orientation=Rotation.from_matrix(np.array([forward, left, up]).T).as_quat(),
        joint_positions=np.array([bent.get(name, 0.0) for name in spec.joint_names]),
        friction=pipe.course.friction,
        table=pipe.table,
        pipe=pipe,
        goal=goal,
    )


def _read_pipe(path: Path) -> Pipe:
    pipe = Pipe(read_course(path))
    if pipe.length > MAX_LENGTH:
        raise InputError(f"{path}: the pipe is {pipe.length:.0f} m long, over the limit of {MAX_LENGTH:.0f} m.")
    if crossing := pipe.crossing():
        raise InputError(
            f"{path}, segment {crossing[1]}: the pipe runs into segment {crossing[0]} here. "
            "Lengthen a straight or turn a bend another way."
        )
    return pipe


def pipe_world(spec: RobotSpec, name: str) -> World:
    """A tier by its name, or a course file. Either way the robot's roll is drawn from the seed."""
    tier = TIERS.get(name.lower())
    if tier is None and not (Path(name).suffix or Path(name).exists()):
        raise InputError(f"{unknown_name('world', name, TIERS)} Or give a course file.")
    fixed = None if tier else _read_pipe(Path(name))

    def draw(seed: int) -> Scene:
        rng = np.random.default_rng(seed)
        roll = rng.uniform(-np.pi, np.pi)
        twist = rng.uniform(-1, 1) if isinstance(tier, Domain) else 0.0
        return place(spec, fixed or TIERS[name.lower()](rng), roll, name, twist)

    return draw
