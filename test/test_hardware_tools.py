"""scan, doctor, calibrate, identify and emulate, on emulated servos."""

import json
import time
from contextlib import closing
from dataclasses import replace
from operator import attrgetter

import numpy as np
import psutil
import pytest

from bringup.emulation.process import Emulator
from bringup.trials.recording import read_recording
from crawlers_core import topics
from crawlers_core.description import load_spec, load_world
from crawlers_core.errors import InputError
from crawlers_core.files import read_yaml, to_yaml
from hw_drivers.buses import make_bus
from hw_drivers.config import Calibration, read_hardware, standard_wiring
from hw_drivers.dynamixel.link import Link
from hw_drivers.emulators.rig import Rig
from hw_drivers.tools import calibrating, doctor
from rl_agents.catalogue import load_policy
from rl_agents.evaluation import evaluate
from rl_agents.recipe_files import load_recipe
from rl_agents.training import train
from support import PATIENCE, assert_refused, crawl, emulating

pytestmark = pytest.mark.slow


def emulator(robot, hardware=None, **build):
    spec = load_spec(robot, base=build)
    return closing(Emulator(spec, load_world(spec, "static" if robot == "pirate" else None)(0), hardware))


def write(path, hardware):
    path.write_text(
        to_yaml(hardware if isinstance(hardware, dict) else hardware.model_dump(mode="json", exclude_none=True))
    )
    return path


def mounted_oddly(spec, kind, path):
    """Horns on any spline, some servos the other way round, and a PIRATE whose zeros are near the encoder's wrap."""
    data, rng = standard_wiring(spec, "port", kind).model_dump(mode="json", exclude_none=True), np.random.default_rng(0)
    for wiring, middle in zip(data["joints"].values(), np.degrees(spec.command_middle), strict=True):
        wiring["sign"] = int(rng.choice([1, -1]))
        if kind == "maestro":
            wiring |= {"per_degree": 7.0, "zero": round(1500 - wiring["sign"] * 7 * middle + rng.uniform(-60, 60))}
        else:
            wiring["zero"] = int(rng.integers(-300, 300) % 4096)
    return str(write(path, data))


@pytest.mark.parametrize(
    ("robot", "build", "kind", "found"),
    [
        ("pirate", {}, None, "dynamixel at 1000000 baud: id 12, XC330-M288"),
        ("slar", {"servo": "AX-12A"}, None, "ax12 at 1000000 baud: id 12, AX-12A"),
        ("slar", {}, "maestro", "maestro"),
        ("slar", {}, "ssc32u", "ssc32u at 115200 baud"),
    ],
)
def test_scan_and_doctor_find_the_servos_and_move_nothing(robot, build, kind, found, tmp_path):
    with emulator(robot, kind, **build) as servos:
        scanned = crawl("scan", servos.port)
        assert (scanned.returncode, found in scanned.stdout) == (0, True), scanned.stdout
        file, build_file = (
            write(tmp_path / "robot.yaml", servos.calibration.hardware),
            write(tmp_path / "build.yaml", build),
        )
        examined = crawl("doctor", file, "--build", build_file)
        assert (examined.returncode, "answers" in examined.stdout) == (0, True), examined.stdout
        assert all(
            (word in examined.stdout) == (kind == "maestro")
            for word in ("Dual Port", "pulse limits", "timeout", "on startup")
        )
        assert not servos.call(attrgetter("powered")).any()


def test_doctor_explains_a_slow_baud_and_the_latency_timer(pirate, tmp_path, monkeypatch):
    (tmp_path / "ttyUSB7").mkdir()
    (tmp_path / "ttyUSB7" / "latency_timer").write_text("16\n")
    monkeypatch.setattr(doctor, "USB_SERIAL", tmp_path)
    data = standard_wiring(pirate, str(tmp_path / "ttyUSB7")).model_dump(mode="json")
    data["bus"]["baud"] = 57600
    problems = [
        text for level, text in doctor.examine(write(tmp_path / "robot.yaml", data), None) if level == "problem"
    ]
    assert "57600 baud is too slow" in problems[0]
    assert "echo 1 | sudo tee" in problems[1]


@pytest.mark.parametrize(
    ("emulated", "driven", "message"),
    [
        (
            ("slar", {"servo": "XL430-W250"}),
            ("pirate", {}),
            r"J1 \(id 1\) is an XL430-W250, which has no current control",
        ),
        (("pirate", {"servo": "XL330-M288"}), ("pirate", {}), "is an XL330-M288, but the robot's build has XC330-M288"),
        (("slar", {"servo": "AX-12A"}), ("pirate", {}), r"J1 \(id 1\) does not answer"),
    ],
)
def test_an_unfit_servo_is_refused_by_name(emulated, driven, message):
    spec = load_spec(driven[0], base=driven[1])
    with emulator(emulated[0], **emulated[1]) as servos, pytest.raises(InputError, match=message):
        make_bus(Calibration(standard_wiring(spec, servos.port), spec)).connect()


def test_a_lowered_limit_in_a_servo_is_refused():
    with emulator("pirate") as servos:
        with closing(Link(servos.port, 1_000_000, 2)) as link:
            assert link.write(8, 36, (400).to_bytes(2, "little")) == 0
        with pytest.raises(InputError, match=r"W2 \(id 8\) has a lowered PWM Limit"):
            make_bus(servos.calibration).connect()


def test_a_port_serves_one_program_at_a_time():
    with emulator("pirate") as servos, closing(make_bus(servos.calibration)) as bus:
        bus.connect()
        assert_refused(crawl("scan", servos.port), "another program")


def test_calibrating_by_hand_finds_the_mounting_and_that_drives_the_robot(pirate, tmp_path):
    truth, scene = mounted_oddly(pirate, "dynamixel", tmp_path / "truth.yaml"), load_world(pirate, "static")(0)
    with emulator("pirate", truth) as servos:
        said = []
        with closing(Link(servos.port, 1_000_000, 2)) as link:  # a homing offset from an earlier life
            assert link.write(1, 20, (500).to_bytes(4, "little")) == 0

        def user(prompt):
            name = next(line for line in said[::-1] if "(id" in line).split()[0]
            angle = 0 if "zero" in prompt else 0.7 if "some" in prompt else 1.75 if "positive" in prompt else -3
            angles = (np.array(pirate.joint_names) == name) * np.clip(angle, *pirate.position_range)
            servos.call(Rig.place, replace(scene, joint_positions=angles))
            return ""

        calibrating.calibrate(
            pirate, standard_wiring(pirate, servos.port), tmp_path / "found.yaml", pirate.joint_names, user, said.append
        )
        assert not servos.call(attrgetter("powered")).any()
        found, true = read_hardware(tmp_path / "found.yaml").joints, read_hardware(truth).joints
        assert [wiring.sign for wiring in found.values()] == [wiring.sign for wiring in true.values()]
        assert [found[name].zero for name in pirate.joint_names[:6]] == [
            true[name].zero for name in pirate.joint_names[:6]
        ]
        assert (found["J1"].lower, found["J1"].upper) == pytest.approx((-133, 98.3), abs=0.2)
    result = crawl(
        "up",
        "backend:=emulated",
        f"hardware:={tmp_path / 'found.yaml'}",
        "policy:=pirate-drive",
        "world:=static",
        "duration:=2",
        "record:=t",
        cwd=tmp_path,
    )
    assert result.returncode == 0, result.stderr
    assert np.ptp(read_recording(tmp_path / "t").base_positions[:, 0]) > 0.13


def test_calibrating_a_hobby_servo_moves_only_it_slowly_and_can_be_broken_off(slar, tmp_path, monkeypatch):
    monkeypatch.setattr(calibrating, "JOG_SPEED", 1000.0)
    truth, out, knee = mounted_oddly(slar, "maestro", tmp_path / "truth.yaml"), tmp_path / "found.yaml", 3
    with emulator("slar", truth) as servos:
        true, pulses = servos.calibration, []

        def user(prompt):
            if "first pulse" in prompt and pulses:
                raise EOFError
            if "first pulse" in prompt:
                return ""
            time.sleep(0.05)  # for the last pulse to arrive
            pulses.append(servos.call(attrgetter("device.servos"))[knee].pulse)
            goal = 0 if "zero" in prompt else 30 if "30°" in prompt else 50 if "positive" in prompt else 0
            steps = round((true.to_counts(np.radians(goal))[knee] - pulses[-1]) / 10)
            return "+" * steps + "-" * -steps

        names = [slar.joint_names[knee], slar.joint_names[0]]
        with pytest.raises(InputError, match=r"Go on with --hardware .*found-unfinished.yaml"):
            calibrating.calibrate(slar, standard_wiring(slar, servos.port), out, names, user, lambda line: None)
        assert np.flatnonzero(servos.call(attrgetter("powered"))).tolist() == [knee]
        with pytest.raises(InputError, match="was broken off"):
            calibrating.calibrate(slar, standard_wiring(slar, servos.port), out, names, user, print)
    assert_refused(
        crawl("up", "robot:=slar", "backend:=hardware", "hardware:=found-unfinished.yaml", cwd=tmp_path),
        f"{names[1]} is not calibrated",
    )
    assert not out.exists()
    assert np.abs(np.diff(pulses)).max() <= 50
    found = read_hardware(tmp_path / "found-unfinished.yaml").joints[names[0]]
    assert (found.sign, found.zero, found.per_degree) == (
        true.sign[knee],
        pytest.approx(true.zero[knee], abs=6),
        pytest.approx(7, abs=0.4),
    )
    assert found.upper == pytest.approx(48, abs=3)


def test_a_policy_runs_on_other_drivers_sensors_and_stops_when_they_do(launch, probe, tmp_path):
    with emulating("pirate", tmp_path, "--world", "static") as servos:
        try:
            launch("backend:=hardware", "hardware:=robot.yaml", "policy:=pirate-onboard", "armed:=true", "speed:=1")
            node = probe().hear(topics.JOINT_STATES, topics.ODOM, topics.DIAGNOSTICS)
            node.until(lambda: node.latest(topics.ODOM).pose.pose.position.x > 0.35, "the tracker to see it drive")
            psutil.Process(servos.pid).suspend()  # the sensors' drivers, and not the servos
            node.until(lambda: "no fresh depth, imu" in node.statuses("agent")[-1], "the policy to stop")
            node.run_for(0.6)
            assert np.abs(node.latest(topics.JOINT_STATES).velocity[6:]).max() < 0.3
            psutil.Process(servos.pid).resume()
            print("overheat 2", file=servos.stdin, flush=True)
            node.until(lambda: "J2 (id 2) overheated" in node.statuses("robot")[-1], "the typed fault")
        finally:
            psutil.Process(servos.pid).resume()
            servos.terminate()
        assert servos.wait(PATIENCE) == 0


HIDDEN = {"servo_gain": 0.8, "joint_friction": 0.02, "command_delay": 0.1, "backlash": 2.0}
OWN_DELAY = 0.01
"""What is found with nothing hidden: the real time that a command takes through the node and the wire."""


def test_identify_recovers_hidden_parameters_and_train_takes_them(tmp_path):
    write(tmp_path / "build.yaml", {"servo": "XL430-W250"})
    write(tmp_path / "hidden.yaml", {"servo": "XL430-W250", **HIDDEN})
    with emulating("slar", tmp_path, "--build", "hidden.yaml") as servos:
        words = ["backend:=hardware", "hardware:=robot.yaml", "build:=build.yaml", "armed:=true", "speed:=1"]
        recorded = crawl("up", *words, "policy:=slar-wiggle", "duration:=14", "record:=trial", cwd=tmp_path)
        servos.terminate()
    assert recorded.returncode == 0, recorded.stderr
    assert crawl("identify", "trial", cwd=tmp_path).returncode == 0
    found = read_yaml(tmp_path / "identified.yaml")
    measured = {name: found[name] for name in HIDDEN}
    measured["command_delay"] -= OWN_DELAY
    assert measured == pytest.approx(HIDDEN, rel=0.1)
    assert (tmp_path / "identified.png").stat().st_size > 10_000
    assert (
        crawl(
            "train", "slar-qtable", "--build", "identified.yaml", "--set", "steps=1", "--out", "run", cwd=tmp_path
        ).returncode
        == 0
    )
    assert json.loads((tmp_path / "run" / "policy.json").read_text())["build"] == found


@pytest.mark.parametrize(
    ("servo", "bus"), [("MG996R", "maestro"), ("MG996R", "ssc32u"), ("AX-12A", "ax12"), ("XL430-W250", "dynamixel")]
)
def test_slar_keeps_three_quarters_of_its_speed_on_each_bus(servo, bus, tmp_path, monkeypatch):
    monkeypatch.setattr("rl_agents.tasks.walk.SECONDS", 6.4)
    train(load_recipe("slar-qtable", [f"build.servo={servo}", "steps=6000"]), tmp_path)
    spec = load_spec("slar", base={"servo": servo})
    policy, world = load_policy(str(tmp_path), spec), load_world(spec)
    emulated = evaluate(policy, world, 1, backend="emulated", hardware=bus)
    assert (emulated["passed"], emulated["faults"]) == (1, [])
    assert emulated["speed"] > 0.75 * evaluate(policy, world, 1)["speed"] > 0.03
