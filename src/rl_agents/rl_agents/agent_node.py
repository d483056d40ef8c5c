"""The agent node: runs any policy on whichever robot publishes in its namespace."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from crawlers_core import messages, topics
from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from crawlers_core.guard import POLICY
from crawlers_core.node import CrawlerNode, run_node
from crawlers_core.spec import RobotSpec
from rl_agents.catalogue import load_policy, robot_of
from rl_agents.driver import Driver
from rl_agents.own_terms import load_terms

STALE = messages.SECOND // 5
"""A sensor that is this much older than the joints' state stops the policy."""


class AgentNode(CrawlerNode):
    def __init__(self) -> None:
        super().__init__("agent")
        self._name = self.setting("policy", "", "A shipped policy's name, or a run's or a bundle's folder")
        self._speed = self.setting("speed", 0.0, "The share of full speed asked for until a cmd_vel comes")
        self._world = self.setting("world", "", "For a baseline that knows the world")
        self._seed = self.setting("seed", 0, "For a baseline that knows the world or draws noise")
        if terms := self.setting("terms", "", "A Python file of observation terms, for a policy that needs them"):
            load_terms(Path(terms))
        robot_of(self._name)  # a bad name need not wait for a robot
        self._spec: RobotSpec | None = None
        self._latest: dict[str, Any] = {}
        self._time, self._enabled, self._reported, self._reported_at = 0, False, "", 0
        self._commands, self._diagnostics = self.publish_on(topics.JOINT_COMMANDS), self.publish_on(topics.DIAGNOSTICS)
        self.listen(topics.ROBOT_DESCRIPTION, self._on_description)

    def _on_description(self, message: Any) -> None:
        """Check the policy against the robot that is really there, and only then listen to it."""
        spec = RobotSpec(message.data)
        policy = load_policy(self._name, spec)
        if self._spec:
            return
        self._spec, self._sensors = (
            spec,
            [name for name in topics.BY_SENSOR if name in policy.sensors and name != "joints"],
        )
        self._policy = policy
        self._driver = Driver(policy, self._speed, [self._seed], lambda seed: load_world(spec, self._world)(seed))
        self.listen(topics.CONTROL, self._on_control)
        self.listen(topics.RESET_AT, lambda _: self._driver.restart(forget=True))
        self.listen(topics.CMD_VEL, self._on_cmd_vel, depth=1)
        # Callbacks that are ready together run in this order, so the joints come last.
        for name in self._sensors:
            self.listen(topics.BY_SENSOR[name], partial(self._on_sensor, name), depth=1)
        self.listen(topics.JOINT_STATES, self._on_joints, depth=1)

    def _on_sensor(self, name: str, message: Any) -> None:
        if name == "odom" and message.pose.covariance[messages.POSITION_VARIANCES].max() >= messages.UNKNOWN:
            raise InputError(
                f"the policy {Path(self._name).name} needs absolute poses, and this robot's odom is dead reckoning. "
                "Name a tracker in the hardware file, or use a policy that needs none."
            )
        self._latest[name] = message

    def _on_control(self, message: Any) -> None:
        self._enabled = message.data == POLICY
        self._driver.restart()

    def _on_cmd_vel(self, message: Any) -> None:
        self._driver.ask(message.linear.x, message.angular.z, self._time / messages.SECOND, message.angular.y)

    def _on_joints(self, message: Any) -> None:
        assert self._spec
        previous, self._time, self._latest["joints"] = self._time, messages.time_of(message), message
        if not 0 <= self._time - previous <= 5 * STALE:  # after a long gap, what the policy remembers is wrong
            self._driver.restart()
        stale = [
            n for n in self._sensors if n not in self._latest or self._time - messages.time_of(self._latest[n]) > STALE
        ]
        if stale or not self._enabled:
            self._driver.restart()
            self._report(
                f"stopped: no fresh {', '.join(stale)}" if stale else "waiting for control", failing=bool(stale)
            )
            return
        command = self._driver.command(messages.to_state(self._spec, self._latest), self._time / messages.SECOND)
        if not np.isfinite(command).all():
            self._driver.restart()
            self._report("stopped: a sensor's reading is missing or not finite", failing=True)
            return
        self._commands.publish(messages.joint_commands(self._spec, command, self._time))
        if not self._driver.moving:
            self._report("holding: no speed is asked for")
        elif status := self._policy.status:
            self._report(status, failing=self._policy.gave_up)
        elif names := self._policy.sub_policies:
            self._report(f"driving: {names[self._policy.driving[0]]}", {"sub-policy": names[self._policy.driving[0]]})
        else:
            self._report("driving")

    def _report(self, summary: str, values: Mapping[str, str] | None = None, failing: bool = False) -> None:
        if summary != self._reported or abs(self._time - self._reported_at) >= messages.SECOND:
            self._reported, self._reported_at = summary, self._time
            level, name = messages.ERROR if failing else messages.OK, self.get_fully_qualified_name()
            values = {"policy": Path(self._name).name, **(values or {})}
            self._diagnostics.publish(messages.diagnostics(self._time, name, level, summary, values))


def main() -> None:
    run_node(AgentNode)


if __name__ == "__main__":
    main()
