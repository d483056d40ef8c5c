"""A robot's SDF model, from its URDF."""

import subprocess
import tempfile
import xml.etree.ElementTree as ET
from functools import cache
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from crawlers_core.backend import TICK
from crawlers_core.errors import InputError
from crawlers_core.limits import safe_stop
from crawlers_core.spec import DEFAULT_FRICTION, Camera, Joint, RobotSpec
from crawlers_core.world import Scene
from sim_drivers.gazebo import install, wiring
from sim_drivers.gazebo.sdf import add, add_pose, add_system, child, numbers


@cache
def _converted(urdf: str) -> str:
    install.version()
    with tempfile.NamedTemporaryFile("w", suffix=".urdf") as file:
        file.write(urdf)
        file.flush()
        return subprocess.run(["gz", "sdf", "-p", file.name], capture_output=True, text=True, check=True).stdout


def _add_rotor(link: ET.Element, axis: Any, rotor_inertia: float) -> None:
    """SDF has no armature, so the rotor joins the link as a disc, the least inertia that is possible across it."""
    disc = rotor_inertia * (np.eye(3) + np.outer(axis, axis)) / 2
    for entry in child(link, "inertial/inertia"):
        row, column = ("xyz".index(letter) for letter in entry.tag[1:])
        entry.text = str(float(entry.text or 0) + disc[row, column])


def _bend(element: ET.Element, joint: Joint, angle: float) -> Any:
    """Build a joint already turned by `angle`, since SDF has no first position. Returns its axis."""
    axis, pose = child(element, "axis"), child(element, "pose")
    direction, place = numbers(child(axis, "xyz")), numbers(pose)
    turned = Rotation.from_euler("xyz", place[3:]) * Rotation.from_rotvec(angle * direction)
    element.remove(pose)
    add_pose(element, place[:3], turned.as_quat(), pose.attrib["relative_to"])
    # Speed and torque are the servo's to limit: Gazebo's own limits are rigid stops.
    for tag in ("limit", "dynamics"):
        axis.remove(child(axis, tag))
    if np.isfinite(joint.lower):
        add(axis, "limit", {"lower": joint.lower - angle, "upper": joint.upper - angle})
    add(axis, "dynamics", {"spring_stiffness": joint.spring_stiffness, "spring_reference": joint.spring_rest - angle})
    return direction


def _add_sensor(model: ET.Element, frame: str, kind: str, name: str, rate: float, turn: Rotation) -> ET.Element:
    """A sensor on a URDF link, which the conversion has merged into its parent and left a frame for."""
    holder = frame
    while (attached := model.find(f"frame[@name='{holder}']")) is not None:
        holder = attached.attrib["attached_to"]
    settings = {"topic": f"/{name}", "update_rate": rate, "always_on": "true"}
    sensor = add(child(model, f"link[@name='{holder}']"), "sensor", settings, name=name, type=kind)
    add_pose(sensor, np.zeros(3), turn.as_quat(), frame)
    return sensor


def _add_camera(model: ET.Element, camera: Camera) -> None:
    looking_along_x = Rotation.from_matrix([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
    sensor = _add_sensor(model, camera.link, "depth_camera", "depth", 1 / wiring.DEPTH_PERIOD, looking_along_x)
    settings = {
        "horizontal_fov": camera.field_of_view,
        "image": {"width": camera.pixels, "height": camera.pixels, "format": "R_FLOAT32"},
        "clip": {"near": camera.near, "far": camera.far},
    }
    add(sensor, "camera", settings)


def robot_model(spec: RobotSpec, scene: Scene) -> ET.Element:
    """The robot at the start of its scene. Its joints read 0 there, so `scene.joint_positions` must be added."""
    if any(joint.drive_gain != 1 or joint.friction or joint.delay or joint.backlash for joint in spec.joints):
        raise InputError(
            "Gazebo's stock systems cannot model a build's servo_gain, joint_friction, command_delay or backlash."
        )
    model = child(ET.fromstring(_converted(spec.urdf)), "model")
    add_pose(model, scene.base_position, scene.base_orientation)
    if spec.collisions:  # DART has one switch for the whole model
        add(model, "self_collide", "true")
    for link in model.findall("link"):
        # Gazebo ignores a mesh's own friction and takes it as 1, so the lower of the two goes on the link.
        friction = min(spec.friction.get(link.attrib["name"], DEFAULT_FRICTION), scene.friction)
        for collision in link.findall("collision"):
            for cylinder in collision.iter("cylinder"):
                cylinder.tag = "capsule"
            add(collision, "surface", {"friction": {"ode": {"mu": friction, "mu2": friction}}})

    stopped = np.where(spec.by_position, 0.0, safe_stop(spec, scene.joint_positions))
    for index, joint in enumerate(spec.joints):
        element = child(model, f"joint[@name='{joint.name}']")
        axis = _bend(element, joint, scene.joint_positions[index])
        turned = element.findtext("child")
        # The disc of a joint that crosses this one, further out, already gives it half a rotor.
        crossed = any(
            other.findtext("parent") == turned and abs(numbers(child(other, "axis/xyz")) @ axis) < 0.5
            for other in model.findall("joint")
        )
        _add_rotor(child(model, f"link[@name='{turned}']"), axis, joint.rotor_inertia / (1 + crossed))
        controller = {
            "joint_name": joint.name,
            "topic": wiring.servo_topic(index),
            "initial_velocity": stopped[index],
            "use_force_commands": "true",
            "p_gain": joint.velocity_gain,
            "cmd_max": joint.effort,
            "cmd_min": -joint.effort,
        }
        add_system(model, "JointController", controller)

    add_system(model, "JointStatePublisher", {"topic": "/joints"})
    frames = {"odom_frame": "odom", "robot_base_frame": "base_link"}
    add_system(
        model,
        "OdometryPublisher",
        {"odom_topic": "/odom", "odom_publish_frequency": 1 / TICK, "dimensions": 3, **frames},
    )
    if spec.has_imu:
        imu = add(_add_sensor(model, "imu_link", "imu", "imu", 1 / TICK, Rotation.identity()), "imu")
        reference = add(imu, "orientation_reference_frame", {"localization": "CUSTOM"})
        add(reference, "custom_rpy", "0 0 0", parent_frame="world")  # and not the pose that it started in
    if spec.camera:
        _add_camera(model, spec.camera)
    return model
