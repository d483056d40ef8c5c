"""From a state to its command over ROS 2: through the agent node, and through a node that only echoes."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil
import rclpy
from std_msgs.msg import String

from bringup.supervisor import spare_domain
from crawlers_core import messages, topics
from crawlers_core.backend import TICK
from crawlers_core.node import CrawlerNode, run_node, start_ros
from crawlers_core.process import ros_arguments

POLICY, TICKS, WARM_UP, ALLOWED = "pirate-onboard", 1000, 50, 1e-3
SENSORS = "depth", "imu", "joints"


class Echo(CrawlerNode):
    def __init__(self):
        super().__init__("echo")
        self.listen(topics.JOINT_STATES, self.publish_on(topics.JOINT_COMMANDS).publish, depth=1)


def _states():
    """Of a robot that is getting along, so that the policy has its usual work to do."""
    from crawlers_core.description import load_world
    from rl_agents.arena import Arena, simulator
    from rl_agents.catalogue import load_policy, spec_for
    from rl_agents.driver import Driver

    arena = Arena(simulator("mujoco")(spec := spec_for(POLICY)))
    arena.restart(np.array([0]), [load_world(spec, "wide")(0)])
    driver, states = Driver(load_policy(POLICY, spec), 1.0), []
    for tick in range(WARM_UP + TICKS):
        states.append(arena.state)
        arena.advance(driver.command(arena.state, tick * TICK), TICK)
    return spec, states


def _round_trips(spec, states, namespace, command):
    """Seconds for each tick, and the node's megabytes."""
    node, answers, trips = CrawlerNode("robot", namespace=namespace), [], []
    node.listen(topics.JOINT_COMMANDS, lambda message: answers.append(time.perf_counter()))
    node.publish_on(topics.ROBOT_DESCRIPTION).publish(String(data=spec.urdf))
    node.publish_on(topics.CONTROL).publish(String(data="policy"))
    outs = [node.publish_on(topics.BY_SENSOR[name]) for name in SENSORS]
    with subprocess.Popen([sys.executable, *command]) as other:
        try:
            while not (outs[-1].get_subscription_count() and node.count_publishers(topics.JOINT_COMMANDS.name)):
                assert other.poll() is None
                node.serve_once(0.1)
            for tick, state in enumerate(states, 1):
                stamp = round(tick * TICK * messages.SECOND)
                ready, answers[:] = [messages.BY_SENSOR[name](spec, state, stamp) for name in SENSORS], []
                for out, message in zip(outs, ready, strict=True):
                    sent = time.perf_counter()
                    out.publish(message)
                node.serve_until(time.monotonic() + TICK)
                trips.append(answers[-1] - sent if answers else TICK)
            return trips[WARM_UP:], psutil.Process(other.pid).memory_info().rss / 1e6
        finally:
            other.terminate()
            node.destroy_node()


def against_echo():
    """1 means that the agent node's p99 is just the allowed millisecond over the echo's."""
    spec, states = _states()
    with ExitStack() as held:
        os.environ["ROS_DOMAIN_ID"] = spare_domain(held)
        start_ros("local")
        held.callback(rclpy.shutdown)
        agent = ["-m", "rl_agents.agent_node", *ros_arguments("agent", {"policy": POLICY, "speed": 1.0})]
        ours, megabytes = _round_trips(spec, states, "agent", agent)
        bare, _ = _round_trips(spec, states, "echo", [__file__, *ros_arguments("echo", {})])
    ours, bare = np.percentile([ours, bare], 99, axis=1)
    return (
        bare + ALLOWED
    ) / ours, f"p99 of {1000 * ours:.2f} and {1000 * bare:.2f} ms; the agent has {megabytes:.0f} MB"


if __name__ == "__main__":
    run_node(Echo)
