"""What a trial's robot sensed for itself: no `odom`, and nothing about the world."""

from collections import ChainMap, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bringup.trials.bag import read_bag, typestore
from crawlers_core import topics
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State, blank_state, imu_fields, stacked

EVERY = 100_000_000
"""Nanoseconds between samples."""
SIDE = 8
"""Finer images are averaged down to this, or a long trial would not fit in memory."""


def _fields(topic: topics.Topic, message: Any) -> dict[str, Array]:
    if topic is topics.IMU:
        return imu_fields(message)
    if topic is topics.DEPTH:
        side = SIDE if message.width % SIDE == 0 else message.width
        with np.errstate(invalid="ignore"):
            return {
                "depth": message.data.view("<f4").reshape(1, side, -1, side, message.width // side).mean(axis=(2, 4))
            }
    given = {"joint_positions": message.position, "joint_efforts": message.effort}
    return {name: values[None].copy() for name, values in given.items() if len(values)}


def read_onboard(folder: Path, namespace: str, spec: RobotSpec) -> State | None:
    """A row for each sample, in order of time. None unless the trial has the joints, the IMU and the depth."""
    wanted = {str(Path("/", namespace, each.name)): each for each in (topics.JOINT_STATES, topics.IMU, topics.DEPTH)}
    samples: dict[int, dict[topics.Topic, dict[str, Array]]] = defaultdict(dict)
    for name, kind, time, data in read_bag(folder, list(wanted)):
        if (topic := wanted[name]) not in (sample := samples[time // EVERY]):
            sample[topic] = _fields(topic, typestore().deserialize_cdr(data, kind))
    blank, whole = blank_state(spec), (each.values() for _, each in sorted(samples.items()) if len(each) == len(wanted))
    rows = [replace(blank, **ChainMap(*parts)) for parts in whole]
    return stacked(rows) if rows else None
