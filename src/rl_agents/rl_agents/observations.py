"""Observation terms: pure functions from what N robots sense to (N, k) numbers."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from crawlers_core import topics
from crawlers_core.errors import InputError, unknown_name
from crawlers_core.files import lower_keys
from crawlers_core.rotations import into_body, to_euler, to_matrices
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from pirate_description.high_level import ROLL
from pirate_description.posture import Posture, posture
from pirate_description.reversal import into_front
from rl_agents.actions.grid import GRID_SIDE, grid_cells
from rl_agents.memory import Memory

TRAIL_PLACES = np.array([0.08, 0.16, 0.25, 0.37, 0.5])
"""Metres back from the base."""


@dataclass(frozen=True)
class Senses:
    spec: RobotSpec
    state: State
    memory: Memory

    @cached_property
    def posture(self) -> Posture:
        """PIRATE's, which needs the sensor `odom`."""
        return posture(self.spec, self.state)

    @cached_property
    def nearness(self) -> Array:
        """Where the image is NaN, that of a neighbouring pixel."""
        image = 0.1 / np.maximum(self.state.depth, 0.1 / 3)
        neighbours = np.minimum(np.arange(image.shape[1]) ^ 1, image.shape[1] - 1)
        image = np.where(np.isnan(image), image[:, :, neighbours], image)
        return np.nan_to_num(np.where(np.isnan(image), image[:, neighbours], image))


@dataclass(frozen=True)
class Observation:
    function: Callable[..., Array]
    sensor: str | None
    choices: Callable[..., int] | None
    """For a term that is one whole number, which a table can use: how many values it takes, given its options."""


OBSERVATIONS: dict[str, Observation] = {}


def observation(sensor: str | None, choices: Callable[..., int] | None = None) -> Callable[..., Any]:
    """Register a term under its function's name. Further arguments are a recipe's options: positive whole numbers."""
    if sensor not in (None, *topics.BY_SENSOR):
        raise ValueError(f"write @observation(SENSOR), with None or one of {', '.join(map(repr, topics.BY_SENSOR))}.")

    def register(function: Callable[..., Array]) -> Callable[..., Array]:
        OBSERVATIONS[function.__name__] = Observation(function, sensor, choices)
        return function

    return register


@observation("joints")
def joint_positions(senses: Senses) -> Array:
    """rad, leaving out wheels."""
    return senses.state.joint_positions[:, np.isfinite(senses.spec.position_range[0])]


@observation("joints")
def joint_velocities(senses: Senses) -> Array:
    """rad/s"""
    return senses.state.joint_velocities


@observation("joints")
def joint_efforts(senses: Senses) -> Array:
    """N·m"""
    return senses.state.joint_efforts


@observation("imu")
def gravity(senses: Senses) -> Array:
    """The unit vector that points down, in imu_link."""
    return -to_matrices(senses.state.imu_orientation)[:, 2]


@observation("imu")
def angular_velocity(senses: Senses) -> Array:
    """rad/s in imu_link."""
    return senses.state.imu_angular_velocity


def _blocks(images: Array, size: int) -> Array:
    """(N, size², k) the pixels that make up each of a coarser image's."""
    count, pixels, _ = images.shape
    if pixels % size:
        raise InputError(f"the depth term's size, {size}, must divide the build's depth_pixels, {pixels}.")
    return images.reshape(count, size, pixels // size, size, -1).swapaxes(2, 3).reshape(count, size * size, -1)


@observation("depth")
def depth(senses: Senses, size: int = 8) -> Array:
    """The logarithm of depth, from 1 cm to 1 m, averaged down to `size` × `size`. An invalid pixel counts as far."""
    return _blocks(np.log(np.maximum(np.fmin(senses.state.depth, 1.0), 0.01)), size).mean(axis=2)


@observation("depth")
def nearness(senses: Senses, size: int = 4) -> Array:
    """0.1 m over the depth, up to 3, averaged down to `size` × `size`. A pixel that dropped out is no hole."""
    return _blocks(senses.nearness, size).mean(axis=2)


@observation("odom")
def wheel_positions(senses: Senses, every: int = 1) -> Array:
    """m in odom, of PIRATE's axles from W1 on. With `every: 5`, of W1 and W6."""
    return senses.posture.wheels[:, ::every].reshape(len(senses.posture.wheels), -1)


@observation("odom")
def joint_orientations(senses: Senses, every: int = 1) -> Array:
    """rad of roll, pitch and yaw in odom, of the links that PIRATE's joints turn, from J1 on."""
    return to_euler(senses.posture.links[:, ::every]).reshape(len(senses.posture.links), -1)


@observation("odom")
def camera_pose(senses: Senses) -> Array:
    """m and rad in odom, of PIRATE's camera."""
    return np.hstack([senses.posture.camera, to_euler(senses.posture.links[:, -1])])


@observation(None)
def last_command(senses: Senses) -> Array:
    """In units of full scale."""
    return (senses.memory.last_command - senses.spec.command_middle) / senses.spec.full_scale


@observation(None)
def cmd_vel(senses: Senses) -> Array:
    """The speed and the turn that are asked for, as shares of the robot's top ones."""
    return senses.memory.asked / senses.spec.top_cmd_vel


@observation(None)
def backwards(senses: Senses) -> Array:
    """1 while a reversible policy has the robot end for end."""
    return senses.memory.backwards[:, None]


@observation("joints")
def arm(senses: Senses) -> Array:
    """Going ahead: the axis that `cmd_vel` asks PIRATE to turn about at a tee, in its rear half and in its front."""
    axes = senses.memory.arm * ~senses.memory.backwards[:, None]
    return np.hstack([axes, into_front(axes, senses.state.joint_positions[:, ROLL])[:, 1:]])


@observation("imu")
def trail(senses: Senses) -> Array:
    """Going back: how far to the left and up the way leads at five places to come, and whether it forked there."""
    crumbs = senses.memory.trail.behind(TRAIL_PLACES) * senses.memory.backwards[:, None, None]
    ways = into_body(to_matrices(senses.state.imu_orientation), -crumbs[..., :3])
    return np.hstack([ways[..., 1], ways[..., 2], crumbs[:, ::2, 3]])


@observation("imu")
def heading_error(senses: Senses) -> Array:
    """rad to the left by which the robot should turn to be where the turns that were asked for lead."""
    return senses.memory.heading_error(senses.state)[:, None]


@observation(None)
def clock(senses: Senses, decisions: int = 20) -> Array:
    """A sine and a cosine with a period of `decisions`: a policy with no noise can still work at what is stuck."""
    phase = 2 * np.pi * senses.memory.decisions / decisions
    return np.column_stack([np.sin(phase), np.cos(phase)])


@observation(None)
def gait_phase(senses: Senses) -> Array:
    """The sine and the cosine of the phase of the action's `gait`, and of twice that."""
    phases = senses.memory.phase[:, None] * [1, 2]
    return np.hstack([np.sin(phases), np.cos(phases)])


@observation(None, choices=lambda: GRID_SIDE**2)
def cell(senses: Senses) -> Array:
    """The cell of the shoulder and knee grid that the legs were last sent to; hobby servos cannot say more."""
    return grid_cells(senses.spec, senses.memory.last_command)[:, None]


@observation(None, choices=lambda length: length)
def beat(senses: Senses, length: int = 8) -> Array:
    """The place in a chain of `length` decisions that repeats."""
    return (senses.memory.decisions % length)[:, None]


class Term(BaseModel, extra="allow", frozen=True, allow_inf_nan=False):
    """One line of a recipe's `observations`: a name, or `{name: depth, size: 4}`."""

    name: str
    noise: float = Field(0.0, ge=0)
    """The standard deviation added while training."""
    smooth: float = Field(0.0, ge=0)
    """Seconds over which the term is averaged, which gives a policy a short memory."""
    ago: float = Field(0.0, ge=0, le=10)
    """Seconds by which it is delayed: what the head met then, the tail meets now."""

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, data: Any) -> Any:
        """Fill in the options' defaults, so that a stored bundle does not depend on them."""
        data = lower_keys(data) if isinstance(data, dict) else {"name": data}
        name = str(data.get("name")).lower()
        if name not in OBSERVATIONS:
            if "@" in name:  # a user's own: its bundle can be read without it, but not run
                return data
            raise unknown_name("observation", data.get("name"), {known.partition("@")[0] for known in OBSERVATIONS})
        _, *options = inspect.signature(OBSERVATIONS[name].function).parameters.values()
        defaults = {option.name: option.default for option in options}
        for key, value in data.items():
            if key not in {*defaults, *cls.model_fields}:
                raise unknown_name("key", key, {*defaults, *cls.model_fields})
            if key in defaults and not (type(value) is int and 1 <= value <= 10_000):
                raise ValueError(f"{key} must be a whole number from 1 to 10000, not {value!r}.")
        return {**defaults, **data, "name": name}

    @model_validator(mode="after")
    def _whole_numbers_stay_whole(self) -> Self:
        if self.name in OBSERVATIONS and self.choices and (self.noise or self.smooth or self.ago):
            raise ValueError(f"{self.name} is a whole number, so it cannot have noise, or be smoothed or delayed.")
        return self

    @property
    def _entry(self) -> Observation:
        if self.name in OBSERVATIONS:
            return OBSERVATIONS[self.name]
        own = self.name.partition("@")[0][:80]
        if any(known.startswith(f"{own}@") for known in OBSERVATIONS):
            raise InputError(
                f"the observation {own} has changed since the policy was trained. Restore it, or train again."
            )
        raise InputError(
            f"the policy needs the observation {own}, from its author's own Python file. "
            "If you trust that file, name it with terms:=FILE or --terms FILE."
        )

    @property
    def sensor(self) -> str | None:
        return self._entry.sensor

    @property
    def choices(self) -> int | None:
        count = self._entry.choices
        return count(**self.model_extra or {}) if count else None

    def __call__(self, senses: Senses) -> Array:
        return self._entry.function(senses, **self.model_extra or {})
