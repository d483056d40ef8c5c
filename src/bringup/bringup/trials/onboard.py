"""What a trial's robot sensed for itself: no `odom`, and nothing about the world."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from bringup.trials.bag import read_bag, typestore
from crawlers_core import topics
from crawlers_core.spec import RobotSpec
from crawlers_core.state import State, blank_state, imu_fields

EVERY = 5
"""Ticks between samples."""


def read_onboard(folder: Path, namespace: str, spec: RobotSpec) -> State | None:
    """A row for each sample, in order of time. None unless the trial has the joints, the IMU and the depth."""
    wanted = {str(Path("/", namespace, each.name)): each for each in (topics.JOINT_STATES, topics.IMU, topics.DEPTH)}
    raw: dict[topics.Topic, list[tuple[int, bytes]]] = defaultdict(list)
    for name, _, time, data in read_bag(folder, list(wanted)):
        raw[wanted[name]].append((time, data))
    if len(raw) < len(wanted) or not spec.camera:
        return None
    times = [time for time, _ in raw[topics.JOINT_STATES][::EVERY]]

    def sampled(topic: topics.Topic) -> list[Any]:
        nearest = np.searchsorted([time for time, _ in raw[topic]], times).clip(max=len(raw[topic]) - 1)
        return [typestore().deserialize_cdr(raw[topic][i][1], topic.type) for i in nearest]

    joints, imus, side = sampled(topics.JOINT_STATES), [*map(imu_fields, sampled(topics.IMU))], spec.camera.pixels
    fields = vars(blank_state(spec).rows([0] * len(times)))
    fields |= {name: np.vstack([each[name] for each in imus]) for name in imus[0]}
    for field, part in (("positions", "position"), ("velocities", "velocity"), ("efforts", "effort")):
        if len(getattr(joints[0], part)):
            fields[f"joint_{field}"] = np.array([getattr(message, part) for message in joints])
    fields["depth"] = np.array([image.data.view("<f4").reshape(side, side) for image in sampled(topics.DEPTH)])
    return State(**fields)
