"""The contract's topics. Names are relative to the robot's namespace, unless they start with a slash."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    latched: bool = False
    """Sent once, and kept for whoever subscribes later."""


CLOCK = Topic("clock", "rosgraph_msgs/msg/Clock")
ROBOT_DESCRIPTION = Topic("robot_description", "std_msgs/msg/String", latched=True)
WORLD = Topic("world", "visualization_msgs/msg/Marker", latched=True)
CONTROL = Topic("control", "std_msgs/msg/String", latched=True)
"""Who may drive: `policy`, `operator`, or `nobody` while disarmed and for a moment after a reset."""
RESET_AT = Topic("reset_at", "std_msgs/msg/Header")
"""Sent on each `reset`: where the robot then is, is its start."""
CAMERA_INFO = Topic("depth/camera_info", "sensor_msgs/msg/CameraInfo")
DEPTH = Topic("depth/image", "sensor_msgs/msg/Image")
IMU = Topic("imu/data", "sensor_msgs/msg/Imu")
ODOM = Topic("odom", "nav_msgs/msg/Odometry")
JOINT_STATES = Topic("joint_states", "sensor_msgs/msg/JointState")
JOINT_COMMANDS = Topic("joint_commands", "sensor_msgs/msg/JointState")
TELEOP_COMMANDS = Topic("teleop/joint_commands", "sensor_msgs/msg/JointState")
CMD_VEL = Topic("cmd_vel", "geometry_msgs/msg/Twist")
JOY = Topic("joy", "sensor_msgs/msg/Joy")
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
PATH = Topic("path", "nav_msgs/msg/Path")
TF = Topic("tf", "tf2_msgs/msg/TFMessage")
TF_STATIC = Topic("tf_static", "tf2_msgs/msg/TFMessage", latched=True)

BY_SENSOR = {"depth": DEPTH, "imu": IMU, "odom": ODOM, "joints": JOINT_STATES}
"""In the order in which one tick's are published: when `joint_states` arrives, the others are there."""

FROM_ROBOT = (CLOCK, ROBOT_DESCRIPTION, WORLD, CONTROL, CAMERA_INFO, *BY_SENSOR.values(), DIAGNOSTICS)
TO_ROBOT = (JOINT_COMMANDS, TELEOP_COMMANDS, CMD_VEL, JOY)
