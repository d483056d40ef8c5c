"""Each joint in its own way: a range of speeds, a range of angles, or a few values to pick from."""

from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from crawlers_core.errors import InputError
from crawlers_core.files import Model, lower_keys, within
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array
from rl_agents.actions.base import ActionMapping, Period
from rl_agents.memory import Memory

Value = Annotated[float, within(-20, 20, "rad or rad/s")]
MOST_CHOICES = 16


class Control(Model):
    """One of the three. A range's ends are the actions −1 and 1, and `one_of` is in the joint's own mode."""

    velocity: tuple[Value, Value] | None = None
    position: tuple[Value, Value] | None = None
    one_of: tuple[Value, ...] | None = Field(None, min_length=1, max_length=MOST_CHOICES)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.velocity, self.position, self.one_of].count(None) != 2:
            raise ValueError("give one of `velocity: [low, high]`, `position: [low, high]` and `one_of: [values]`.")
        return self


Controls = tuple[tuple[str, Control], ...]


def _in_order(spec: RobotSpec, controls: Controls) -> tuple[Control, ...]:
    named = {spec.joint_named(name, "action"): control for name, control in controls}
    if missing := [name for name in spec.joint_names if name not in named]:
        raise InputError(f"action, joints: {missing[0]} is missing. To keep it still, write `one_of: [0]`.")
    for joint in spec.joints:
        control = named[joint.name]
        if (control.velocity and joint.mode == "position") or (control.position and not np.isfinite(joint.upper)):
            raise InputError(f"action, {joint.name}: this joint takes a {joint.mode} only.")
        in_rad = control.position or joint.mode == "position"
        lowest, highest = (joint.lower, joint.upper) if in_rad else (-joint.speed, joint.speed)
        values = control.velocity or control.position or control.one_of or ()
        if not lowest <= min(values) <= max(values) <= highest:
            raise InputError(
                f"action, {joint.name}: this joint takes {lowest:.3f} to {highest:.3f} {'rad' if in_rad else 'rad/s'}."
            )
    return tuple(named[name] for name in spec.joint_names)


@lru_cache(8)
def _tables(spec: RobotSpec, variants: tuple[Controls, ...]) -> tuple[Array, Array, Array]:
    """By variant and joint: each choice's value or the range's middle, half the range, and the outer loop's gain."""
    reach, gains = np.zeros((2, len(variants), len(spec.joints)))
    values = np.zeros((*reach.shape, MOST_CHOICES))
    for i, controls in enumerate(variants):
        for j, (joint, control) in enumerate(zip(spec.joints, _in_order(spec, controls), strict=True)):
            if control.one_of:
                values[i, j] = np.pad(control.one_of, (0, MOST_CHOICES - len(control.one_of)), "edge")
            elif ends := control.velocity or control.position:
                values[i, j], reach[i, j] = np.mean(ends), (ends[1] - ends[0]) / 2
            gains[i, j] = joint.position_gain if control.position and joint.mode == "velocity" else 0.0
    return values, reach, gains


class MixedActions(ActionMapping):
    """For each joint, a number from −1 to 1, or the index of a choice."""

    kind: Literal["mixed"]
    period: Period = 0.05
    joints: dict[str, Control]

    @field_validator("joints", mode="before")
    @classmethod
    def _any_case(cls, joints: Any) -> Any:
        return lower_keys(joints) if isinstance(joints, dict) else joints

    def _variants(self) -> tuple[Controls, ...]:
        return (tuple(self.joints.items()),)

    def branches(self, spec: RobotSpec) -> list[int]:
        return [len(control.one_of or ()) for control in _in_order(spec, tuple(self.joints.items()))]

    def rest(self, spec: RobotSpec) -> Array:
        _tables(spec, self._variants())
        return spec.command_middle

    def commands(self, spec: RobotSpec, action: Array, rest: Array, memory: Memory) -> Array:
        values, reach, gains = _tables(spec, self._variants())
        picked = np.clip(np.rint(np.nan_to_num(action)), 0, MOST_CHOICES - 1).astype(int)
        wanted = values[memory.sub_policy[:, None], np.arange(len(rest)), picked]
        wanted += reach[memory.sub_policy] * np.clip(action, -1, 1)
        # A joint that takes speeds is sent to an angle by its servo's own law, which must not overshoot in a decision.
        gains = np.minimum(gains, 0.5 / self.period)[memory.sub_policy]
        command = np.where(gains > 0, gains * (wanted - memory.joint_positions), wanted)
        return np.clip(command, *spec.command_range)[None]


class HierarchyActions(MixedActions):
    """A master picks a sub-policy, which then drives for `turn` decisions."""

    kind: Literal["hierarchy"]  # type: ignore[assignment]
    turn: int = Field(30, ge=1, le=1000)
    stuck: float = Field(0.0, ge=0, le=1)
    """A sub-policy whose turn earned a mean main reward within this of 0 gives way, even if it is picked again."""
    sub_policies: dict[str, dict[str, Control]] = Field(min_length=2, max_length=8)
    """Each one's limits: the joints that it controls otherwise than `joints` says."""

    @field_validator("sub_policies", mode="before")
    @classmethod
    def _any_case_within(cls, given: Any) -> Any:
        return (
            {name: cls._any_case(limits) for name, limits in lower_keys(given).items()}
            if isinstance(given, dict)
            else given
        )

    @model_validator(mode="after")
    def _same_branches(self) -> Self:
        for name, limits in self.sub_policies.items():
            for joint, control in limits.items():
                choices = len(self.joints.get(joint, control).one_of or ())
                if len(control.one_of or ()) not in (1, choices):
                    kinds = f"one value or {choices}" if choices else "one value or a range"
                    raise ValueError(f"sub_policies, {name}, {joint}: give {kinds}, to match `joints`.")
        return self

    @property
    def names(self) -> list[str]:
        """In the master's order. It is the alphabet's, because tools reorder the keys of JSON."""
        return sorted(self.sub_policies)

    def _variants(self) -> tuple[Controls, ...]:
        return tuple(tuple((self.joints | self.sub_policies[name]).items()) for name in self.names)
