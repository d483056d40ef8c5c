"""Löwe's rig and learners, the learner that plans on a model, and `crawl reproduce slar`."""

import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bringup.report import slar_thesis
from crawlers_core.backend import Interrupted
from crawlers_core.errors import InputError
from rl_agents import export
from rl_agents.cycles import FOLLOWING, all_cycles, cycle_rewards, greedy_cycle
from rl_agents.environment import Environment
from rl_agents.experiments import slar as experiment
from rl_agents.learners import make_learner
from rl_agents.learners.move_model import MoveModel
from rl_agents.recipe_files import load_recipe
from rl_agents.run import read_checkpoint, read_record
from rl_agents.training import train
from support import assert_refused, crawl

BEST = 4, 8, 9, 10, 11, 7, 6, 5
"""Knee up, three steps forward, knee down, three steps back."""


@cache
def rewards_of(name):
    return cycle_rewards(load_recipe(name))


@pytest.fixture(autouse=True)
def brief_scoring(monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)


def test_the_search_is_exhaustive():
    """A 4 × 4 grid has 213 loops (OEIS A140517), 24 edges, and 12 cells on its border."""
    cycles = list(all_cycles())
    assert len(set(cycles)) == len(cycles) == 2 * 213 + 24 + 12


def test_the_rig_has_two_mirrored_legs_and_only_slides():
    environment = Environment(load_recipe("slar-rig-qtable"), count=4)
    environment.restart()
    first = environment.arena.state
    for moves in environment.rng.integers(4, size=(10, 4)):
        cells = environment.step(moves).observations[:, 0]
    state, (shoulder, knee, other_shoulder, other_knee) = (
        environment.arena.state,
        environment.pilot.memory.last_command.T,
    )
    assert shoulder == pytest.approx(-other_shoulder)
    assert np.degrees(knee + other_knee) == pytest.approx(40)
    bins = np.floor(np.degrees(state.joint_positions[:, :2] + np.radians([40, 0])) / [20, 10])
    assert np.array_equal(bins @ [1, 4], cells)  # the thesis's state: the measured angles, binned
    assert np.array_equal(state.base_position[:, 1:], first.base_position[:, 1:])
    assert np.array_equal(state.base_orientation, first.base_orientation)
    assert np.abs(state.base_position[:, 0]).max() > 0.02


@pytest.mark.batch
def test_the_best_cycle_earns_what_the_legs_geometry_gives():
    rewards = rewards_of("slar-rig-qtable")
    assert max(rewards, key=rewards.get) == BEST
    stride = 2 * (0.06 + 0.12 * np.sin(np.radians(15))) * np.sin(np.radians(30))
    assert rewards[BEST] * 0.1 * 0.4 == pytest.approx(2 * stride / len(BEST), rel=0.15)
    assert max(abs(reward) for cycle, reward in rewards.items() if len(cycle) < 3) < 0.1 * rewards[BEST]


@pytest.mark.slow
def test_q_learning_on_the_rig_transfers_to_six_legs(tmp_path):
    manifest = train(load_recipe("slar-rig-qtable", ["steps=1200"]), tmp_path)
    curves = read_checkpoint(tmp_path).curves
    assert curves["steps"] == [400, 800, 1200]  # test runs are not counted
    assert curves["episode_reward"][-1] > 0.7 * 400 * rewards_of("slar-rig-qtable")[BEST]
    assert len(manifest.joints) == 12
    assert manifest.scores["speed"] > 0.045


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-100, 100)), min_size=1, max_size=60))
def test_going_to_and_fro_never_pays_whatever_the_tracker_says(readings):
    """Within one row of the grid there is no loop but to and fro, so no value can exceed that of crossing it once."""
    model, cell = MoveModel(16, 4, 0.95), 0
    for move, reward in readings:
        move = move % 2
        model.add(cell, move, following := int(FOLLOWING[cell, move]), reward)
        cell = following
    assert model.values().max() <= 3 * max(abs(reward) for _, reward in readings) + 1e-9


@pytest.mark.slow
def test_a_wild_reading_is_measured_again_and_dropped():
    learner = make_learner(Environment(load_recipe("slar-model")))
    for _ in range(10):
        learner.learn(0.0)
    learner.model.add(15, 1, 14, 50.0)  # someone kicks the robot
    for _ in range(8):
        learner.learn(0.0)
    assert greedy_cycle(learner.model.values(), BEST[0]) == BEST


@pytest.mark.slow
@pytest.mark.batch
def test_the_model_learner_settles_within_two_minutes_in_nine_seeds_of_ten(tmp_path):
    recipe, settled = load_recipe("slar-model", ["tracker_noise=0.002", "steps=400"]), []
    for seed in range(10):
        train(recipe, tmp_path / str(seed), seed=seed)
        settled.append(experiment.settling(recipe, tmp_path / str(seed), rewards_of("slar-model"))[0])
    assert sum(step is not None and step <= 300 for step in settled) >= 9


@pytest.mark.parametrize("name", ["slar-model", "slar-qtable"])
def test_a_learner_that_starts_from_a_table_walks_at_once(name, tmp_path):
    recipe = load_recipe(name, ["robots=1" if name == "slar-model" else "robots=2", "steps=10"])
    assert train(recipe, tmp_path, start_from="slar-qtable").scores["speed"] > 0.05
    assert np.mean(read_checkpoint(tmp_path).curves["speed"]) > 0.03
    assert read_record(tmp_path).started_from == "slar-qtable"


@pytest.mark.slow
def test_a_poor_table_to_start_from_is_outgrown(tmp_path):
    poor = train(load_recipe("slar-model", ["steps=10"]), tmp_path / "poor")
    better = train(load_recipe("slar-model", ["steps=150"]), tmp_path / "better", start_from=str(tmp_path / "poor"))
    assert poor.scores["speed"] < 0.03 < 0.055 < better.scores["speed"]


def test_an_interrupted_generation_goes_on_where_it_stopped(monkeypatch):
    environment = Environment(load_recipe("slar-ga", ["robots=4", "episode.seconds=0.8"]), count=1)
    learner, step = make_learner(environment), environment.step

    def until_the_fifth(actions):
        if environment.steps == 5:
            raise Interrupted
        return step(actions)

    monkeypatch.setattr(environment, "step", until_the_fifth)
    with pytest.raises(Interrupted):
        learner.learn(0.0)
    resumed = make_learner(environment := Environment(environment.recipe, count=1))
    resumed.restore(learner.checkpoint())
    resumed.learn(0.0)
    assert environment.steps == 4  # the two individuals that were left


@pytest.mark.parametrize(
    ("name", "changes", "options", "message"),
    [
        ("slar-rig-ga", [], {"backend": "gazebo"}, "rig=false"),
        ("slar-rig-ga", ["worlds=rough"], {}, "needs the world flat"),
        ("slar-model", ["robots=2"], {}, "robots: 1"),
        ("slar-model", ["rewards.effort=-1"], {}, "only reward progress"),
        ("slar-model", [], {"start_from": "slar-ga"}, "not a Q-table"),
        ("slar-model", [], {"start_from": "slar-tripod"}, "has learned nothing"),
        ("slar-ga", [], {"start_from": "slar-qtable"}, "this recipe's is ga"),
    ],
)
def test_what_cannot_work_is_explained_and_makes_no_folder(name, changes, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(load_recipe(name, changes), tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_run_that_never_gets_there_is_counted_and_the_t_test_is_welchs():
    def attempts(*steps):
        return [experiment.Attempt(each < 9000, each, each / 100, ([], []), 0.05) for each in steps]

    table, chain = np.array([400, 800, 400, 1200]), np.array([7000, 9000, 6000, 8000])
    results = experiment.Results(
        BEST, 0.6, dict(zip(experiment.RIVALS, (attempts(*table), attempts(*chain)), strict=True))
    )
    errors = np.array([table.var(ddof=1), chain.var(ddof=1)]) / 4
    freedom = errors.sum() ** 2 / (errors**2 / 3).sum()
    p = 2 * stats.t.sf((chain.mean() - table.mean()) / np.sqrt(errors.sum()), freedom)
    assert slar_thesis.comparison(results)["steps"]["p"] == pytest.approx(p)
    steps, _, _, genetic = slar_thesis.verdicts(results)
    assert steps.startswith("Steps: we disagree")
    assert "1 of 4 runs never got there" in genetic


@pytest.mark.slow
@pytest.mark.batch
def test_reproduce_writes_its_page_and_leaves_policies(tmp_path):
    result = crawl("reproduce", "slar", "--runs", 2, "--steps", 8000, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    folder = tmp_path / "slar-thesis"
    page, attempts = (folder / "report.html").read_text(), json.loads((folder / "results.json").read_text())["attempts"]
    assert page.count("<img") == 7
    assert "85,880" in page
    assert "2 of 2 runs never got there" in result.stdout
    for name in experiment.RIVALS:
        for attempt in attempts[name]:
            assert attempt["reached"] == (max(attempt["curve"][1]) >= 0.7)
            assert attempt["hexapod_speed"] > 0.04 or not attempt["reached"]
    assert (folder / "slar-rig-ga" / "seed-1" / "policy.json").exists()
    assert_refused(crawl("reproduce", "slar", "--out", folder), "will not be overwritten")
