"""The robot node: commands in through the guard to a backend, and its state out, every tick."""

import time
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from crawlers_core import messages, plugins, topics
from crawlers_core.backend import TICK, Backend, Health
from crawlers_core.description import load_spec, load_world
from crawlers_core.errors import InputError
from crawlers_core.guard import NOBODY, OPERATOR, POLICY, Guard, RefusedCommand, match_by_name
from crawlers_core.messages import TICK_NANOSECONDS
from crawlers_core.node import CrawlerNode, run_node
from crawlers_core.signals import StopRequest
from crawlers_core.state_node import StatePublisher

LISTENING = 0.003
"""Seconds that the node serves callbacks after each state even when it is late: time for a policy to answer."""
PARTNERS_TIMEOUT = 60.0
ONLY_ROBOT = np.array([0])


class RobotNode(CrawlerNode):
    def __init__(self) -> None:
        super().__init__("robot")
        robot = self.setting("robot", "pirate", "Which robot")
        self._spec = load_spec(robot, self.setting("build", "", "A YAML file of xacro arguments"))
        self._backend_name = self.setting("backend", "mujoco", "What moves")
        world = load_world(self._spec, self.setting("world", "", "A world's name, or a course file"))
        self._scene = world(self.setting("seed", 0, "Draws the scene from the world"))
        kind = plugins.load("backend", self._backend_name)
        self._guard = Guard(self._spec, armed=False)
        self._starts_armed = self.setting("armed", kind.simulated, "Whether commands are obeyed from the start")
        self._duration = self.setting("duration", 0.0, "Seconds of robot time after which to stop; 0 for no end")
        self._partners = self.setting("wait_for", "", "Nodes that must be listening before time starts").split()
        self._backend: Backend = kind.live(
            self._spec, self.setting("hardware", "", "The robot's wiring and calibration, as a YAML file") or None
        )
        self._time = TICK_NANOSECONDS  # to ROS, a stamp of 0 means "no time yet"
        self._health = Health()
        self._refused, self._refusal, self._at_end, self._reported = 0, "", False, ""
        self._limited: set[str] = set()
        self._rate_since = time.monotonic(), self._time
        self._rate = 1 / TICK
        self._control = ""
        self._restarting = False

        self._states = StatePublisher(self, self._spec, kind.simulated)
        self._control_out, self._diagnostics = (
            self.publish_on(topics.CONTROL),
            self.publish_on(topics.DIAGNOSTICS),
        )
        self._resets = self.publish_on(topics.RESET_AT)
        for source, topic in ((POLICY, topics.JOINT_COMMANDS), (OPERATOR, topics.TELEOP_COMMANDS)):
            self.listen(topic, partial(self._on_command, source))

    @property
    def _now(self) -> float:
        return self._time / messages.SECOND

    def _on_command(self, source: str, message: Any) -> None:
        if not self._health.ready:
            return
        try:
            self._guard.accept(
                source, match_by_name(self._spec, message.name, message.position, message.velocity), self._now
            )
        except RefusedCommand as refusal:
            self._refused, self._refusal = self._refused + 1, f"refused a command from the {source}: {refusal}"
            self.get_logger().warning(self._refusal, throttle_duration_sec=2.0)

    def _answer(self, response: Any, message: str, success: bool = True) -> Any:
        self.get_logger().info(message)
        response.success, response.message = success, message
        return response

    def _stop(self, reason: str) -> None:
        self._guard.stop(reason)
        self._backend.halt()

    def _arm(self) -> None:
        if not self._guard.armed:
            self._backend.set_torque(True)
            self._guard.forget()  # limp joints may have been moved
            self._guard.arm()

    def _on_arm(self, request: Any, response: Any) -> Any:
        if not request.data:
            self._stop("disarmed")
            return self._answer(response, "disarmed; the servos hold")
        try:
            self._arm()
        except InputError as error:
            return self._answer(response, f"not armed: {error}", success=False)
        self._health = self._backend.health()
        return self._answer(response, "armed")

    def _on_estop(self, request: Any, response: Any) -> Any:
        self._stop("emergency stop")
        return self._answer(response, "stopped; the servos hold until armed again")

    def _on_release(self, request: Any, response: Any) -> Any:
        self._stop("released")
        try:
            self._backend.set_torque(False)
        except InputError as error:
            return self._answer(response, f"not released: {error}", success=False)
        return self._answer(response, "released; the servos are limp until armed again")

    def _on_reset(self, request: Any, response: Any) -> Any:
        try:
            self._state = self._backend.reset(ONLY_ROBOT, [self._scene])
        except InputError as error:
            return self._answer(response, str(error), success=False)
        self._guard.forget()
        self._states.clear_path()
        self._resets.publish(messages.header(self._time))
        self._restarting = True
        done = "back at the start" if self._backend.simulated else "odom starts again here; nothing was moved"
        return self._answer(response, done + ("" if self._guard.armed else "; still disarmed"))

    def _wait_for_partners(self, stop: StopRequest) -> None:
        """So that a trial holds the first message, and `duration` is time spent driving."""
        deadline, namespace = time.monotonic() + PARTNERS_TIMEOUT, self.get_namespace()
        while self._partners and not stop.asked:
            listeners = self.get_subscriptions_info_by_topic(self.resolve_topic_name(topics.JOINT_STATES.name))
            missing = set(self._partners) - {each.node_name for each in listeners if each.node_namespace == namespace}
            self.serve_until(time.monotonic() + (0.05 if missing else 0.2))  # they must discover this node too
            if not missing:
                return
            if time.monotonic() > deadline:
                raise InputError(f"the node {', '.join(missing)} did not appear in {PARTNERS_TIMEOUT:g} s.")

    def run(self, stop: StopRequest) -> None:
        with closing(self._backend):
            if self._backend.simulated:
                self._states.show(self._scene, self._time)
            self._wait_for_partners(stop)
            if stop.asked:
                return
            self._state = self._backend.reset(ONLY_ROBOT, [self._scene])
            if self._starts_armed:
                self._arm()
            self._health = self._backend.health()
            if not self._backend.simulated:  # it starts at the wall clock, and then runs steadily
                self._time = time.time_ns() // TICK_NANOSECONDS * TICK_NANOSECONDS
            self.create_service(SetBool, "arm", self._on_arm)
            for name, callback in (("estop", self._on_estop), ("release", self._on_release), ("reset", self._on_reset)):
                self.create_service(Trigger, name, callback)
            self.get_logger().info(f"{self._spec.name} is up on {self._backend_name}")
            due, last_tick = time.monotonic(), self._time + round(self._duration * messages.SECOND)
            self._rate_since = due, self._time
            while not stop.asked:
                if self._backend.ticks_passed:
                    self._publish()
                if self._duration and self._time >= last_tick:
                    break
                # A backend with its own clock does the waiting. Otherwise a late tick is not made up for in a rush.
                due = max(due + TICK * self._backend.waits_for_steps, time.monotonic() + LISTENING)
                self.serve_until(due)
                self._step()
            self._states.flush()

    def _step(self) -> None:
        state = self._backend.step(self._guard.output(self._state.joint_positions, self._now), TICK)
        self._time += self._backend.ticks_passed * TICK_NANOSECONDS
        self._limited.update(self._guard.limited)
        self._health = self._backend.health()
        if self._health.fault and self._guard.armed:
            self._stop(self._health.fault)
            self.get_logger().error(f"stopped: {self._health.fault}")
        if not np.isfinite(state.base_position).all():
            self._stop("the simulation blew up and was reset")
            self._guard.forget()
            state = self._backend.reset(ONLY_ROBOT, [self._scene])
        self._state = state
        was_at_end, self._at_end = self._at_end, self._backend.simulated and self._scene.at_end(state.base_position[0])
        if self._at_end and not was_at_end and self._guard.armed:
            self._stop("end of the course")
            self.get_logger().info("stopped at the end of the course")

    def _publish(self) -> None:
        self._states.publish(self._state, self._time, self._health)
        control = (
            (self._guard.source or POLICY)
            if self._guard.armed and self._health.ready and not self._restarting
            else NOBODY
        )
        self._restarting = False
        if control != self._control:
            self._control = control
            self._control_out.publish(String(data=control))
        wall_time, robot_time = self._rate_since
        if second_over := self._time - robot_time >= messages.SECOND:
            self._rate = (self._time - robot_time) / TICK_NANOSECONDS / (time.monotonic() - wall_time)
            self._rate_since = time.monotonic(), self._time
            self._states.publish_path(self._time)
        if second_over or self._summary() != self._reported:
            self._report()

    def _summary(self) -> str:
        guard, fault = self._guard, self._health.fault
        if not guard.armed:
            return f"safe stop: {guard.stop_reason}" + (f"; {fault}" if fault not in (None, guard.stop_reason) else "")
        if not self._health.ready:
            return "waking the servos"
        return f"obeying the {guard.source}" if guard.source else "safe stop: no commands"

    def _report(self) -> None:
        self._reported, late = self._summary(), self._rate < 0.8 / TICK
        values = {
            "backend": self._backend_name,
            "armed": self._guard.armed,
            "loop rate (Hz)": f"{self._rate:.1f}",
            "limited joints": " ".join(sorted(self._limited)),
            "refused commands": self._refused,
            **self._health.values,
        }
        notes = [
            self._reported,
            *self._health.warnings,
            *([self._refusal] if self._refusal else []),
            *(["running late"] if late else []),
        ]
        level = (
            messages.ERROR
            if self._health.fault
            else messages.WARN
            if len(notes) > 1 or not self._guard.armed
            else messages.OK
        )
        self._diagnostics.publish(
            messages.diagnostics(self._time, self.get_fully_qualified_name(), level, "; ".join(notes), values)
        )
        self._refusal, self._limited = "", set()


def main() -> None:
    run_node(RobotNode)


if __name__ == "__main__":
    main()
