"""What every node here shares: loopback by default, the contract's QoS, and a clean stop."""

import importlib
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from crawlers_core import network
from crawlers_core.errors import BAD_INPUT, InputError
from crawlers_core.signals import STOP_SIGNALS, StopRequest, stop_request
from crawlers_core.topics import Topic

T = TypeVar("T", str, bool, int, float)


def message_type(name: str) -> Any:
    """The class of a type such as `sensor_msgs/msg/Imu`."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), kind)


def _qos(topic: Topic, depth: int, reliable: bool) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable or topic.latched else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE,
    )


class CrawlerNode(Node):
    """Publishers are reliable and subscribers are not, so either matches a partner with any QoS."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        # The multi-threaded executor is twenty times slower, and loses messages.
        self._own_executor = SingleThreadedExecutor()
        self._own_executor.add_node(self)

    def setting(self, name: str, default: T, description: str) -> T:
        """A parameter that is read once, at the start."""
        descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
        return type(default)(self.declare_parameter(name, default, descriptor).value)

    def publish_on(self, topic: Topic) -> Any:
        return self.create_publisher(
            message_type(topic.type), topic.name, _qos(topic, 1 if topic.latched else 50, True)
        )

    def listen(
        self, topic: Topic, callback: Callable[[Any], None], depth: int = 10, reliable: bool = False, raw: bool = False
    ) -> Any:
        return self.create_subscription(
            message_type(topic.type), topic.name, callback, _qos(topic, depth, reliable), raw=raw
        )

    def serve_once(self, timeout: float) -> None:
        self._own_executor.spin_once(timeout)

    def serve_waiting(self) -> None:
        """Run the callbacks of everything that has already arrived."""
        with suppress(TimeoutException):
            while True:
                task, _, _ = self._own_executor.wait_for_ready_callbacks(timeout_sec=0.0)
                task()
                task.result()

    def serve_until(self, deadline: float) -> None:
        """Run callbacks until a time on the steady clock."""
        while (left := deadline - time.monotonic()) > 0:
            self.serve_once(left)

    def run(self, stop: StopRequest) -> None:
        while not stop.asked:
            self.serve_once(0.1)


def start_ros(reach: str | None = None, domain: int | None = None) -> None:
    """`reach` is `local` or `lan`. By default it and the domain are the environment's."""
    os.environ.update(network.ros_environment(reach or os.environ.get(network.CHOICE, "local")))
    rclpy.init(domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)


def run_node(make: Callable[[], CrawlerNode]) -> None:
    """A node's main function."""
    with stop_request() as stop:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        start_ros()
        try:
            node = make()
            try:
                node.run(stop)
            finally:
                node.destroy_node()
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(BAD_INPUT)
        finally:
            rclpy.try_shutdown()
    for number in STOP_SIGNALS:  # a second one often comes while Python is ending
        signal.signal(number, signal.SIG_IGN)
