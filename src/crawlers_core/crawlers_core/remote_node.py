"""A robot that is running elsewhere, as a backend that speaks its topics: this is how a learner drives one."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from std_srvs.srv import SetBool, Trigger

from crawlers_core import guard, messages, topics
from crawlers_core.backend import TICK, Backend, Interrupted, whole_steps
from crawlers_core.errors import InputError
from crawlers_core.limits import safe_stop
from crawlers_core.messages import TICK_NANOSECONDS
from crawlers_core.node import CrawlerNode
from crawlers_core.rotations import tipped_over
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State, components
from crawlers_core.world import Scene

SILENCE = 1.0
"""Seconds with no `joint_states` after which the robot counts as lost."""
ODOM_LAG = 3 * TICK_NANOSECONDS
NO_TRACKER = "learning needs a tracker's odom: dead reckoning would reward the legs for moving, wherever the robot went"


class Link(CrawlerNode):
    """The latest that a robot has said."""

    def __init__(self, namespace: str) -> None:
        super().__init__("learner", namespace=f"/{namespace}")
        self.latest: dict[str, Any] = {}
        self.status, self.values, self.heard_at = "", dict[str, str](), 0.0
        self.commands = self.publish_on(topics.JOINT_COMMANDS)
        self._arm: Any = self.create_client(SetBool, "arm")
        self._reset: Any = self.create_client(Trigger, "reset")
        # Callbacks that are ready together run in this order, so the joints come last.
        for name, topic in (("urdf", topics.ROBOT_DESCRIPTION), ("control", topics.CONTROL), ("odom", topics.ODOM)):
            self.listen(topic, partial(self.latest.__setitem__, name), depth=1)
        self.listen(topics.DIAGNOSTICS, self._on_diagnostics)
        self.listen(topics.JOINT_STATES, self._on_joints, depth=1)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            if status.name == f"{self.get_namespace().rstrip('/')}/robot":
                self.status, self.values = status.message, {pair.key: pair.value for pair in status.values}

    def _on_joints(self, message: Any) -> None:
        self.latest["joints"], self.heard_at = message, time.monotonic()

    @property
    def is_up(self) -> bool:
        heard = bool(self.values) and {"urdf", "control"} <= self.latest.keys()
        return heard and self._arm.service_is_ready() and self._reset.service_is_ready()

    def stamp(self, name: str) -> int:
        return messages.time_of(self.latest[name]) if name in self.latest else 0

    def _call(self, client: Any, request: Any) -> Any:
        """None if no answer comes."""
        answer, deadline = client.call_async(request), time.monotonic() + 10 * SILENCE
        while not answer.done() and client.service_is_ready() and time.monotonic() < deadline:
            self.serve_once(TICK)
        return answer.result()

    def arm(self, on: bool) -> str | None:
        """Why not, if it could not be done."""
        answer = self._call(self._arm, SetBool.Request(data=on))
        return None if answer and answer.success else answer.message if answer else "the robot does not answer"

    def reset(self) -> None:
        self._call(self._reset, Trigger.Request())


class RemoteBackend(Backend):
    """Whenever the robot is not the learner's, or cannot be tracked, a step is `Interrupted`."""

    max_count = 1
    simulated = waits_for_steps = False

    def __init__(self, spec: RobotSpec, link: Link, attend: Callable[[str | None], None]) -> None:
        """`attend` is called every tick with what is holding learning up, if anything. It may raise `Interrupted`."""
        super().__init__(spec)
        self._link, self._attend = link, attend
        self._real = link.values["backend"] == "hardware"
        self._time = 0
        self._looked_at, self._to_disarm = math.inf, False
        self._disarmed_for: str | None = None
        theirs = RobotSpec(link.latest["urdf"].data)
        if (theirs.name, theirs.build) != (spec.name, spec.build):
            raise InputError(f"the robot that is running is not this recipe's {spec.name}. Give both the same build.")
        self._check_setting()

    def _check_setting(self) -> None:
        link = self._link
        if link.values.get("odom") == "dead reckoning":
            raise InputError(f"{NO_TRACKER}. Name one under `sensors` in the hardware file.")
        if link.count_publishers(link.commands.topic_name) > 1:
            raise InputError("another node is sending joint_commands. Start the robot with policy:=none.")

    def _trouble(self) -> str | None:
        link, now = self._link, time.monotonic()
        if now - link.heard_at > SILENCE:
            return "joint_states fell silent"
        if link.stamp("joints") - link.stamp("odom") > ODOM_LAG:
            return "the tracker fell silent"
        if self._real and tipped_over(components(link.latest["odom"].pose.pose.orientation))[0]:
            return "the robot tipped over"
        return "the learner was held up" if self._real and now - self._looked_at > SILENCE else None

    def _hindrance(self) -> str | None:
        """After any trouble a real robot is disarmed, or it would set off by itself in someone's hands."""
        link, trouble, control = self._link, self._trouble(), self._link.latest["control"].data
        if control == guard.NOBODY:
            self._to_disarm = False
        elif trouble and self._real and not self._to_disarm:
            self._to_disarm, self._disarmed_for = True, trouble
        if self._to_disarm and time.monotonic() - link.heard_at < SILENCE:
            link.arm(False)
        self._looked_at = time.monotonic()
        if control == guard.POLICY and not self._to_disarm:
            self._disarmed_for = None
            return trouble
        return self._disarmed_for or link.status

    def _state(self) -> State:
        self._time = self._link.stamp("joints")
        return messages.to_state(self.spec, self._link.latest)

    def reset(self, ids: Array, scenes: Sequence[Scene]) -> State:
        """Wait until the robot is the learner's. A simulated one is put back at its start."""
        link = self._link
        link.serve_waiting()
        if not self._real and not self._hindrance():
            link.reset()
            link.serve_until(time.monotonic() + 5 * TICK)  # it is nobody's for a moment
        while hindrance := self._hindrance():
            self._attend(hindrance)
            self._looked_at = math.inf  # arming can take a while
            link.serve_until(time.monotonic() + TICK)
        self._check_setting()
        # The guard eases a new source's commands in.
        return self.step(safe_stop(self.spec, self._state().joint_positions), guard.RAMP + 5 * TICK)

    def step(self, command: Command, dt: float) -> State:
        return self.play(command[None], dt)

    def play(self, commands: Array, dt: float) -> State:
        """Time runs on by itself, so a command whose tick has passed is skipped."""
        link, ticks, sent_at = self._link, commands.repeat(whole_steps(dt, TICK), axis=0), 0
        while True:
            link.serve_waiting()
            now = link.stamp("joints")
            if hindrance := self._hindrance():
                raise Interrupted(hindrance)
            if now - max(sent_at, self._time) >= guard.TIMEOUT * messages.SECOND:
                raise Interrupted("the learner fell behind, and the guard stopped the robot")
            if (tick := (now - self._time) // TICK_NANOSECONDS) >= len(ticks):
                return self._state()
            if now != sent_at:
                self._attend(None)
                link.commands.publish(messages.joint_commands(self.spec, ticks[tick], sent_at := now))
            link.serve_once(TICK)

    def set_torque(self, on: bool) -> None:
        raise InputError("only the operator powers or releases a running robot.")
