"""One contract, checked from outside against every backend."""

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState

from crawlers_core import messages, plugins, topics
from crawlers_core.description import load_spec, load_world
from crawlers_core.spec import RobotSpec
from support import Launch, Probe

BACKENDS = sorted(set(plugins.available("backend")) - {"hardware"})  # emulated is hardware, with servos to talk to
WORLDS = {"pirate": "riser.yaml", "slar": "flat"}
RISER = "{diameter: 0.1, start: up, segments: [straight: 3]}"
TYPES = {
    "clock": "rosgraph_msgs/msg/Clock",
    "joint_states": "sensor_msgs/msg/JointState",
    "imu/data": "sensor_msgs/msg/Imu",
    "odom": "nav_msgs/msg/Odometry",
    "robot_description": "std_msgs/msg/String",
    "world": "visualization_msgs/msg/Marker",
    "path": "nav_msgs/msg/Path",
    "control": "std_msgs/msg/String",
    "reset_at": "std_msgs/msg/Header",
}
CAMERA_TYPES = {"depth/image": "sensor_msgs/msg/Image", "depth/camera_info": "sensor_msgs/msg/CameraInfo"}
COMMANDS = topics.JOINT_COMMANDS

CLIMB = JointState(name=["W6", "W5", "W4", "W3", "W2", "W1", "J1", "J5"], velocity=[3.0, -3, 3, 3, -3, 3, 3, 3])


def pose(spec, shoulder, knee):
    return JointState(name=spec.joint_names[::-1], position=[knee, shoulder] * 6)


class Robot:
    def __init__(self, name, node, folder):
        self.spec, self.node = load_spec(name, folder / "build.yaml"), node
        self.scene = load_world(self.spec, str(folder / WORLDS[name]) if name == "pirate" else WORLDS[name])(1)
        self.moving = CLIMB if name == "pirate" else pose(self.spec, 0.4, 0.3)

    def state(self):
        return self.node.state(self.spec)

    def moved(self, seconds, message=None, topic=COMMANDS):
        """The largest change of any joint's angle."""
        before = self.state().joint_positions
        self.node.run_for(seconds, message and {topic: message})
        return np.abs(self.state().joint_positions - before).max()


@pytest.fixture(scope="module", params=[(r, b) for b in BACKENDS for r in WORLDS], ids="-".join)
def running(request, ros, tmp_path_factory):
    (name, backend), folder = request.param, tmp_path_factory.mktemp("contract")
    (folder / "riser.yaml").write_text(RISER)
    # Of SLAR's servos, these report what they do. test_faults.py covers the hobby servos.
    (folder / "build.yaml").write_text("servo: XL430-W250" if (name, backend) == ("slar", "emulated") else "")
    with Launch(
        [
            f"robot:={name}",
            f"backend:={backend}",
            f"world:={WORLDS[name]}",
            "seed:=1",
            "build:=build.yaml",
            "namespace:=lab",
        ],
        folder,
    ):
        robot = Robot(name, Probe("lab"), folder)
        robot.node.hear(*(t for t in topics.FROM_ROBOT if robot.spec.camera or not t.name.startswith("depth")))
        robot.node.speak(COMMANDS, topics.TELEOP_COMMANDS)
        yield robot
        robot.node.destroy_node()


@pytest.fixture
def robot(running):
    """Armed, at the start, and at rest."""
    assert running.node.call("reset").success
    assert running.node.call("arm", True).success
    running.node.run_for(0.8)
    return running


def test_topics_types_and_qos(robot):
    node = robot.node
    published = dict(node.get_publisher_names_and_types_by_node("robot", "/lab"))
    for standard in ("/rosout", "/parameter_events", "/lab/tf"):
        published.pop(standard, None)
    expected = {f"/lab/{name}": [kind] for name, kind in (TYPES | (CAMERA_TYPES if robot.spec.camera else {})).items()}
    assert published == expected | {"/diagnostics": ["diagnostic_msgs/msg/DiagnosticArray"]}
    for name in expected:
        [qos] = [each.qos_profile for each in node.get_publishers_info_by_topic(name) if each.node_name == "robot"]
        latched = name.endswith(("robot_description", "world", "control"))
        assert (qos.reliability, qos.durability == DurabilityPolicy.TRANSIENT_LOCAL) == (
            ReliabilityPolicy.RELIABLE,
            latched,
        )
    [listener] = node.get_subscriptions_info_by_topic("/lab/joint_commands")
    assert listener.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def test_names_frames_and_stamps(robot):
    node, spec = robot.node, robot.spec
    assert RobotSpec(node.latest(topics.ROBOT_DESCRIPTION).data).joints == spec.joints
    joints, odom = node.latest(topics.JOINT_STATES), node.latest(topics.ODOM)
    assert joints.name == spec.joint_names
    assert len(joints.position) == len(joints.velocity) == len(joints.effort) == 12
    assert (odom.header.frame_id, odom.child_frame_id) == ("odom", "base_link")
    assert node.latest(topics.IMU).header.frame_id == "imu_link"
    assert node.latest(topics.WORLD).header.frame_id == "odom"
    clock = np.array([tick.clock.sec * 10**9 + tick.clock.nanosec for tick in node.heard[topics.CLOCK]])
    assert clock[0] > 0
    assert (np.diff(clock) > 0).all()  # though every test resets
    assert np.median(np.diff(clock)) == 20_000_000
    assert not (clock % 20_000_000).any()
    assert messages.time_of(node.heard[topics.JOINT_STATES][-5]) in clock


def test_at_rest_it_is_where_the_scene_put_it_and_feels_gravity(robot):
    state, scene = robot.state(), robot.scene
    assert state.base_position[0] == pytest.approx(scene.base_position, abs=0.01)
    assert state.joint_positions[0] == pytest.approx(scene.joint_positions, abs=0.15)
    for orientation in (state.base_orientation, state.imu_orientation):
        assert (Rotation.from_quat(orientation[0]) * Rotation.from_quat(scene.base_orientation).inv()).magnitude() < 0.1
    assert Rotation.from_quat(state.imu_orientation[0]).apply(state.imu_acceleration[0]) == pytest.approx(
        [0, 0, 9.81], abs=0.4
    )


def test_a_stop_latches_until_armed(robot):
    node = robot.node
    assert node.hear(topics.RESET_AT).call("estop").success
    assert robot.moved(0.5, robot.moving) < 0.05
    assert node.call("reset").success
    node.latest(topics.RESET_AT)
    node.run_for(0.8)
    assert robot.moved(0.5, robot.moving, topics.TELEOP_COMMANDS) < 0.05
    assert node.statuses("robot")[-1].startswith("safe stop: emergency stop")
    assert node.call("arm", True).success
    assert robot.moved(0.5, robot.moving) > 0.3


def test_bad_commands_move_nothing(robot):
    good = robot.moving
    spoilt = [float("nan"), *(good.position or good.velocity)[1:]]
    unknown = JointState(name=["elbow", *good.name[1:]], position=good.position, velocity=good.velocity)
    for message, reason in (
        (JointState(name=good.name, position=spoilt, velocity=spoilt), "not finite"),
        (unknown, "elbow"),
    ):
        assert robot.moved(0.4, message) < 0.05
        robot.node.until(lambda: reason in str(robot.node.statuses("robot")), "the reason")  # noqa: B023


def test_units_signs_and_the_safe_stop(robot):
    (check_pirate if robot.spec.name == "pirate" else check_slar)(robot)


def test_only_release_removes_torque(robot):
    node = robot.node
    assert node.call("arm", False).success
    node.run_for(0.3)
    assert np.abs(robot.state().joint_efforts).max() > 0.005
    assert node.call("release").success
    node.run_for(0.3)
    assert np.abs(robot.state().joint_efforts).max() == 0


def check_pirate(robot):
    node = robot.node
    image, info = robot.state().depth[0], node.latest(topics.CAMERA_INFO)
    assert node.latest(topics.DEPTH).header.frame_id == info.header.frame_id == "depth_optical"
    assert info.k[0] == pytest.approx(4 / np.tan(np.radians(30)))
    # The eye is 23 mm above the floor and 77 mm below the roof, and these rays rise 0.505 for each metre.
    assert [image[0, 3:5].mean(), image[-1, 3:5].mean()] == pytest.approx([0.077 / 0.505, 0.023 / 0.505], rel=0.15)

    node.run_for(1.5, {COMMANDS: CLIMB})
    state = robot.state()
    # Over a second, since one late tick makes a free-running simulator's wheels overshoot for a moment.
    wheels = np.median([message.velocity[6:] for message in node.heard[topics.JOINT_STATES][-50:]], axis=0)
    speed = np.median([message.twist.twist.linear.x for message in node.heard[topics.ODOM][-50:]])
    assert wheels == pytest.approx([3, -3, 3, 3, -3, 3], abs=0.3)
    assert speed == pytest.approx(3 * 0.023, abs=0.01)
    assert state.base_position[0, 2] > robot.scene.base_position[2] + 0.07
    assert state.joint_efforts[0, [0, 4]] == pytest.approx(0.186, abs=0.01)
    lifting = state.joint_efforts[0, 6:] @ [1, -1, 1, 1, -1, 1] / 0.023
    assert lifting == pytest.approx(0.596 * 9.81, rel=0.2)

    node.run_for(0.6)  # the commands have ceased
    stopped = robot.state().base_position[0, 2]
    node.run_for(2.0, {COMMANDS: JointState(name=["J6"], position=[-1.0])})
    state = robot.state()
    assert state.base_position[0, 2] == pytest.approx(stopped, abs=0.003)
    assert state.joint_efforts[0, [0, 4]] == pytest.approx(0.186, abs=0.01)
    assert state.joint_positions[0, 5] == pytest.approx(-1.0, abs=0.03)
    assert state.depth[0, 0, 3:5].mean() < 0.8 * image[0, 3:5].mean()  # the head has tilted up


def check_slar(robot):
    node, spec = robot.node, robot.spec
    node.run_for(1.0, {COMMANDS: pose(spec, 0.0, 0.7)})
    state = robot.state()
    assert state.base_position[0, 2] == pytest.approx(0.12 * np.cos(0.7) + 0.008, abs=0.004)
    assert state.joint_positions[0] == pytest.approx([0, 0.7] * 6, abs=0.04)

    node.heard[topics.IMU].clear()
    node.heard[topics.ODOM].clear()
    node.run_for(1.0, {COMMANDS: JointState(name=spec.joint_names[::2], position=[0.3] * 3 + [-0.3] * 3)})
    turned = Rotation.from_quat(robot.state().base_orientation[0]).as_rotvec()[2]
    assert turned > 0.05  # planted left feet that swing forward push that side back
    assert 0.02 * sum(imu.angular_velocity.z for imu in node.heard[topics.IMU]) == pytest.approx(turned, rel=0.5)
    assert 0.02 * sum(odom.twist.twist.angular.z for odom in node.heard[topics.ODOM]) == pytest.approx(turned, rel=0.5)

    node.run_for(1.0, {COMMANDS: pose(spec, 9.0, 0.3)})
    assert robot.state().joint_positions[0, ::2].max() == pytest.approx(np.radians(40), abs=0.03)
    node.run_for(0.5)
    assert robot.moved(1.0) < 0.01
