"""What PIRATE's own sensors say of the pipe at each distance along it."""

from dataclasses import dataclass

import numpy as np

from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from pirate_description.high_level import FRONT, REAR, ROLL, WHEELS, holding
from pirate_description.odometer import travelled
from pirate_description.posture import own_posture

STEP = 0.01
"""Metres between the places at which a pipe is measured."""
STRIDE = 0.35
"""rad that the wheels turn between samples, so that pauses and the speed make no difference."""
JUMP = 6.0
"""rad. Wheels that turn more between two states were reset, and only the longest run between resets is mapped."""


@dataclass(frozen=True)
class Track:
    """T samples, from the last time that the robot passed each place going out. Directions are in the IMU's frame."""

    along: Array
    """(T,) rising metres from the pipe's start to the base."""
    tangents: Array
    """(T, 3) from the middle of the rear V to that of the front, both of which are on the centreline."""
    reach: Array
    """(T,) metres from the base to the middle of either V."""
    diameters: Array
    """(T, 2) what the rear and the front V span; NaN unless it is squarely clamped."""
    sightings: Array
    """(T, pixels, 3) metres from the middle of the front V to what the camera saw; NaN where it saw nothing."""


def _spans(spec: RobotSpec, states: State) -> Array:
    angles, spans = states.joint_positions, []
    for half in (REAR, FRONT):
        square = (np.abs(angles[:, half.root] + angles[:, half.apex] / 2) < 0.15) & (np.abs(angles[:, ROLL]) < 0.25)
        span = 2 * float(spec.build["wheel_radius"]) + float(spec.build["link_length"]) * np.sin(
            angles[:, half.apex] / 2
        )
        spans.append(np.where(square & holding(spec, states, half), span, np.nan))
    return np.column_stack(spans)


def _rays(spec: RobotSpec, side: int) -> Array:
    """(pixels, 3) in the head's frame, each with an x of 1."""
    assert spec.camera
    slopes = (1 - 2 * (np.arange(side) + 0.5) / side) * np.tan(spec.camera.field_of_view / 2)
    left, up = np.meshgrid(slopes, slopes)
    return np.column_stack([np.ones(left.size), left.ravel(), up.ravel()])


def read_track(spec: RobotSpec, states: State) -> Track | None:
    """From one robot's states in order of time, of which only the joints, the IMU and the depth are read."""
    states = states.rows(np.isfinite(np.hstack([states.joint_positions, states.imu_orientation])).all(axis=1))
    if not len(states.joint_positions):
        return None
    turned = np.abs(np.diff(states.joint_positions[:, WHEELS], axis=0)).max(axis=1, initial=0)
    totals, runs = np.append(0, np.where(turned > JUMP, 0, turned).cumsum()), np.append(0, (turned > JUMP).cumsum())
    longest = np.flatnonzero(runs == np.bincount(runs, np.diff(totals, prepend=0)).argmax())
    states = states.rows(longest[np.unique(totals[longest] // STRIDE, return_index=True)[1]])
    along = np.append(0, travelled(spec, states.rows(slice(-1)), states.rows(slice(1, None))).cumsum())
    along = along[: along.argmax() + 1]
    last = np.flatnonzero(np.append(np.diff(np.minimum.accumulate(along[::-1])[::-1]) > 0, True))
    states, along = states.rows(last), along[last] - along.min()

    body = own_posture(spec, states)
    rear, front = body.middles
    chord = np.linalg.norm(front - rear, axis=1)
    behind = float(spec.build["wheel_radius"]) - body.wheels[0, 0] @ (front - rear)[0] / chord[0]
    depths = np.where(np.isfinite(states.depth), states.depth, np.nan).reshape(len(along), -1, 1)
    sightings = (body.camera - front)[:, None] + depths * np.einsum(
        "tij,pj->tpi", body.links[:, -1], _rays(spec, states.depth.shape[1])
    )
    return Track(along + behind, (front - rear) / chord[:, None], chord / 2, _spans(spec, states), sightings)
