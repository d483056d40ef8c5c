"""Learning over a running robot's topics, with the real serial driver on emulated servos."""

import json
import os
import signal
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from geometry_msgs.msg import PoseStamped

from crawlers_core import topics
from crawlers_core.files import read_yaml, to_yaml
from rl_agents.run import read_checkpoint, read_record
from support import CRAWL, PATIENCE, Launch, alive, assert_refused, crawl, emulating

TRAIN = "slar-model", "--backend", "hardware", "--out", "run"


@pytest.fixture
def servos(tmp_path):
    with emulating("slar", tmp_path) as process:
        yield process
        psutil.Process(process.pid).resume()
        process.terminate()


@contextmanager
def at_a_terminal(folder, *words):
    """The trainer, and a function that types a line to it."""
    keyboard, terminal = os.openpty()
    with Launch(words, folder, ("setsid", "--ctty", *CRAWL, "train"), stdin=terminal) as trainer:
        yield trainer, lambda line: os.write(keyboard, f"{line}\n".encode())
    os.close(keyboard)
    os.close(terminal)


def moves(folder):
    return len(read_checkpoint(folder / "run").learner.get("moves", ()))


def test_it_waits_pauses_and_outlasts_a_lost_cable_and_tracker(servos, probe, tmp_path):
    node = probe().hear(topics.JOINT_STATES, topics.JOINT_COMMANDS, topics.CONTROL)
    sent = node.heard[topics.JOINT_COMMANDS]

    def stays_paused(reason):
        node.until(lambda: reason in trainer.output().rpartition("Learning")[2], reason)
        node.until(lambda: node.latest(topics.CONTROL).data == "nobody", "the robot to be disarmed")
        node.run_for(0.1)
        count = len(sent)
        node.run_for(1.0)
        assert len(sent) == count

    def goes_on():
        count = len(sent)
        node.until(lambda: len(sent) > count, "commands", lambda: (type_line("go"), node.run_for(0.3)))
        node.until(lambda: len(sent) > count + 160, "a few moves")

    with at_a_terminal(tmp_path, *TRAIN, "hardware:=robot.yaml") as (trainer, type_line):
        type_line("\ngo")  # too early to be meant for the robot
        stays_paused("not armed yet")
        assert not sent
        goes_on()
        type_line("")
        type_line("")  # a key that bounces
        stays_paused("disarmed")
        assert (paused_at := moves(tmp_path)) >= 2

        goes_on()
        print("unplug", file=servos.stdin, flush=True)
        node.until(lambda: "unplugged" in trainer.output(), "the fault")
        print("mend", file=servos.stdin, flush=True)
        stays_paused("unplugged")
        assert (unplugged_at := moves(tmp_path)) > paused_at

        goes_on()
        psutil.Process(servos.pid).suspend()  # the tracker, and not the servos
        node.until(lambda: node.latest(topics.CONTROL).data == "nobody", "the robot to be disarmed")
        psutil.Process(servos.pid).resume()
        stays_paused("tracker")
        assert (untracked_at := moves(tmp_path)) > unplugged_at

        goes_on()
        psutil.Process(trainer.process.pid).suspend()  # Ctrl-Z
        node.run_for(1.2)
        psutil.Process(trainer.process.pid).resume()
        stays_paused("held up")

        started = trainer.descendants()
        trainer.process.send_signal(signal.SIGINT)
        assert trainer.process.wait(PATIENCE) == 130
    assert not alive(started)

    more = f"steps={read_checkpoint(tmp_path / 'run').last('steps') + 10:.0f}"
    resumed = crawl("train", *TRAIN, "hardware:=robot.yaml", "armed:=true", "--resume", "--set", more, cwd=tmp_path)
    assert resumed.returncode == 0, resumed.stderr
    assert moves(tmp_path) > untracked_at + 5
    assert read_record(tmp_path / "run").backend == "hardware"


def test_a_robot_that_is_running_already_is_disarmed_first_and_left_running(servos, launch, probe, tmp_path):
    robot = launch("robot:=slar", "backend:=hardware", "hardware:=robot.yaml", "armed:=true")
    node = probe().hear(topics.JOINT_STATES, topics.JOINT_COMMANDS, topics.CONTROL, topics.ODOM)
    node.until(lambda: node.latest(topics.CONTROL).data == "policy", "the robot")
    with Launch([*TRAIN, "--from", "slar-qtable", "--set", "steps=20"], tmp_path, (*CRAWL, "train")) as trainer:
        node.until(lambda: "Arm it when" in trainer.output(), "the pause")
        assert not node.heard[topics.JOINT_COMMANDS]
        before = node.latest(topics.ODOM).pose.pose.position.x
        assert node.call("arm", True).success
        node.until(lambda: trainer.process.poll() is not None, "the end")
    assert trainer.process.returncode == 0
    assert (robot.process.poll(), node.latest(topics.CONTROL).data) == (None, "nobody")
    # The rewards are the tracker's: they add up to how far it saw the robot go.
    rewarded = read_checkpoint(tmp_path / "run").learner["moves"][:, 3].sum() * 0.1 * 0.4
    assert rewarded == pytest.approx(node.latest(topics.ODOM).pose.pose.position.x - before, abs=0.07)
    assert rewarded > 0.2


def test_a_robot_that_tips_over_is_disarmed(servos, probe, tmp_path):
    wiring = read_yaml(tmp_path / "robot.yaml") | {"sensors": {"tracker": {"topic": "/mocap", "type": "pose"}}}
    (tmp_path / "mocap.yaml").write_text(to_yaml(wiring))
    node, pose = probe().hear(topics.JOINT_COMMANDS, topics.CONTROL), PoseStamped()
    tracker = node.publish_on(topics.Topic("/mocap", "geometry_msgs/msg/PoseStamped"))
    node.create_timer(0.02, lambda: tracker.publish(pose))
    with Launch([*TRAIN, "hardware:=mocap.yaml"], tmp_path, (*CRAWL, "train")) as trainer:
        node.until(lambda: "Arm it when" in trainer.output(), "the pause")
        assert node.call("arm", True).success
        node.until(lambda: node.heard[topics.JOINT_COMMANDS], "commands")
        pose.pose.orientation.x, pose.pose.orientation.w = 1.0, 0.0
        node.until(lambda: "tipped over" in trainer.output(), "the reason")
        assert node.latest(topics.CONTROL).data == "nobody"


def test_dead_reckoning_is_refused(servos, launch, probe, tmp_path):
    (tmp_path / "blind.yaml").write_text(to_yaml(read_yaml(tmp_path / "robot.yaml") | {"sensors": {}}))
    assert_refused(crawl("train", *TRAIN, "hardware:=blind.yaml", cwd=tmp_path), "blind.yaml", "needs a tracker")
    launch("robot:=slar", "backend:=hardware", "hardware:=blind.yaml")
    probe().hear(topics.JOINT_STATES).robot_time()
    assert_refused(crawl("train", *TRAIN, cwd=tmp_path), "needs a tracker")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["slar-ppo", "--backend", "hardware"], "use slar-model"),
        (["slar-model", "hardware:=robot.yaml"], "--backend hardware"),
        (["slar-model", "--backend", "emulated", "policy:=slar-ga"], "the trainer's to set"),
        (["slar-model", "--backend", "hardware", "armed:=true"], "goes with hardware:=FILE"),
    ],
)
def test_bad_input_gets_one_message(words, phrase, tmp_path):
    assert_refused(crawl("train", *words, "--out", "run", cwd=tmp_path), phrase)


@pytest.mark.slow
def test_it_learns_to_walk_from_nothing_on_an_emulated_maestro(tmp_path):
    changes = "--set", "steps=100", "--set", "tracker_noise=0.002"
    result = crawl("train", "slar-model", "--backend", "emulated", "--out", "run", *changes, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "run" / "policy.json").read_text())["scores"]["speed"] > 0.8 * 0.063
    assert np.isfinite(read_checkpoint(tmp_path / "run").learner["moves"]).all()
