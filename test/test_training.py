import json
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from bringup.cli import learning
from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from rl_agents import export, training
from rl_agents.catalogue import load_policy
from rl_agents.environment import Environment
from rl_agents.evaluation import evaluate
from rl_agents.learners import make_learner
from rl_agents.recipe_files import SHIPPED, load_recipe
from rl_agents.run import CHECKPOINT, check_same_run, new_record, read_checkpoint
from rl_agents.weights import Network
from support import CRAWL, PATIENCE, Launch, assert_refused, crawl, wait_until

SMALL = {
    "pirate-bends": ["robots=4", "steps=256", "learner.rollout=16", "learner.layers=[16]"],
    "pirate-onboard": ["robots=4", "steps=256", "learner.rollout=16", "learner.layers=[16]"],
    "slar-qtable": ["robots=4", "steps=64", "episode.seconds=3.2"],
    "slar-rig-qtable": ["steps=16", "episode.seconds=3.2"],
    "slar-model": ["steps=20"],
    "slar-waves": ["robots=4", "steps=20", "episode.seconds=1"],
    "slar-ga": ["robots=4", "steps=64", "episode.seconds=3.2"],
}


def test_the_q_table_learns_to_walk_straight(gait):
    scores = json.loads((gait / "policy.json").read_text())["scores"]
    assert scores["speed"] > 0.04
    assert scores["veer"] < 5


@pytest.mark.slow
@pytest.mark.batch
def test_the_ga_improves_and_exports_its_best(tmp_path):
    manifest = training.train(load_recipe("slar-ga", ["steps=48000"]), tmp_path, seed=1)
    speeds = read_checkpoint(tmp_path).curves["speed"]
    assert speeds[-1] > speeds[0] + 0.003
    assert manifest.scores["speed"] == pytest.approx(speeds[-1], abs=0.01)


@pytest.mark.slow
@pytest.mark.batch
def test_ppo_learns():
    """It starts with its wheels still, and is paid for progress."""
    changes = [
        "robots=32",
        "worlds=static",
        "episode.seconds=3",
        "action.offset={J1: 1, J5: 1}",
        "learner.minibatch=256",
    ]
    learner = make_learner(Environment(load_recipe("pirate-bends", changes)))
    speeds = [learner.learn(0.0)["speed"] for _ in range(25)]
    assert abs(speeds[0]) < 0.01
    assert speeds[-1] > 0.03


@pytest.mark.parametrize("name", SMALL)
def test_a_seed_gives_one_result_and_a_checkpoint_holds_all_of_it(name):
    def learned(seed):
        learner = make_learner(Environment(load_recipe(name, SMALL[name]), seed=seed))
        learner.learn(0.0)
        return learner

    def same(first, second):
        ours, theirs = first.checkpoint(), second.checkpoint()
        return ours.keys() == theirs.keys() and all(np.array_equal(ours[key], theirs[key]) for key in ours)

    first, other = learned(1), learned(2)
    assert same(first, learned(1))
    assert not same(first, other)
    other.restore(first.checkpoint())
    assert same(first, other)


@pytest.mark.parametrize("name", SMALL)
def test_a_run_exports_and_can_be_extended(name, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)
    recipe = load_recipe(name, SMALL[name])
    training.train(recipe, tmp_path)
    before = read_checkpoint(tmp_path).curves
    time.sleep(1)  # TensorBoard orders its files by the second in which they were made
    manifest = training.train(recipe.model_copy(update={"steps": 2 * recipe.steps}), tmp_path, resume=True)
    after = read_checkpoint(tmp_path).curves
    assert manifest.steps == 2 * recipe.steps
    assert after["speed"][: len(before["speed"])] == before["speed"]
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [point.step for point in board.Scalars("speed")] == after["steps"]
    assert {f"reward/{term}" for term in recipe.rewards} <= set(board.Tags()["scalars"])
    assert str(SHIPPED.parents[3]).encode() not in (tmp_path / manifest.weights).read_bytes()


@pytest.mark.slow
def test_a_killed_run_resumes_and_ctrl_c_keeps_what_was_learned(tmp_path):
    words = ["slar-qtable", "--out", "run", "--set", "steps=100000000"]
    run = tmp_path / "run"
    with Launch([*words, "--seed", "4"], tmp_path, (*CRAWL, "train")) as first:
        wait_until((run / CHECKPOINT).exists, "a checkpoint")
        assert_refused(crawl("train", *words, "--resume", cwd=tmp_path), "another process")
        first.process.kill()
    reached = read_checkpoint(run).last("steps")
    assert_refused(crawl("train", *words, cwd=tmp_path), "--resume")
    assert_refused(crawl("train", *words, "--resume", "--set", "discount=0.5", cwd=tmp_path), "discount was 0.95")
    with Launch([*words[:3], "--resume"], tmp_path, (*CRAWL, "train")) as second:
        wait_until(lambda: read_checkpoint(run).last("steps") > reached, "another checkpoint")
        second.process.send_signal(signal.SIGINT)
        assert second.process.wait(PATIENCE) == 130
    bundle = json.loads((run / "policy.json").read_text())
    assert bundle["seed"] == 4
    assert bundle["steps"] > reached
    assert bundle["scores"]["speed"] > 0.04


@pytest.mark.slow
def test_seeds_minutes_and_a_build(tmp_path):
    (tmp_path / "long.yaml").write_text("shin_length: 0.15")
    words = ["--out", "runs", "--seeds", "2-3", "--minutes", "0.01", "--build", "long.yaml"]
    assert crawl("train", "slar-qtable", *words, cwd=tmp_path).returncode == 0
    for seed in (2, 3):
        bundle = json.loads((tmp_path / f"runs/seed-{seed}/policy.json").read_text())
        assert (bundle["seed"], bundle["build"]["shin_length"]) == (seed, 0.15)
    assert_refused(crawl("up", "policy:=runs/seed-2", cwd=tmp_path), "shin_length 0.15 (here 0.12)")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("rewards.progres=1", "Did you mean progress"),
        ("observations=[gravty]", "Did you mean gravity"),
        ("observations=[{name: depth, side: 4}]", "Did you mean size"),
        ("observations=[{name: depth, size: 5}]", "must divide"),
        ("observations=[cell]", "SLAR's legs"),
        ("action.offset.J9=1", "unknown joint"),
        ("action.period=0.033", "multiple"),
        ("learner.epochs=0", "learner, epochs"),
        ("learner={kind: ga}", "grid"),
        ("worlds=sharpp", "Did you mean sharp"),
        ("steps", "key=value"),
        ("rig=true", "only SLAR has a rig"),
        ("randomise={delay: [0, 30]}", "The unit is seconds"),
        ("randomise={mass: [1.2, 0.8]}", "lower number first"),
        ("tracker_noise=2", "The unit is metres"),
        ("action.gait=[0.5]", "add cmd_vel"),
        ("learner.imitation=[0.1, 0.2]", "kind zigzag"),
    ],
)
def test_a_bad_recipe_is_explained_and_makes_no_folder(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        training.train(load_recipe("pirate-bends", [change]), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_keeps_its_course_and_no_path(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)
    course, run = tmp_path / "mine.yaml", tmp_path / "run"
    course.write_text("{diameter: 0.1, segments: [straight: 0.7]}")
    recipe = load_recipe("pirate-bends", [*SMALL["pirate-bends"], f"worlds={course}"])
    training.train(recipe, run)
    assert not any(str(tmp_path) in path.read_text() for path in run.glob("*.json"))
    with pytest.raises(InputError, match="backend was mujoco"):
        training.train(recipe, run, resume=True, backend="gazebo")
    course.write_text("{diameter: 0.1, segments: [straight: 0.8]}")
    with pytest.raises(InputError, match=r"mine\.yaml has been edited"):
        training.train(recipe, run, resume=True)


@pytest.mark.parametrize("name", ["slar-qtable", "slar-ga"])
def test_a_run_of_the_first_release_is_a_policy_and_resumes(name, slar, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)
    run = shutil.copytree(Path(__file__).parent / "released" / f"{name}-run", tmp_path / "run")
    stored, before = load_policy(str(run), slar), read_checkpoint(run).curves
    again = evaluate(stored, load_world(slar), 2, export.SCORED_SEED)
    assert again["speed"] == pytest.approx(stored.manifest.scores["speed"], abs=0.002)
    assert training.train(load_recipe(name, ["robots=4", "steps=192"]), run, resume=True).steps == 192
    after = read_checkpoint(run).curves
    assert all(after[figure][:1] == values for figure, values in before.items())
    assert {len(values) for values in after.values()} == {2}


def test_a_released_ppo_checkpoint_still_gives_its_policy(pirate):
    run = Path(__file__).parent / "released" / "pirate-onboard-run"
    check_same_run(run, new_record(recipe := load_recipe("pirate-bends", SMALL["pirate-bends"]), "", 0, "mujoco"))
    learner = make_learner(environment := Environment(recipe))
    learner.restore(read_checkpoint(run).learner)
    observations = environment.restart()
    seen = learner.normaliser.normalize_obs({"numbers": np.hstack([observations, environment.privileged()])})
    stored = Network((run / "policy.onnx").read_bytes(), run).start(4)
    assert learner.model.predict(seen, deterministic=True)[0] == pytest.approx(stored(observations), abs=1e-5)
    assert load_policy(str(run), pirate)
    assert np.isfinite(list(learner.learn(0.5).values())).all()


def test_a_run_resumes_by_the_name_of_a_shipped_recipe_that_has_changed_since(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)
    run = shutil.copytree(Path(__file__).parent / "released" / "pirate-onboard-run", tmp_path / "run")
    learning.train("pirate-onboard", run, resume=True)
    assert read_checkpoint(run).last("steps") == 256
    learning.train("pirate-onboard", run, resume=True, changes=["steps=320"])
    assert read_checkpoint(run).last("steps") == 320


def test_a_recipe_reads_the_same_in_capitals(tmp_path):
    (tmp_path / "loud.yaml").write_text((SHIPPED / "slar-ga.yaml").read_text().upper().replace("FLAT", "flat"))
    assert load_recipe(str(tmp_path / "loud.yaml")) == load_recipe("slar-ga")
