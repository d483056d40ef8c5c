"""`crawl reproduce pirate --quick`, and the policies that it leaves: one of each of the thesis's recipes."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from bringup.trials.recording import read_recording
from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from rl_agents.arena import Arena
from rl_agents.bundle import read_manifest
from rl_agents.catalogue import load_policy, spec_for
from rl_agents.environment import Environment
from rl_agents.evaluation import evaluate
from rl_agents.experiments.pirate import CONDITIONS, QUICK, open_plan
from rl_agents.learners import make_learner
from rl_agents.learners.levels import Master
from rl_agents.recipe_files import SHIPPED, load_recipe
from rl_agents.run import read_checkpoint
from rl_agents.weights import Network
from sim_drivers.mujoco.backend import MujocoBackend
from support import CRAWL, Launch, Robot, agent, alive, crawl, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def thesis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thesis") / "out"
    result = crawl("reproduce", "pirate", "--quick", "--out", folder)
    assert result.returncode == 0, result.stderr
    return folder


def test_the_quick_form_runs_every_recipe_and_the_full_form_can_load_its_own(thesis):
    recipes = {path.stem for path in SHIPPED.glob("pirate-*.yaml")} - {"pirate-onboard", "pirate-bends", "pirate-hrl"}
    assert {each.recipe for each in QUICK.conditions} == recipes
    assert all(load_recipe(each.recipe, each.changes) for each in CONDITIONS)
    page = (thesis / "report.html").read_text()
    assert all(words in page for words in ("Flat against hierarchical", "Sub-policies, trained apart", "pirate-dither"))
    apart, lstm = (read_manifest(thesis / name / "seed-0") for name in ("apart", "apart-lstm"))
    assert apart.sha256 == lstm.sha256
    assert apart.master_sha256 != lstm.master_sha256


def test_killing_it_leaves_no_worker(tmp_path):
    with Launch(["pirate", "--out", "out"], tmp_path, (*CRAWL, "reproduce")) as running:
        wait_until(lambda: list(tmp_path.glob("out/*/seed-0")), "a run")
        workers = running.descendants()
        running.process.kill()
        wait_until(lambda: not alive(workers), "the workers to end")
    assert workers


def test_it_resumes_and_repeats_nothing(thesis, tmp_path):
    out = shutil.copytree(thesis, tmp_path / "out")
    with pytest.raises(InputError, match="--resume"):
        open_plan(out, {}, resume=False)
    with pytest.raises(InputError, match="started with steps 1000"):
        open_plan(out, {"steps": 5}, resume=True)
    (out / "baselines-entry.json").unlink()
    written = {path: path.stat().st_mtime_ns for path in out.glob("*/seed-0/*.*")}
    assert crawl("reproduce", "pirate", "--out", out, "--resume").returncode == 0
    assert {path: path.stat().st_mtime_ns for path in written} == written
    assert (out / "results.json").read_text() == (thesis / "results.json").read_text()


@pytest.mark.parametrize("name", [each.name for each in QUICK.conditions])
def test_each_recipes_policy_drives_through_the_agent_node(name, thesis, probe, tmp_path):
    folder = str(thesis / name / "seed-0")
    spec, everyone = spec_for(folder), np.array([0])
    policy, arena = load_policy(folder, spec), Arena(MujocoBackend(spec))
    assert policy.manifest.absolute_pose
    arena.restart(everyone, [load_world(spec, "static")(0)])
    policy.start(arena.state, [0], None)
    with agent(folder, tmp_path):
        robot = Robot(probe(), spec, [sensor for sensor in ("depth", "odom", "joints") if sensor in policy.sensors])
        for _ in range(33 if policy.sub_policies else 6):
            command = policy.command(arena.state)
            robot.send(arena.state, 0.05)
            assert robot.answer() == pytest.approx(command[0], abs=1e-9)
            arena.advance(command, 0.05)
        robot.send(replace(arena.state, base_position=np.full((1, 3), np.nan)), 0.05)
        robot.probe.until(lambda: "not finite" in robot.probe.statuses("agent")[-1], "a stop")


def test_an_exported_lstm_remembers_as_the_trained_one_does(thesis):
    folder = thesis / "sharp-lstm" / "seed-0"
    learner = make_learner(environment := Environment(load_recipe("pirate-lstm"), 2))
    learner.restore(read_checkpoint(folder).learner)
    network = Network((folder / "policy.onnx").read_bytes(), folder)
    observations, decide, memory = environment.restart(), network.start(2), None
    for _ in range(8):
        seen = learner.normaliser.normalize_obs({"numbers": observations[:, :72], "image": observations[:, 72:]})
        actions, memory = learner.model.predict(seen, memory, deterministic=True)
        assert decide(observations) == pytest.approx(actions, abs=1e-5)
        last, observations = observations, environment.step(actions).observations
    assert np.abs(network.start(2)(last) - actions).max() > 1e-3


def test_a_bundle_drives_as_its_master_was_trained_to(thesis):
    folder = thesis / "apart-lstm" / "seed-0"
    environment = Environment(load_recipe("pirate-master-lstm", ["worlds=static"]), 1)
    master = Master(environment, Network((folder / "policy.onnx").read_bytes(), folder).start(1))
    choose, seen = Network((folder / "master.onnx").read_bytes(), folder).start(1), master.restart()
    policy, arena = load_policy(str(folder), environment.spec), Arena(MujocoBackend(environment.spec))
    arena.restart(np.array([0]), [environment.arena.backend.scenes[0]])
    policy.start(arena.state, [0], None)
    told, choice = [], policy._choose
    policy._choose = lambda observations: told.append(observations) or choice(observations)
    for _ in range(2):
        trained_on, seen = seen, master.step(choose(seen)).observations
        for _ in range(30):
            arena.advance(policy.command(arena.state), 0.05)
        assert np.allclose(told[-1], trained_on, atol=1e-6)
    assert np.array_equal(arena.state.base_position, environment.arena.state.base_position)


def test_a_changed_master_is_refused(thesis, tmp_path):
    folder = shutil.copytree(thesis / "apart" / "seed-0", tmp_path / "mine")
    shutil.copy(thesis / "together" / "seed-0" / "master.onnx", folder)
    with pytest.raises(InputError, match=r"master\.onnx is not the file"):
        load_policy(str(folder), spec_for(str(folder)))


def test_a_launch_takes_the_policys_image_size_and_its_report_shows_the_sub_policies(thesis, tmp_path):
    result = crawl("up", f"policy:={thesis}/apart/seed-0", "world:=static", "duration:=2", "record:=t", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    recording = read_recording(tmp_path / "t")
    assert recording.spec.camera.pixels == 64
    assert {name for _, name in recording.sub_policies} & {"clamp-drive", "enter-turn", "outward-turn"}
    assert crawl("report", "t", "--out", "page.html", cwd=tmp_path).returncode == 0
    assert "Active sub-policy" in (tmp_path / "page.html").read_text()


@pytest.mark.batch
def test_the_shipped_hierarchy_passes_sharp_bends_with_each_sub_policy_in_its_place(pirate):
    scores = evaluate(load_policy("pirate-hrl", pirate), load_world(pirate, "sharp"), 100)
    assert scores["passed"] >= 95
    assert scores["pace"] > 0.69  # pirate-dither's in Gazebo, where it does best
    commonest = {place: max(shares, key=shares.get) for place, shares in scores["sub_policies"].items()}
    assert commonest == {"straight": "clamp-drive", "entering": "enter-turn", "leaving": "outward-turn"}
