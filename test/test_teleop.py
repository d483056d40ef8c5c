import os
import pty
import signal
import subprocess
import termios
import time

import numpy as np
import pytest
from sensor_msgs.msg import Joy

from bringup.teleop.gamepad import Gamepad
from bringup.teleop.keys import Keys
from bringup.teleop.layout import AXES, BUTTONS
from crawlers_core import topics
from crawlers_core.backend import TICK
from crawlers_core.limits import limit
from crawlers_core.manual import Sticks
from crawlers_core.operator_node import CONFIRMATION
from pirate_description.high_level import ACTIONS, HighLevel
from pirate_description.worlds import place
from sim_drivers.mujoco.backend import MujocoBackend
from support import CRAWL, PATIENCE, assert_refused, make_pipe, start

J1, J3, J5, J6 = 0, 2, 4, 5


class ByHand:
    def __init__(self, spec, direction):
        self.spec, self.backend = spec, MujocoBackend(spec)
        self.state = start(self.backend, place(spec, make_pipe(3.0, start=direction), 0))
        self.controls = HighLevel(spec, self.state)
        self.do("pass", 0.5)

    def do(self, action, seconds=2.0, **sticks):
        """How far the robot moved along the pipe."""
        before = np.abs(self.state.base_position).max()
        self.controls.act(action)
        for _ in range(round(seconds / TICK)):
            command = self.controls.command(self.state, Sticks(**sticks), TICK)
            self.state = self.backend.step(limit(self.spec, command, self.state.joint_positions), TICK)
        return np.abs(self.state.base_position).max() - before

    def angle(self, joint):
        return self.state.joint_positions[0, joint]


def test_there_are_eight_actions_and_each_has_a_button():
    assert len(ACTIONS) == 8
    assert set(ACTIONS) < set(BUTTONS)
    assert (
        len({button.number for button in BUTTONS.values()})
        == len({button.key for button in BUTTONS.values()})
        == len(BUTTONS)
    )


@pytest.mark.parametrize(("half", "apex"), [("front", J5), ("rear", J1)])
def test_the_actions_do_what_they_say(pirate, half, apex):
    robot = ByHand(pirate, "horizontal")
    assert robot.do("pass", forward=1) == pytest.approx(0.184, abs=0.01)
    assert robot.do("reverse-wheels", forward=0.5) == pytest.approx(-0.092, abs=0.01)
    robot.do("reverse-wheels", 0.2)
    robot.do(f"unclamp-{half}", 3)
    assert abs(robot.angle(apex)) < 0.7  # off the wall, where it is 1.29
    robot.do("pass", 1, roll=1, tilt=1)
    robot.do("pass", 1)
    assert robot.angle(J3) == pytest.approx(0.8, abs=0.1)
    assert robot.angle(J6) == pytest.approx(-0.64 - 0.8, abs=0.1)
    robot.do(f"clamp-{half}", 3)
    assert robot.angle(apex) > 0.9
    assert robot.do("pass", forward=1) > 0.16


def test_a_reversed_clamp_bends_the_other_way_and_still_drives(pirate):
    robot = ByHand(pirate, "up")
    robot.do("pass", 2, forward=1)
    robot.do("reverse-clamp-front", 4)
    assert robot.angle(J5) < -0.5
    assert robot.do("pass", forward=1) > 0.1


def test_one_clamp_holds_in_a_riser_and_the_last_needs_confirming(pirate):
    robot = ByHand(pirate, "up")
    assert robot.controls.risk("unclamp-front", robot.state) is None
    robot.do("unclamp-front", 3)
    assert abs(robot.do("pass", 5)) < 0.005
    assert robot.controls.risk("unclamp-rear", robot.state)
    assert robot.controls.risk("reverse-clamp-rear", robot.state)
    assert robot.controls.risk("clamp-rear", robot.state) is None
    robot.do("clamp-front", 0.1)
    assert robot.controls.risk("unclamp-rear", robot.state)  # the front has not reached the wall yet
    robot.do("pass", 2)
    assert robot.controls.risk("unclamp-rear", robot.state) is None


def longest_hold(presses):
    keys, pad, longest = Keys(), Gamepad(), 0.0
    for now in np.arange(0, 6, 0.01):
        if np.isclose(presses, now).any():
            keys.typed("5", now)
        pad.read(*keys.pad(now), now)
        longest = max(longest, pad.held_for("unclamp-rear"))
    return longest


def test_a_held_key_confirms_and_tapping_does_not():
    assert longest_hold([0, *np.arange(0.6, 2, 0.03)]) > CONFIRMATION
    for gap in (0.2, 0.4, 0.65):
        assert longest_hold(np.arange(0, 5, gap)) < CONFIRMATION


def test_special_keys_are_not_taken_for_digits_and_stop_wins():
    keys = Keys()
    keys.typed("\x1b[15~\x1b[3~", 0)  # F5 and Delete
    assert not any(keys.pad(0)[1])
    keys.typed("\x1b[A", 0)
    assert keys.pad(0)[0][AXES["forward"].number] == 1
    keys.typed("w www", 0)
    assert keys.pad(0)[1][BUTTONS["stop"].number] == 1


def test_a_silent_drifting_or_broken_pad_asks_for_nothing():
    pad = Gamepad()
    pad.read([0.05, 1.0, np.nan], [], 0)
    assert pad.sticks(0.1) == Sticks(forward=1.0)
    assert pad.sticks(0.5) == Sticks()


def joy(button=None, **sticks):
    axes, buttons = [0.0] * 6, [0] * 15
    for name, value in sticks.items():
        axes[AXES[name].number] = float(value)
    if button:
        buttons[BUTTONS[button].number] = 1
    return {topics.JOY: Joy(axes=axes, buttons=buttons)}


@pytest.mark.slow
def test_a_gamepad_steers_the_policy_then_takes_over(launch, probe, pirate):
    launch("policy:=pirate-onboard", "world:=static", "teleop:=joy", "speed:=0")
    node = probe().hear(topics.JOINT_STATES, topics.ODOM, topics.CONTROL).speak(topics.JOY)

    def after(seconds, sending):
        node.run_for(seconds, sending)
        state = node.state(pirate)
        return state.base_position[0, 0], state.joint_positions[0]

    first, _ = after(0.3, joy())
    assert after(1, joy())[0] == pytest.approx(first, abs=0.003)
    assert after(1.5, joy(forward=1))[0] > first + 0.08
    stopped, _ = after(0.8, None)  # the pad is unplugged with its stick forward
    assert after(0.5, None)[0] == pytest.approx(stopped, abs=0.003)

    after(0.2, joy("unclamp-front"))
    assert after(2.5, joy())[1][J5] < 0.8
    assert node.latest(topics.CONTROL).data == "operator"
    after(0.3, joy("unclamp-rear"))
    assert after(2, joy())[1][J1] > 1.1
    assert after(CONFIRMATION + 2, joy("unclamp-rear"))[1][J1] < 1.0

    after(0.3, joy("stop"))
    assert node.latest(topics.CONTROL).data == "nobody"
    after(0.3, joy("arm"))
    assert (after(2, joy())[1][[J1, J5]] > 0.8).all()
    assert node.latest(topics.CONTROL).data == "policy"

    node.hear(topics.CMD_VEL).latest(topics.CMD_VEL)
    for sticks, arm in (({"left": 1}, 1), ({}, 1), ({"forward": 1}, 1), ({}, 0)):  # picked at rest, until a halt
        after(0.2, joy(**sticks))
        assert node.latest(topics.CMD_VEL).angular.z == arm


@pytest.mark.slow
def test_the_keyboard_steers_and_leaves_the_terminal_as_it_was(probe):
    keyboard, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)
    command = ["setsid", "--ctty", *CRAWL, "up", "policy:=slar-qtable", "teleop:=keyboard", "speed:=0"]
    with subprocess.Popen(command, stdin=terminal) as running:
        try:
            node = probe().hear(topics.JOINT_STATES, topics.ODOM, topics.JOY)
            node.latest(topics.JOY)
            node.until(
                lambda: node.latest(topics.ODOM).pose.pose.position.x < -0.05,
                "walking backwards",
                lambda: os.write(keyboard, b"s"),
            )
            os.write(keyboard, b"\x03")
            assert running.wait(PATIENCE) == 0
        finally:
            running.send_signal(signal.SIGINT)
    time.sleep(0.1)
    assert termios.tcgetattr(terminal) == before


def test_the_keyboard_needs_a_terminal():
    result = subprocess.run([*CRAWL, "up", "teleop:=keyboard"], capture_output=True, text=True, start_new_session=True)
    assert_refused(result, "needs a terminal")
