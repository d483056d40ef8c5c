"""What every operator's node does, whatever its controls: steer the policy, take the joints over, arm and stop."""

from abc import abstractmethod
from typing import Any

from geometry_msgs.msg import Twist, Vector3
from std_srvs.srv import SetBool, Trigger

from crawlers_core import messages, topics
from crawlers_core.backend import TICK
from crawlers_core.description import describe
from crawlers_core.guard import NOBODY
from crawlers_core.manual import ARM, ESTOP, HAND_BACK, TAKE_OVER, Manual, Sticks
from crawlers_core.node import CrawlerNode
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Command, State

CONFIRMATION = 1.5
"""Seconds for which a risky action's button must stay down."""
DELIBERATE = 0.5
"""How far a stick must be pushed to pick the arm of a tee."""


class OperatorNode(CrawlerNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._full_speed = self.setting("full_speed", 0.0, "m/s at full stick; 0 if no policy is running")
        self.spec: RobotSpec | None = None
        self.state: State | None = None
        self.manual: Manual | None = None
        """Set while the operator has the joints."""
        self.control = NOBODY
        self.touched = False
        """Until the controls are, the launch's `speed` stands."""
        self._picked, self._sticks, self._settling = Vector3(), Sticks(), False
        self._unconfirmed: str | None = None
        self._cmd_vel, self._commands = self.publish_on(topics.CMD_VEL), self.publish_on(topics.TELEOP_COMMANDS)
        self._arm: Any = self.create_client(SetBool, "arm")
        self._estop: Any = self.create_client(Trigger, "estop")
        self.listen(topics.CONTROL, self._on_control)
        self.listen(topics.ROBOT_DESCRIPTION, self._on_description)

    @abstractmethod
    def sticks(self) -> Sticks: ...

    @abstractmethod
    def held_for(self, button: str) -> float:
        """Seconds for which it has been down."""

    def adjusted(self, manual: Manual, command: Command, state: State) -> Command:
        """A last word on the command, for controls that reach single joints."""
        return command

    def _on_description(self, message: Any) -> None:
        if not self.spec:
            self.spec = RobotSpec(message.data)
            self._make_manual = describe(self.spec.name).manual
            lever = self.spec.longest_lever
            self._full_turn = self._full_speed / lever if lever else 1.0
            self.listen(topics.JOINT_STATES, self._on_joints, depth=1)

    def _on_control(self, message: Any) -> None:
        self.control = message.data
        if self.control == NOBODY:  # or arming would carry on with a clamp half opened
            self.manual = self._unconfirmed = None

    def press(self, button: str) -> None:
        if button == ESTOP:
            self._estop.call_async(Trigger.Request())
        elif button == ARM:
            self._arm.call_async(SetBool.Request(data=True))
        elif button == HAND_BACK:
            self.manual = self._unconfirmed = None
        elif self.spec and self.state and self.control != NOBODY:
            manual = self.manual or self._make_manual(self.spec, self.state)
            if button == TAKE_OVER or button in manual.actions:
                self.manual, self.touched = manual, True
            if risk := manual.risk(button, self.state):
                self.get_logger().warning(f"{button}: {risk}. Keep holding for {CONFIRMATION:g} s to confirm.")
                self._unconfirmed = button
            elif button in manual.actions:
                self.act(manual, button)

    def act(self, manual: Manual, action: str) -> None:
        self.get_logger().info(action)
        manual.act(action)
        self._unconfirmed = None

    def _on_joints(self, message: Any) -> None:
        assert self.spec
        self.state, sticks = messages.to_state(self.spec, {"joints": message}), self.sticks()
        if sticks != Sticks():
            self.touched = True
            if not self._full_speed:
                self.press(TAKE_OVER)
        if manual := self.manual:
            if self._unconfirmed and self.held_for(self._unconfirmed) >= CONFIRMATION:
                self.act(manual, self._unconfirmed)
            command = self.adjusted(manual, manual.command(self.state, sticks, TICK), self.state)
            self._commands.publish(messages.joint_commands(self.spec, command, messages.time_of(message)))
        if self.touched:
            angular = Vector3(z=sticks.left * self._full_turn) if self.spec.longest_lever else self._fork(sticks)
            self._cmd_vel.publish(Twist(linear=Vector3(x=sticks.forward * self._full_speed), angular=angular))

    def _fork(self, sticks: Sticks) -> Vector3:
        """Which arm of a tee. One that is picked at rest lasts until the next halt: a terminal has one key down."""
        before, self._sticks = self._sticks, sticks
        pushed = max(abs(sticks.left), abs(sticks.tilt)) > DELIBERATE
        if self.manual or self.control == NOBODY or (before.forward and not sticks.forward):
            self._picked, self._settling = Vector3(), True
        # A stick that is springing back from a drive picks nothing.
        self._settling &= sticks != Sticks()
        if pushed and not self.manual:
            angular = Vector3(y=-sticks.tilt, z=sticks.left)
            self._picked = Vector3() if sticks.forward or self._settling else angular
            return angular
        return self._picked
