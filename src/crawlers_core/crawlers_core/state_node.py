"""The half of the robot node that publishes. It is the same for every backend, and so the topics are."""

from collections import deque
from importlib.util import find_spec

import numpy as np
from geometry_msgs.msg import PoseStamped, Transform, TransformStamped, Vector3
from nav_msgs.msg import Path
from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from crawlers_core import messages, topics
from crawlers_core.backend import Health
from crawlers_core.node import CrawlerNode
from crawlers_core.spec import RobotSpec
from crawlers_core.state import State
from crawlers_core.world import Scene

PATH_STEP, PATH_POSES = 0.03, 500


class StatePublisher:
    def __init__(self, node: CrawlerNode, spec: RobotSpec, simulated: bool) -> None:
        self._spec = spec
        self._clock = node.publish_on(topics.CLOCK) if simulated else None
        self._sensors = {
            name: node.publish_on(topic) for name, topic in topics.BY_SENSOR.items() if name in spec.sensors
        }
        self._description, self._world = node.publish_on(topics.ROBOT_DESCRIPTION), node.publish_on(topics.WORLD)
        self._description.publish(String(data=spec.urdf))
        self._camera = (node.publish_on(topics.CAMERA_INFO), messages.camera_info(spec.camera)) if spec.camera else None
        self._path, self._poses = node.publish_on(topics.PATH), deque[PoseStamped](maxlen=PATH_POSES)
        self._path_end = np.full(3, np.inf)
        self._tf = node.publish_on(topics.TF) if find_spec("tf2_msgs") else None

    def show(self, scene: Scene, time: int) -> None:
        self._world.publish(messages.outline_marker(scene.outline(), time))

    def clear_path(self) -> None:
        self._poses.clear()

    def publish(self, state: State, time: int, health: Health) -> None:
        """A sensor that is missing falls silent, which stops a policy that needs it."""
        missing = health.missing
        if self._clock:
            self._clock.publish(Clock(clock=messages.stamp(time)))
        if self._camera and "depth" not in missing:
            publisher, info = self._camera
            info.header.stamp = messages.stamp(time)
            publisher.publish(info)
        for name, publisher in self._sensors.items():
            if name not in missing:
                message = messages.BY_SENSOR[name](self._spec, state, time)
                if name == "odom" and health.reckoned:
                    message.pose.covariance[messages.POSITION_VARIANCES] = messages.UNKNOWN
                publisher.publish(message)
        if "odom" in missing:
            return
        pose, header = messages.pose(state), messages.header(time, "odom")
        if self._tf:
            offset = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
            transform = Transform(translation=offset, rotation=pose.orientation)
            stamped = TransformStamped(header=header, child_frame_id="base_link", transform=transform)
            self._tf.publish(self._tf.msg_type(transforms=[stamped]))
        if np.linalg.norm(state.base_position[0] - self._path_end) > PATH_STEP:
            self._path_end = state.base_position[0]
            self._poses.append(PoseStamped(header=header, pose=pose))

    def publish_path(self, time: int) -> None:
        if self._path.get_subscription_count():
            self._path.publish(Path(header=messages.header(time, "odom"), poses=list(self._poses)))

    def flush(self) -> None:
        """Give a recorder the chance to get the last state."""
        self._sensors["joints"].wait_for_all_acked(Duration(seconds=0.2))
