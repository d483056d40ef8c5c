import json
from dataclasses import replace

import numpy as np
import pytest

from crawlers_core.description import load_world
from crawlers_core.state import blank_state
from pirate_description.worlds import place
from rl_agents import evaluation
from rl_agents.catalogue import load_policy, spec_for
from rl_agents.tasks.pipe import PipeTask
from support import assert_refused, crawl, make_pipe


def scores(name, world, episodes):
    spec = spec_for(name)
    return evaluation.evaluate(load_policy(name, spec), load_world(spec, world), episodes)


@pytest.mark.slow
@pytest.mark.batch
def test_the_shipped_pirate_policy_meets_its_target():
    result = crawl("eval", "pirate-onboard", "--world", "sharp", "--episodes", 50, "--json")
    figures = json.loads(result.stdout)
    assert figures["episodes"] == 50
    assert figures["passed"] >= 47
    assert figures["pace"] >= 0.85
    assert {"speed", "jitter", "energy"} <= figures.keys()


@pytest.mark.parametrize(("name", "least"), [("slar-qtable", 0.04), ("slar-ga", 0.04), ("slar-tripod", 0.5)])
def test_slar_walks_straight(name, least):
    figures = scores(name, "flat", 4)
    assert figures["passed"] == 4
    assert figures["speed"] > least
    assert figures["veer"] < 8


@pytest.mark.slow
@pytest.mark.batch
def test_the_baselines_are_as_strong_as_the_docs_say():
    dither, scripted = scores("pirate-dither", "sharp", 10), scores("pirate-scripted", "sharp", 10)
    assert dither["jitter"] == pytest.approx(0.43, abs=0.01)
    assert dither["speed"] > 1.5 * scores("pirate-drive", "sharp", 10)["speed"]
    assert scripted["passed"] >= 9
    assert scripted["pace"] > dither["pace"]


def test_a_straight_pipe_is_passed_at_rim_speed(pirate):
    pipe = make_pipe(1.5)
    figures = evaluation.evaluate(load_policy("pirate-drive", pirate), lambda seed: place(pirate, pipe, seed), 3)
    assert (figures["passed"], figures["jitter"]) == (3, 0)
    assert figures["pace"] == pytest.approx(1, abs=0.01)
    assert figures["speed"] == pytest.approx(0.092, abs=0.001)


def test_scores_do_not_depend_on_how_episodes_are_batched(monkeypatch):
    together = scores("slar-tripod", "rough", 3)
    monkeypatch.setattr(evaluation, "AT_ONCE", 2)
    assert scores("slar-tripod", "rough", 3) == together


@pytest.mark.parametrize(
    ("steps", "passed"),
    [
        ([0.009] * 200, True),
        ([0.04, *[0.009] * 200], True),  # a short slip
        ([0.03, 0.03, *[0.009] * 200], False),  # a fall towards the end
        ([*[0.009] * 20, -0.06, *[0.009] * 200], False),
        ([0.0022] * 1000, False),  # under a quarter of rim speed
    ],
)
def test_falling_or_lateness_fails_an_episode(pirate, steps, passed):
    scene, task = place(pirate, make_pipe(1.5), 0), PipeTask(pirate, 1)
    state = replace(blank_state(pirate), base_position=scene.base_position[None])
    task.restart(np.array([0]), [scene], state)
    for step in steps:
        state = replace(state, base_position=state.base_position + np.array([step, 0, 0]))
        task.update(state, 0.1)
        if task.over[0]:
            break
    assert (task.over[0], task.passed[0], task.scores(state)["pace"][0] > 0) == (True, passed, passed)


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["pirate-onbord"], "Did you mean pirate-onboard"),
        (["slar-ga", "--world", "sharp"], "flat, rough, slope"),
        (["pirate-drive", "--world", "lost.yaml"], "lost.yaml: No such file"),
        (["pirate-drive", "--backend", "bullet"], "mujoco"),
        (["pirate-drive", "--episodes", "0"], "--episodes"),
    ],
)
def test_bad_input_gets_one_message(words, phrase):
    assert_refused(crawl("eval", *words), phrase)
