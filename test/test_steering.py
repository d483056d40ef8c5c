"""SLAR's twelve-servo policies: their speed, and how they follow `cmd_vel`."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlers_core.description import load_spec, load_world
from rl_agents import export
from rl_agents.catalogue import load_policy
from rl_agents.driver import Steady
from rl_agents.environment import Environment
from rl_agents.evaluation import evaluate
from rl_agents.recipe_files import load_recipe
from rl_agents.requests import REACH, within_reach
from rl_agents.training import train
from support import assert_refused, crawl

LONG_LEGS = {"upper_leg_length": 0.078, "shin_length": 0.156}


def scores(name, spec, world="flat", episodes=2, asked=None):
    policy = load_policy(name, spec)
    return evaluate(Steady(policy, *asked) if asked else policy, load_world(spec, world), episodes)


@pytest.mark.slow
@pytest.mark.parametrize("asked", [(0.1, 0), (0.5, 0), (-0.3, 0), (0, -1.0), (0.3, 0.6), (0, 0)])
@pytest.mark.parametrize("name", ["slar-ppo", "slar-waves", "slar-tripod"])
def test_a_steady_cmd_vel_is_followed(name, asked, slar):
    figures = scores(name, slar, episodes=1, asked=asked)
    assert figures["forward"] == pytest.approx(asked[0], rel=0.15, abs=0.04 if asked[1] else 0.001)
    assert figures["turn"] == pytest.approx(asked[1], rel=0.15, abs=0.05)


def test_the_policies_sense_what_a_hobby_servo_robot_can(slar):
    assert load_policy("slar-ppo", slar).sensors == ["imu"]
    assert not load_policy("slar-waves", slar).sensors
    assert not load_policy("slar-tripod", slar).sensors


@pytest.mark.slow
@pytest.mark.parametrize(("world", "factor"), [("flat", 1.15), ("rough", 1.15)])
@pytest.mark.batch
def test_ppo_outruns_the_tuned_tripod_and_stays_up(world, factor, slar):
    learned, tripod = (
        scores(name, slar, world, 100 if name == "slar-ppo" else 20) for name in ("slar-ppo", "slar-tripod")
    )
    assert learned["passed"] >= 99
    assert learned["speed"] >= factor * tripod["speed"]


def test_the_tripod_walks_at_once_on_longer_legs():
    figures = scores("slar-tripod", load_spec("slar", base=LONG_LEGS))
    assert figures["passed"] == 2
    assert figures["speed"] > 0.6


@pytest.mark.slow
@pytest.mark.batch
def test_the_ga_evolves_a_continuous_gait_that_follows_cmd_vel(slar, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)
    manifest = train(load_recipe("slar-waves", ["steps=30000", "episode.seconds=3"]), tmp_path)
    assert manifest.scores["speed"] > 0.45
    assert scores(str(tmp_path), slar, asked=(0.3, 0))["forward"] == pytest.approx(0.3, rel=0.15)


@given(st.floats(-1e6, 1e6), st.floats(-1e6, 1e6))
def test_a_network_is_never_asked_for_more_than_it_was_trained_on(slar, forward, turn):
    given = within_reach(slar, (forward, turn))
    shares = given / slar.top_cmd_vel
    assert (REACH[0] - 1e-9 <= shares).all()
    assert (shares <= REACH[1] + 1e-9).all()
    assert given[0] * turn == pytest.approx(given[1] * forward, abs=1e-9)  # the same curve


def test_training_varies_the_robots_and_the_requests():
    environment = Environment(load_recipe("slar-ppo"), count=200)
    environment.restart()
    ranges, quirks = environment.recipe.randomise, [each.quirks for each in environment.arena.backend.scenes.values()]
    for name in ("mass", "strength", "delay"):
        drawn, (low, high) = [getattr(each, name) for each in quirks], getattr(ranges, name)
        assert low <= min(drawn) < max(drawn) <= high
        assert np.ptp(drawn) > 0.9 * (high - low)
    assert np.degrees([each.calibration for each in quirks]).max() == pytest.approx(ranges.calibration, rel=0.01)
    assert len({each.friction for each in environment.arena.backend.scenes.values()}) == 200
    kinds = {tuple(signs) for signs in np.sign(environment.pilot.memory.asked).tolist()}
    assert kinds >= {(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (0, 0)}


def test_eval_takes_a_cmd_vel():
    figures = json.loads(crawl("eval", "slar-qtable", "--cmd-vel", -0.04, 0, "--episodes", 2, "--json").stdout)
    assert figures["cmd_vel"] == [-0.04, 0]
    assert figures["forward"] == pytest.approx(-0.04, rel=0.15)
    assert_refused(crawl("eval", "slar-tripod", "--cmd-vel", "nan", 0), "finite")
