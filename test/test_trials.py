"""Recording, reports and the demo."""

import json
import re
import shutil

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from bringup.report.page import write_report
from bringup.trials.recording import read_recording
from crawlers_core import topics
from pirate_description.course import Course, read_course
from rl_agents.bundle import read_manifest
from rl_agents.catalogue import SHIPPED
from support import PATIENCE, assert_refused, crawl

AWKWARD = 'it\'s <img src=x> "a": $HOME #é'


def animations(page):
    return [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', page)]


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trials")
    shutil.copytree(SHIPPED / "pirate-onboard", folder / f"policy {AWKWARD}")
    result = crawl("up", f"policy:=policy {AWKWARD}", "world:=static", "duration:=3", f"record:={AWKWARD}", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / AWKWARD


def test_a_trial_is_a_rosbag2_folder_with_every_tick(trial):
    with AnyReader([trial]) as bag:
        counts = {connection.topic: connection.msgcount for connection in bag.connections}
        states = [
            (time, bag.deserialize(data, c.msgtype)) for c, time, data in bag.messages() if c.topic == "/joint_states"
        ]
    for topic in ("/clock", "/joint_states", "/imu/data", "/odom", "/depth/image", "/depth/camera_info"):
        assert counts[topic] == 151
    assert counts["/joint_commands"] > 75
    assert {"/robot_description", "/world", "/diagnostics"} <= counts.keys()
    stamps = np.array([state.header.stamp.sec * 10**9 + state.header.stamp.nanosec for _, state in states])
    assert stamps.tolist() == list(range(20_000_000, 3_040_000_000, 20_000_000))
    assert min(time for time, _ in states) > 0


def test_a_trial_says_how_it_was_made(trial):
    about = json.loads((trial / "trial.json").read_text())
    assert about["policy_sha256"] == read_manifest(SHIPPED / "pirate-onboard").sha256
    assert about["arguments"]["duration"] == 3
    assert len(Course.model_validate(about["scene"]["course"]).segments) == 5


def test_a_trial_is_never_overwritten(trial):
    before = {path: path.read_bytes() for path in trial.iterdir()}
    assert_refused(crawl("up", f"record:={trial}"), "will not be overwritten")
    assert_refused(crawl("report", trial, "--out", trial / "trial.json"), "will not be overwritten")
    assert {path: path.read_bytes() for path in trial.iterdir()} == before


def test_the_report_shows_what_happened_and_names_stay_text(trial, gait, tmp_path):
    assert crawl("report", trial, gait, cwd=tmp_path).returncode == 0
    page = (tmp_path / "report.html").read_text()
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page
    assert "Learning curve" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    [animation] = animations(page)
    assert animation["poses"][-1][0][0] - animation["poses"][0][0][0] == pytest.approx(260, abs=40)
    assert_refused(crawl("report", tmp_path, cwd=tmp_path), "neither a trial nor a run")


@pytest.mark.slow
def test_the_report_writes_the_surveyed_course_and_keeps_one_that_was_edited(tmp_path):
    trial = tmp_path / "trial"
    assert crawl("up", "policy:=pirate-drive", "world:=static", "duration:=5", f"record:={trial}").returncode == 0
    write_report([trial], tmp_path / "page.html")
    [path] = tmp_path.glob("*.course.yaml")
    course = read_course(path)
    assert course.diameter == pytest.approx(0.1, abs=0.003)
    assert 0.6 < sum(segment.straight for segment in course.segments) < 1.0  # the agent may start late
    assert "Centreline" in (tmp_path / "page.html").read_text()
    write_report([trial], tmp_path / "page.html")
    assert len([*tmp_path.glob("*.yaml")]) == 1
    path.write_text(edited := path.read_text() + "# edited\n")
    write_report([trial], tmp_path / "page.html")
    assert (path.read_text(), len([*tmp_path.glob("*.yaml")])) == (edited, 2)


def test_a_killed_recorder_loses_under_a_second(launch, probe, tmp_path):
    running = launch("policy:=slar-qtable", "record:=trial")
    node = probe().hear(topics.JOINT_STATES)
    node.run_for(2.5)
    next(process for process in running.descendants() if "recorder_node" in " ".join(process.cmdline())).kill()
    killed_at = node.robot_time()
    assert running.process.wait(PATIENCE) == 1
    assert read_recording(tmp_path / "trial").times[-1] > killed_at - 1
    bag = tmp_path / "trial" / "trial_0.mcap"
    bag.write_bytes(bag.read_bytes()[:-777])  # as a full disk leaves it
    assert read_recording(tmp_path / "trial").times[-1] > killed_at - 2


@pytest.mark.slow
def test_the_demo(tmp_path):
    result = crawl("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    page = (tmp_path / "demo" / "report.html").read_text()
    slar, pirate = (np.array(animation["poses"])[:, 0, :3] / 1000 for animation in animations(page))
    assert not any(str(tmp_path) in path.read_text() for path in tmp_path.rglob("*.json"))
    assert "Learning curve" in page
    assert slar[-1, 0] > 0.04 * 15
    assert pirate[:, 2].max() > 0.8  # round a bend and up the riser
