"""One robot's state and commands as ROS messages, and back. Times are nanoseconds."""

import array
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from crawlers_core.backend import TICK
from crawlers_core.errors import InputError
from crawlers_core.spec import Camera, RobotSpec
from crawlers_core.state import Array, Command, State, blank_state, components, imu_fields

SECOND = 10**9
TICK_NANOSECONDS = round(TICK * SECOND)
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
POSITION_VARIANCES, UNKNOWN = [0, 7, 14], 1e6
"""Dead reckoning drifts without bound, and `odom` says so with these m² in its pose's covariance."""


def stamp(time: int) -> Time:
    return Time(sec=time // SECOND, nanosec=time % SECOND)


def time_of(message: Any) -> int:
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def header(time: int, frame: str = "") -> Header:
    return Header(stamp=stamp(time), frame_id=frame)


def _xyz(kind: Any, values: Array) -> Any:
    return kind(**dict(zip("xyzw", values.tolist(), strict=False)))


def _doubles(values: Array) -> array.array:
    return array.array("d", values.tolist())  # the one form that a message takes without checking each number


def joint_states(spec: RobotSpec, state: State, time: int) -> JointState:
    return JointState(
        header=header(time),
        name=spec.joint_names,
        position=_doubles(state.joint_positions[0]),
        velocity=_doubles(state.joint_velocities[0]),
        effort=_doubles(efforts) if np.isfinite(efforts := state.joint_efforts[0]).all() else [],
    )


def joint_commands(spec: RobotSpec, command: Command, time: int) -> JointState:
    position, velocity = np.where(spec.by_position, command[0], 0.0), np.where(spec.by_position, 0.0, command[0])
    return JointState(
        header=header(time), name=spec.joint_names, position=_doubles(position), velocity=_doubles(velocity)
    )


def imu(spec: RobotSpec, state: State, time: int) -> Imu:
    return Imu(
        header=header(time, "imu_link"),
        orientation=_xyz(Quaternion, state.imu_orientation[0]),
        angular_velocity=_xyz(Vector3, state.imu_angular_velocity[0]),
        linear_acceleration=_xyz(Vector3, state.imu_acceleration[0]),
    )


def pose(state: State) -> Pose:
    return Pose(position=_xyz(Point, state.base_position[0]), orientation=_xyz(Quaternion, state.base_orientation[0]))


def odometry(spec: RobotSpec, state: State, time: int) -> Odometry:
    message = Odometry(header=header(time, "odom"), child_frame_id="base_link")
    message.pose.pose, twist = pose(state), message.twist.twist
    twist.linear, twist.angular = _xyz(Vector3, state.base_twist[0, :3]), _xyz(Vector3, state.base_twist[0, 3:])
    return message


def depth_image(spec: RobotSpec, state: State, time: int) -> Image:
    assert spec.camera
    rows, columns = state.depth[0].shape
    data = array.array("B", state.depth[0].astype("<f4").tobytes())
    return Image(
        header=header(time, spec.camera.link), height=rows, width=columns, encoding="32FC1", step=4 * columns, data=data
    )


BY_SENSOR = {"depth": depth_image, "imu": imu, "odom": odometry, "joints": joint_states}


def camera_info(camera: Camera) -> CameraInfo:
    focal, middle = camera.focal_length, (camera.pixels - 1) / 2
    matrix = np.array([[focal, 0, middle, 0], [0, focal, middle, 0], [0, 0, 1, 0]])
    return CameraInfo(
        header=header(0, camera.link),
        height=camera.pixels,
        width=camera.pixels,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=matrix[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=matrix.ravel(),
    )


def to_state(spec: RobotSpec, latest: Mapping[str, Any]) -> State:
    """From the latest message of each sensor. Joints are matched by name; what is not given reads 0."""
    fields: dict[str, Array] = {}
    if joints := latest.get("joints"):
        if missing := [name for name in spec.joint_names if name not in joints.name]:
            raise InputError(f"joint_states lacks the joints {', '.join(missing)}.")
        order = [joints.name.index(name) for name in spec.joint_names]
        given = {
            "joint_positions": joints.position,
            "joint_velocities": joints.velocity,
            "joint_efforts": joints.effort,
        }
        for field, values in given.items():
            fields[field] = (
                np.array(values)[None, order] if len(values) == len(joints.name) else np.full((1, len(order)), np.nan)
            )
    if reading := latest.get("imu"):
        fields |= imu_fields(reading)
    if odom := latest.get("odom"):
        fields["base_position"] = components(odom.pose.pose.position)
        fields["base_orientation"] = components(odom.pose.pose.orientation)
        fields["base_twist"] = components(odom.twist.twist.linear, odom.twist.twist.angular)
    if (image := latest.get("depth")) and spec.camera:
        side = spec.camera.pixels
        if (image.encoding, image.height, image.width, len(image.data)) != ("32FC1", side, side, 4 * side * side):
            raise InputError(f"depth/image is {image.width}×{image.height} {image.encoding}, not {side}×{side} 32FC1.")
        fields["depth"] = np.frombuffer(image.data, dtype="<f4").reshape(1, side, side)
    return replace(blank_state(spec), **fields)


def outline_marker(polylines: Iterable[Array], time: int) -> Marker:
    points = [end for line in polylines for piece in pairwise(_xyz(Point, point) for point in line) for end in piece]
    colour = ColorRGBA(r=0.55, g=0.62, b=0.7, a=0.7)
    return Marker(
        header=header(time, "odom"),
        ns="world",
        type=Marker.LINE_LIST,
        scale=Vector3(x=0.002),
        color=colour,
        points=points,
    )


def diagnostics(time: int, name: str, level: bytes, summary: str, values: Mapping[str, object]) -> DiagnosticArray:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticArray(
        header=header(time), status=[DiagnosticStatus(level=level, name=name, message=summary, values=pairs)]
    )
