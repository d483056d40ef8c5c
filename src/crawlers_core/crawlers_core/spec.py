"""A robot as its URDF describes it: joints, servos and sensors."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel

from crawlers_core.errors import InputError, unknown_name
from crawlers_core.state import Array

Build = dict[str, float | str]
"""The value of every xacro argument."""

DEFAULT_FRICTION = 0.5
"""For a link with no <crawlers_friction> element."""


class Joint(BaseModel, frozen=True):
    """A joint and the servo that drives it, from its <limit> and its <crawlers_servo> element.

    Every servo is one law. In position mode the demand is `position_gain` × the position error, within ±`speed`;
    in velocity mode it is the command. The torque is `velocity_gain` × (demand − velocity) plus that term's integral
    × `integral_rate`, with both the integral and the sum kept within ±`effort`.
    """

    name: str
    servo: str
    mode: Literal["position", "velocity"]
    stop: Literal["hold", "squeeze"] = "hold"
    lower: float = -np.inf
    upper: float = np.inf
    speed: float
    effort: float
    stall_torque: float
    hold_torque: float
    no_load_speed: float
    rotor_inertia: float
    position_gain: float
    integral_rate: float
    spring_stiffness: float = 0.0
    spring_rest: float = 0.0
    rest: float = 0.0
    """rad: where the joint lies with no power."""
    drive_gain: float = 1.0
    """How much faster than the data sheet a voltage turns the motor. `identify` fits this and the next three."""
    friction: float = 0.0
    """N·m"""
    delay: float = 0.0
    """s from a command to its effect."""
    backlash: float = 0.0
    """rad by which the motor turns, on reversing, before the encoder does."""
    turn_lever: float | None = None
    """From <crawlers_drive>, on joints that propel the robot: the m/s that 1 rad/s of left turn adds here."""

    @property
    def velocity_gain(self) -> float:
        """N·m per rad/s: the slope of the motor's torque-speed line."""
        return self.stall_torque / self.no_load_speed


class Spring(BaseModel, frozen=True):
    """A joint with no servo, in SI units."""

    name: str
    stiffness: float
    damping: float
    armature: float


class Camera(BaseModel, frozen=True):
    """A square pinhole depth camera on an optical frame (z forward, x right, y down)."""

    link: str
    pixels: int
    field_of_view: float
    near: float
    far: float

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return float(self.pixels / 2 / np.tan(self.field_of_view / 2))

    def rays(self) -> Array:
        """(pixels², 3) through each pixel's centre, row by row, scaled so that z is 1."""
        offsets = (np.arange(self.pixels) + 0.5 - self.pixels / 2) / self.focal_length
        right, down = np.meshgrid(offsets, offsets)
        return np.stack([right, down, np.ones_like(right)], axis=-1).reshape(-1, 3)


def _number_or_name(text: str) -> float | str:
    return text if text[0].isalpha() else float(text)


class RobotSpec:
    """Everything is read from the URDF, so a node can rebuild the spec from `robot_description`."""

    def __init__(self, urdf: str) -> None:
        root = ET.fromstring(urdf)
        self.urdf = urdf
        self.name = root.attrib["name"]
        self.build: Build = {e.attrib["name"]: _number_or_name(e.attrib["value"]) for e in root.iter("crawlers_build")}
        self.measures = {e.attrib["name"]: float(e.attrib["value"]) for e in root.iter("crawlers_measure")}
        self.friction = {e.attrib["link"]: float(e.attrib["mu"]) for e in root.iter("crawlers_friction")}
        self.collisions = [(e.attrib["first"], e.attrib["second"]) for e in root.iter("crawlers_collision")]
        """The pairs of the robot's own links that can touch."""
        self.springs = [Spring.model_validate(e.attrib) for e in root.iter("crawlers_spring")]
        self.rail_height = self.measures.get("rail_height")
        """If it is set, base_link stays level at this height, and only slides along x."""
        limits = {j.attrib["name"]: limit.attrib for j in root.findall("joint") for limit in j.findall("limit")}
        imperfections = next((e.attrib for e in root.iter("crawlers_imperfections")), {})
        drives = {e.attrib["name"]: e.attrib for e in root.iter("crawlers_drive")}
        self.joints = tuple(
            Joint.model_validate(
                {**limits[name], "speed": limits[name]["velocity"], **imperfections, **drives.get(name, {}), **e.attrib}
            )
            for e in root.iter("crawlers_servo")
            for name in [e.attrib["name"]]
        )
        self.joint_names = [joint.name for joint in self.joints]
        self.camera = next((Camera.model_validate(e.attrib) for e in root.iter("crawlers_camera")), None)
        self.has_imu = root.find("link[@name='imu_link']") is not None
        self._columns: dict[str, Array] = {}

    def joint_named(self, name: str, place: str) -> str:
        """A joint's name from a user, who may have written it in any letter case."""
        for known in self.joint_names:
            if known.lower() == name.lower():
                return known
        raise InputError(f"{place}: {unknown_name('joint', name, self.joint_names)}")

    def with_joints(self, changes: Sequence[Mapping[str, object]]) -> "RobotSpec":
        """The same robot with other values for some of each joint's attributes. Its URDF does not show them."""
        changed = RobotSpec(self.urdf)
        changed.joints = tuple(
            joint.model_copy(update=change) for joint, change in zip(self.joints, changes, strict=True)
        )
        return changed

    def per_joint(self, attribute: str) -> Array:
        """(joints,) one attribute of every joint."""
        if attribute not in self._columns:
            self._columns[attribute] = np.array([getattr(joint, attribute) for joint in self.joints])
        return self._columns[attribute]

    @property
    def sensors(self) -> set[str]:
        return {"joints", "odom"} | ({"imu"} if self.has_imu else set()) | ({"depth"} if self.camera else set())

    @cached_property
    def turn_levers(self) -> Array:
        """(joints,) each joint's `turn_lever`, and NaN where it does not propel the robot."""
        return self.per_joint("turn_lever").astype(float)

    @cached_property
    def longest_lever(self) -> float:
        """0 for a robot that cannot turn."""
        return float(np.abs(np.nan_to_num(self.turn_levers)).max())

    @cached_property
    def top_cmd_vel(self) -> Array:
        """(2,) m/s and rad/s that the unloaded servos would give, going straight and turning on the spot."""
        speed = self.measures.get("top_speed") or self.measures.get("rim_speed", 1.0)
        return np.array([speed, speed / self.longest_lever if self.longest_lever else 1.0])

    @cached_property
    def by_position(self) -> Array:
        """(joints,) bool: in position mode."""
        return self.per_joint("mode") == "position"

    @cached_property
    def position_range(self) -> Array:
        """(2, joints) rad; infinite for wheels."""
        return np.stack([self.per_joint("lower"), self.per_joint("upper")])

    @cached_property
    def command_range(self) -> Array:
        """(2, joints) the lowest and the highest command."""
        speed = self.per_joint("speed")
        return np.where(self.by_position, self.position_range, [-speed, speed])

    @cached_property
    def command_middle(self) -> Array:
        return self.command_range.mean(axis=0)

    @cached_property
    def full_scale(self) -> Array:
        """(joints,) from the middle of a command's range to its end."""
        return self.command_range[1] - self.command_middle
