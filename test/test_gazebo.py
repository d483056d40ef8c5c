"""Real Gazebo in lockstep. The contract test covers it under a launch."""

import json
import re
import subprocess
import sys
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import numpy as np
import psutil
import pytest
import trimesh

from crawlers_core.description import describe, load_spec, load_world
from crawlers_core.errors import InputError
from crawlers_core.node import message_type
from pirate_description.worlds import place
from rl_agents.catalogue import load_policy, spec_for
from rl_agents.evaluation import evaluate
from sim_drivers.gazebo import install, wiring
from sim_drivers.gazebo.lockstep import LockstepBackend
from sim_drivers.gazebo.server import new_partition
from sim_drivers.gazebo.world import write_world
from sim_drivers.mujoco.backend import MujocoBackend
from support import assert_refused, crawl, make_pipe, start

SHIPPED_WORLDS = [("pirate", name) for name in ("static", "wide", "sharp", "tight")] + [
    ("slar", name) for name in ("flat", "rough", "slope")
]


def run(backend, name, scene, seconds):
    policy, state = load_policy(name, backend.spec), start(backend, scene)
    policy.start(state, [0], None)
    for _ in range(round(seconds / policy.period)):
        state = backend.step(policy.command(state), policy.period)
    return state


@pytest.mark.parametrize(("name", "world"), [("pirate-onboard", "sharp"), ("slar-tripod", "rough")])
def test_two_runs_with_one_seed_are_identical(name, world):
    spec = spec_for(name)
    scene = load_world(spec, world)(3)
    with closing(LockstepBackend(spec)) as backend:
        first, second = (run(backend, name, scene, 6) for _ in range(2))
    assert np.linalg.norm(first.base_position - scene.base_position) > 0.3
    for ours, theirs in zip(astuple(first), astuple(second), strict=True):
        assert np.array_equal(ours, theirs)
    assert not psutil.Process().children()


def test_both_engines_agree_on_a_climb(pirate):
    scene = place(pirate, make_pipe(0.8, (90, 0.2, 70), 0.5, start="up"), roll=2.0)
    with closing(LockstepBackend(pirate)) as backend:
        gazebo = run(backend, "pirate-drive", scene, 3)
    mujoco = run(MujocoBackend(pirate), "pirate-drive", scene, 3)
    assert gazebo.base_position == pytest.approx(mujoco.base_position, abs=0.006)
    assert gazebo.joint_positions[0, :6] == pytest.approx(mujoco.joint_positions[0, :6], abs=0.05)
    assert gazebo.imu_acceleration == pytest.approx(mujoco.imu_acceleration, abs=0.5)
    assert np.median(np.abs(gazebo.depth / mujoco.depth - 1)) < 0.05


def test_a_courses_friction_reaches_gazebo(pirate):
    """Gazebo ignores the friction of a mesh."""
    scene = place(pirate, make_pipe(2.0, start="down", friction=0.05), roll=0.0)
    with closing(LockstepBackend(pirate)) as backend:
        assert run(backend, "pirate-drive", scene, 0.5).base_position[0, 2] < scene.base_position[2] - 0.2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["slar-qtable", "slar-ga", "slar-tripod", "slar-ppo"])
def test_slar_keeps_its_speed(name, slar):
    mujoco, gazebo = (
        evaluate(load_policy(name, slar), load_world(slar), 1, backend=each) for each in ("mujoco", "gazebo")
    )
    assert gazebo["passed"] == 1
    # With no IMU, the tripod veers by about 25° there, so it is held to its speed along its own heading.
    figure, share = ("forward", 0.75) if name == "slar-tripod" else ("speed", 0.8)
    assert gazebo[figure] >= share * mujoco[figure]


@pytest.mark.slow
def test_pirate_passes_sharp_bends_on_gazebos_own_sensors():
    figures = json.loads(crawl("eval", "pirate-onboard", "--backend", "gazebo", "--episodes", 1, "--json").stdout)
    assert figures["passed"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["slar-qtable", "slar-ga"])
def test_training_runs_in_gazebo(recipe, tmp_path):
    small = ["--set", "steps=8", "--set", "episode.seconds=1.6", "--set", "robots=2"]
    result = crawl("train", recipe, "--backend", "gazebo", "--out", tmp_path / "run", *small)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "run" / "policy.json").read_text())["steps"] == 8


@pytest.mark.parametrize(("robot", "name"), SHIPPED_WORLDS)
def test_the_shipped_worlds_are_current(robot, name, tmp_path):
    """If this fails, write them again: crawl world ROBOT NAME --empty --out NAME.sdf"""
    shipped = describe(robot).xacro.parents[1] / "gazebo" / f"{name}.sdf"
    write_world(tmp_path / shipped.name, load_world(load_spec(robot), name)(0))
    assert (tmp_path / shipped.name).read_text() == shipped.read_text()
    ours, theirs = (trimesh.load(path.with_suffix(".stl")).triangles for path in (tmp_path / shipped.name, shipped))
    assert np.allclose(ours, theirs, atol=1e-5)


def test_gz_sim_opens_a_shipped_world_and_an_exported_one(tmp_path, monkeypatch):
    exported = tmp_path / "it's <a> & b.sdf"
    assert crawl("world", "slar", "slope", "--out", exported).returncode == 0
    assert_refused(crawl("world", "slar", "flat", "--out", exported), "will not be overwritten")
    for name, value in new_partition().items():
        monkeypatch.setenv(name, value)
    for world in (describe("pirate").xacro.parents[1] / "gazebo" / "static.sdf", exported):
        result = subprocess.run(
            ["gz", "sim", "-s", "-r", "--iterations", "20", world], capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0
        assert not re.search(r"\[err(or)?\]", result.stdout + result.stderr, re.IGNORECASE)


def test_the_bridge_file_keeps_to_ros_gz():
    """The keys, directions and type pairs are those in ros_gz_bridge's bridge_config.cpp and mappings.py."""
    pairs = {
        "JointState": "Model",
        "Imu": "IMU",
        "Odometry": "Odometry",
        "Image": "Image",
        "Empty": "Empty",
        "Float64": "Double",
    }
    for entry in wiring.bridged():
        assert entry.keys() == {"ros_topic_name", "gz_topic_name", "ros_type_name", "gz_type_name", "direction"}
        assert entry["direction"] in ("GZ_TO_ROS", "ROS_TO_GZ")
        assert entry["ros_topic_name"] == wiring.ROS_PREFIX + entry["gz_topic_name"]
        assert (
            pairs[message_type(entry["ros_type_name"]).__name__] == install.message_type(entry["gz_type_name"]).__name__
        )


def test_missing_parts_are_named(pirate, monkeypatch):
    for transport in (13, 14):
        monkeypatch.setitem(sys.modules, f"gz.transport{transport}", None)
    with pytest.raises(InputError, match="Python bindings are missing"):
        LockstepBackend(pirate)
    monkeypatch.setenv("PATH", str(Path(__file__).parent))
    assert_refused(crawl("up", "backend:=gazebo"), "Harmonic or Ionic")
