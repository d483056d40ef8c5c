"""`backend:=hardware` on emulated servos, while things go wrong. PIRATE is climbing a riser."""

import signal
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from operator import attrgetter

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from bringup.emulation.backend import EmulatedBackend
from bringup.emulation.process import Emulator
from crawlers_core import topics
from crawlers_core.description import load_spec, load_world
from crawlers_core.files import to_yaml
from hw_drivers.emulators.rig import Rig
from pirate_description.worlds import place
from rl_agents.arena import Arena
from rl_agents.catalogue import load_policy
from support import PATIENCE, make_pipe, wait_until

pytestmark = pytest.mark.slow
CLAMP, WHEEL = 1, 9
"""The ids of J1 and W3."""
STOPPING = 0.25


class Bench:
    """An emulator that outlives any launch, as a real robot does."""

    def __init__(self, emulator, node, launch, folder):
        self.emulator, self.node, self._launch = emulator, node, launch
        (folder / "robot.yaml").write_text(to_yaml(emulator.calibration.hardware.model_dump(mode="json")))
        (folder / "build.yaml").write_text(to_yaml(emulator.calibration.spec.build))

    def up(self, *words):
        self.node.heard[topics.JOINT_STATES].clear()
        robot = self.emulator.calibration.spec.name
        self.running = self._launch(
            f"robot:={robot}", "backend:=hardware", "hardware:=robot.yaml", "build:=build.yaml", *words
        )
        self.node.run_for(0.3)
        return self

    def arm(self):
        answer = self.node.call("arm", True)
        assert answer.success, answer.message
        self.node.run_for(0.3)
        self.emulator.call(Rig.let_go)
        return self

    def get(self, name):
        return self.emulator.call(attrgetter(name))

    def height(self):
        return self.get("state").base_position[0, 2]

    def process(self, word):
        return next(each for each in self.running.descendants() if word in " ".join(each.cmdline()))

    def says(self, phrase):
        self.node.until(lambda: any(phrase in status for status in self.node.statuses("robot")[-1:]), phrase)

    def climbs(self):
        goal = self.height() + 0.05
        self.node.until(lambda: self.height() > goal, "the climb")

    def after(self, fault, watch=2.0):
        """Metres that it still climbed after a fault, and that it then slipped."""
        before = self.height()
        fault()
        time.sleep(0.6)
        stopped = self.height()
        time.sleep(watch)
        return stopped - before, stopped - self.height()


@pytest.fixture
def bench(launch, probe, tmp_path):
    with ExitStack() as stack:

        def make(robot="pirate", hardware=None, **build):
            spec = load_spec(robot, base=build)
            scene = place(spec, make_pipe(8.0, start="up"), 1.0) if robot == "pirate" else load_world(spec)(0)
            emulator = stack.enter_context(closing(Emulator(spec, scene, hardware)))
            node = probe().hear(topics.JOINT_STATES, topics.DIAGNOSTICS, topics.ODOM, topics.CONTROL)
            return Bench(emulator, node, launch, tmp_path)

        yield make


@pytest.fixture
def climbing(bench):
    robot = bench().up("policy:=pirate-drive", "speed:=1").arm()
    robot.climbs()
    return robot


def assert_stopped_and_holding(travel, slip):
    assert -0.02 < travel < STOPPING * 0.092 + 0.002
    assert abs(slip) < 0.004


def test_it_starts_disarmed_and_arming_alone_drives_nowhere(bench):
    robot = bench().up("policy:=pirate-drive")
    robot.node.run_for(0.5)
    assert not robot.get("powered").any()
    assert robot.node.count_publishers("/clock") == 0
    assert abs(robot.node.robot_time() - time.time()) < 60
    assert abs(robot.arm().after(lambda: None, 0.5)[0]) < 0.005
    assert robot.get("state").joint_efforts[0, [0, 4]] == pytest.approx(0.186, abs=0.01)
    assert robot.node.call("reset").success
    assert abs(robot.after(lambda: robot.node.call("arm", False), 0.2)[0]) < 0.002
    assert robot.get("powered").all()
    assert robot.node.call("release").success
    wait_until(lambda: not robot.get("powered").any(), "limp servos")


@pytest.mark.parametrize("fault", ["lose 0.05", "corrupt 0.05"])
def test_the_run_goes_on_through_bad_packets(climbing, fault):
    climbing.emulator.call(Rig.fault, fault)
    before, reckoned = climbing.height(), climbing.node.latest(topics.ODOM).pose.pose.position.x
    climbing.node.run_for(4)
    assert climbing.height() - before > 0.3
    assert climbing.node.latest(topics.ODOM).pose.pose.position.x - reckoned == pytest.approx(
        climbing.height() - before, rel=0.1
    )
    assert climbing.node.latest(topics.CONTROL).data == "policy"
    values = {
        pair.key: pair.value for array in climbing.node.heard[topics.DIAGNOSTICS] for pair in array.status[0].values
    }
    assert int(values["replies lost"].split()[0]) > 50
    assert (values["lowest voltage (V)"], values["odom"]) == ("5.0", "dead reckoning")
    assert climbing.node.latest(topics.ODOM).pose.covariance[0] == 1e6


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (f"silence {CLAMP}", "J1 (id 1) is silent"),
        (f"silence {WHEEL}", "W3 (id 9) is silent"),
        (f"overheat {WHEEL}", "W3 (id 9) overheated"),
        (f"reboot {WHEEL}", "W3 (id 9) lost its torque"),
        (f"overheat {CLAMP}", "J1 (id 1) overheated"),
        (f"reboot {CLAMP}", "J1 (id 1) lost its torque"),
        ("unplug", "unplugged"),
    ],
)
def test_a_fault_stops_it_until_it_is_mended_and_armed(climbing, fault, reason):
    assert_stopped_and_holding(*climbing.after(lambda: climbing.emulator.call(Rig.fault, fault)))
    climbing.says(reason)
    assert all(state.position[0] > 0.5 for state in climbing.node.heard[topics.JOINT_STATES])
    if not fault.startswith("reboot"):
        assert not climbing.node.call("arm", True).success
    assert_stopped_and_holding(*climbing.after(lambda: climbing.emulator.call(Rig.fault, "mend"), 0.6))
    assert climbing.get("powered").sum() == 12 - fault.startswith("overheat")
    climbing.arm().climbs()


@pytest.mark.parametrize(
    ("victim", "number"),
    [("agent_node", signal.SIGKILL), ("robot_node", signal.SIGKILL), ("robot_node", signal.SIGINT)],
)
def test_it_holds_when_a_process_dies_and_a_new_launch_takes_it_over(climbing, victim, number):
    process = climbing.process(victim)
    assert_stopped_and_holding(*climbing.after(lambda: process.send_signal(number)))
    climbing.running.process.wait(PATIENCE)
    assert climbing.get("powered").all()
    assert_stopped_and_holding(*climbing.after(lambda: climbing.up("policy:=pirate-drive", "speed:=1"), 0.2))
    climbing.arm().climbs()


@pytest.mark.parametrize(
    ("robot", "build"), [("pirate", {}), ("slar", {"servo": "AX-12A"}), ("slar", {"servo": "XL430-W250"})]
)
def test_switching_the_servos_off_and_on_powers_nothing(bench, robot, build):
    servos = bench(robot, **build).up()
    assert servos.node.call("arm", True).success
    for fault in ("reboot", "silence"):
        for servo in range(1, 13):
            servos.emulator.call(Rig.fault, f"{fault} {servo}")
    servos.node.run_for(4)
    servos.emulator.call(Rig.fault, "mend")
    servos.node.run_for(0.7)
    assert not servos.get("powered").any()
    assert servos.arm().get("powered").all()


def test_a_hung_driver_leaves_the_wheels_to_their_watchdog(climbing):
    driver = climbing.process("robot_node")
    assert_stopped_and_holding(*climbing.after(driver.suspend))
    assert_stopped_and_holding(*climbing.after(driver.resume, 0.5))
    climbing.says("the bus fell silent")
    climbing.arm().climbs()


def test_partial_reordered_packed_and_bad_commands(bench):
    robot = bench().up().arm()
    node = robot.node.speak(topics.JOINT_COMMANDS)
    names = robot.emulator.calibration.spec.joint_names

    def speed(**fields):
        node.run_for(0.8, {topics.JOINT_COMMANDS: JointState(**fields)})
        return robot.get("state").base_twist[0, 0]

    assert speed(name=["W2", "W1", "W3", "W5", "W4", "W6"], velocity=[-2.0, 2, 2, -2, 2, 2]) == pytest.approx(
        0.046, abs=0.006
    )
    assert speed(name=names[6:], velocity=[4.0, -4, 4, 4, -4, np.nan]) == pytest.approx(0, abs=0.003)
    assert speed(name=[*names[6:], "W7"], velocity=[4.0] * 7) == pytest.approx(0, abs=0.003)
    packed = {"name": names, "position": [0.0, -0.9], "velocity": [3.0, 0, 0, 3, 3, -3, 3, 3, -3, 3]}
    assert speed(**packed) == pytest.approx(0.069, abs=0.006)
    assert robot.get("state").joint_positions[0, 5] == pytest.approx(-0.9, abs=0.05)


@pytest.mark.parametrize("board", ["maestro", "ssc32u"])
def test_hobby_servos_wake_a_leg_at_a_time_and_keep_their_pose(bench, board):
    robot = bench("slar", board)
    spec = robot.emulator.calibration.spec
    robot.emulator.call(Rig.place, replace(load_world(spec)(0), joint_positions=spec.per_joint("rest")))
    robot.emulator.call(Rig.let_go)
    robot.up("policy:=slar-qtable", "speed:=1")
    wait_until(lambda: np.abs(robot.get("state").joint_velocities).max() < 0.01, "the robot to sink")
    assert robot.node.call("arm", True).success
    counts, fastest = set(), 0.0
    while 12 not in counts:
        counts.add(int(robot.get("powered").sum()))
        fastest = max(fastest, np.abs(robot.get("state").joint_velocities).max())
        time.sleep(0.01)
    assert counts >= {4, 6, 8, 10, 12}
    assert fastest < 2.5
    robot.node.until(lambda: robot.get("state").base_position[0, 0] > 0.1, "the walk")
    assert not robot.node.latest(topics.JOINT_STATES).effort
    assert "estimated by a servo model" in str(robot.node.heard[topics.DIAGNOSTICS])

    robot.emulator.call(Rig.fault, "unplug")
    robot.says("unplugged")
    robot.emulator.call(Rig.fault, "mend")
    robot.process("robot_node").kill()
    robot.running.process.wait(PATIENCE)
    pose = robot.get("state").joint_positions
    robot.up().arm()
    assert robot.get("state").joint_positions == pytest.approx(pose, abs=0.03)
    assert robot.node.latest(topics.JOINT_STATES).position == pytest.approx(pose[0], abs=0.05)
    robot.emulator.call(Rig.fault, "reboot 0")
    robot.says("safe stop: the")


@pytest.mark.parametrize(
    ("servo", "fault", "reason"), [("AX-12A", "overheat 3", "overheated"), ("XL430-W250", "silence 3", "is silent")]
)
def test_slar_on_dynamixels_stops_and_goes_on(bench, servo, fault, reason):
    robot = bench("slar", servo=servo).up("policy:=slar-tripod", "speed:=0.2").arm()
    robot.emulator.call(Rig.fault, "lose 0.05")
    robot.node.until(lambda: robot.get("state").base_position[0, 0] > 0.2, "the walk")
    robot.emulator.call(Rig.fault, fault)
    robot.says(reason)
    time.sleep(0.5)
    assert np.abs(robot.get("state").joint_velocities).max() < 0.3
    robot.emulator.call(Rig.fault, "mend")
    robot.arm()
    assert robot.get("powered").all()


def test_a_wheel_that_is_dragged_in_a_bend_gives_way_and_is_not_overloaded(pirate):
    policy = load_policy("pirate-onboard", pirate)
    with closing(EmulatedBackend(pirate)) as backend:
        (arena := Arena(backend)).restart(np.array([0]), [load_world(pirate, "plant")(5)])
        policy.start(arena.state, [5], None)
        while arena.task.elapsed[0] < 10:
            policy.arm = arena.task.arms(arena.state)
            arena.advance(policy.command(arena.state), policy.period)
    assert not arena.faults
    assert arena.task.distance[0] > 0.5
