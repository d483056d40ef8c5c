"""A recorded trial as arrays."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bringup.trials.bag import read_bag, typestore
from bringup.trials.trial import Trial, read_trial
from crawlers_core import topics
from crawlers_core.errors import InputError
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array

MOST_SAMPLES = 3000


@dataclass(frozen=True)
class Recording:
    """T evenly spaced samples of a trial, however long it is."""

    trial: Trial
    spec: RobotSpec
    times: Array
    """(T,) s from the first."""
    joint_positions: Array
    joint_velocities: Array
    joint_efforts: Array
    base_positions: Array
    base_orientations: Array
    outline: Array
    """(L, 2, 3) the ends of the lines that sketch the world."""
    events: list[tuple[float, str, str]]
    """The time, the node and its new status."""
    values: dict[str, str]
    """The robot's last diagnostics."""
    sub_policies: list[tuple[float, str]]
    """From each time on, which one of a hierarchy's was driving; "" for none."""
    commands: list[tuple[float, Any]]
    """The policy's messages with their times, if every sample was asked for."""


def _seconds(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def _vectors(items: list[Any], axes: str) -> Array:
    return np.array([[getattr(item, axis) for axis in axes] for item in items]).reshape(-1, len(axes))


def read_recording(folder: Path, whole: bool = False) -> Recording:
    """`whole` keeps every sample, and the commands."""
    trial = read_trial(folder)
    namespace = Path("/", trial.arguments.get("namespace") or "")
    wanted = (
        topics.ROBOT_DESCRIPTION,
        topics.WORLD,
        topics.JOINT_STATES,
        topics.ODOM,
        topics.DIAGNOSTICS,
        *([topics.JOINT_COMMANDS] if whole else []),
    )
    names = {str(namespace / topic.name): topic for topic in wanted}
    raw: dict[topics.Topic, list[bytes]] = defaultdict(list)
    for name, _, _, data in read_bag(folder, list(names)):
        raw[names[name]].append(data)
    if missing := [
        topic.name for topic in (topics.ROBOT_DESCRIPTION, topics.JOINT_STATES, topics.ODOM) if not raw[topic]
    ]:
        raise InputError(f"{folder}: the trial ended before any {missing[0]} was recorded.")

    def decoded(topic: topics.Topic, most: int) -> list[Any]:
        most = len(raw[topic]) if whole else most
        chosen = np.linspace(0, len(raw[topic]) - 1, min(most, len(raw[topic]))).round().astype(int)
        return [typestore().deserialize_cdr(raw[topic][i], topic.type) for i in chosen]

    joints, odoms = decoded(topics.JOINT_STATES, MOST_SAMPLES), decoded(topics.ODOM, MOST_SAMPLES)
    times = np.array([_seconds(message) for message in joints])
    nearest = np.searchsorted([_seconds(message) for message in odoms], times).clip(max=len(odoms) - 1)
    poses = [odoms[i].pose.pose for i in nearest]
    events, turns = [], []
    statuses: dict[str, str] = {}
    values: dict[str, str] = {}
    for message in decoded(topics.DIAGNOSTICS, len(raw[topics.DIAGNOSTICS])):
        for status in message.status:
            if Path(status.name) == namespace / "robot":
                values = {pair.key: pair.value for pair in status.values}
            if Path(status.name).parent == namespace and statuses.get(status.name) != status.message:
                statuses[status.name] = status.message
                events.append((time := max(0.0, _seconds(message) - times[0]), Path(status.name).name, status.message))
                if Path(status.name).name == "agent":
                    turns.append((time, next((pair.value for pair in status.values if pair.key == "sub-policy"), "")))
    return Recording(
        trial=trial,
        spec=RobotSpec(decoded(topics.ROBOT_DESCRIPTION, 1)[0].data),
        times=times - times[0],
        joint_positions=np.array([message.position for message in joints]),
        joint_velocities=np.array([message.velocity for message in joints]),
        joint_efforts=np.array([message.effort for message in joints]),
        base_positions=_vectors([pose.position for pose in poses], "xyz"),
        base_orientations=_vectors([pose.orientation for pose in poses], "xyzw"),
        outline=_vectors([point for marker in decoded(topics.WORLD, 1) for point in marker.points], "xyz").reshape(
            -1, 2, 3
        ),
        events=events,
        values=values,
        sub_policies=turns if any(name for _, name in turns) else [],
        commands=[(_seconds(m) - times[0], m) for m in decoded(topics.JOINT_COMMANDS, 0)],
    )
