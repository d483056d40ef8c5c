"""The agent node as its own process, with the test playing the robot."""

from dataclasses import replace

import numpy as np
import pytest
from std_msgs.msg import String

from crawlers_core import messages, topics
from crawlers_core.backend import TICK, Health
from crawlers_core.description import load_spec
from crawlers_core.state import blank_state
from crawlers_core.state_node import StatePublisher
from rl_agents import export
from rl_agents.environment import Environment
from rl_agents.learners import make_learner
from rl_agents.recipe_files import load_recipe
from support import PATIENCE, Robot, agent


def test_the_agent_and_the_trainer_choose_the_same_actions(probe, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)
    recipe = load_recipe("pirate-bends", ["robots=8"])
    trained_in = Environment(recipe)
    learner = make_learner(trained_in)
    learner.learn(0.0)
    learner.model.policy.action_net.weight.data *= 60  # so that some actions, and not all, are past their range
    export.export(learner.export(), recipe, tmp_path, seed=0, steps=0)

    quiet = recipe.model_copy(update={"observations": [t.model_copy(update={"noise": 0}) for t in recipe.observations]})
    environment = Environment(quiet, count=1, seed=1)
    environment.restart()
    spec, pilot, everyone = environment.spec, environment.pilot, np.array([0])
    pilot.restart(everyone, environment.arena.state)
    clipped_observations, actions = 0, []
    with agent(tmp_path, tmp_path):
        robot = Robot(probe(), spec, ["depth", "imu", "joints"])
        for decision in range(40):
            state = environment.arena.state
            if decision % 5 == 4:  # far outside what it was trained on
                depth = np.resize(np.float32([np.inf, -np.inf, np.nan, 0.0, 50.0]), state.depth.shape)
                state = replace(state, joint_efforts=state.joint_efforts + 30, depth=depth)
            numbers = np.hstack([pilot.observe(state), environment.privileged()])
            seen = learner.normaliser.normalize_obs({"numbers": numbers})
            action, _ = learner.model.predict(seen, deterministic=True)
            [command] = pilot.plan(action)
            robot.send(state, 0.1)
            assert robot.answer() == pytest.approx(command[0], abs=2e-3)
            environment.arena.advance(command, 0.1)
            clipped_observations += (np.abs(seen["numbers"]) == learner.normaliser.clip_obs).any()
            actions.append(action)
    assert clipped_observations >= 8
    assert 0.1 < (np.abs(actions) == 1).mean() < 0.9


@pytest.mark.parametrize("name", ["slar-qtable", "slar-ga"])
def test_the_agent_sends_the_trainers_ramps(name, probe, tmp_path, monkeypatch):
    environment = Environment(load_recipe(name, ["robots=16"]))
    learner = make_learner(environment)
    learner.learn(0.0)
    export.export(learner.export(), environment.recipe, tmp_path, seed=0, steps=0)
    learned = learner.checkpoint()
    best = learned["table"].argmax(axis=1) if "table" in learned else learned["population"][0]

    environment = Environment(environment.recipe, count=1)
    observations, sent, play = environment.restart(), [], environment.arena.play

    def frame_by_frame(commands, dt):
        for command in commands:
            sent.append((environment.arena.state, command))
            play(command[None], dt)

    monkeypatch.setattr(environment.arena, "play", frame_by_frame)
    for _ in range(4):
        observations = environment.step(best[observations[:, 0].astype(int)]).observations
    with agent(tmp_path, tmp_path):
        robot = Robot(probe(), environment.spec, ["joints"])
        for state, command in sent:
            robot.send(state, TICK)
            assert robot.answer() == pytest.approx(command[0], abs=1e-12)
    assert len(sent) == 80


def test_stale_or_broken_sensors_stop_the_policy(probe, tmp_path):
    environment = Environment(load_recipe("pirate-onboard"), count=1)
    environment.restart()
    state = environment.arena.state
    with agent("pirate-onboard", tmp_path):
        node = probe()
        robot = Robot(node, environment.spec, ["depth", "imu", "joints"])
        robot.send(state, 0.1)
        robot.answer()
        robot.send(state, 0.3, ["imu", "joints"])
        node.until(lambda: "stopped: no fresh depth" in node.statuses("agent"), "the reason")
        robot.send(replace(state, joint_efforts=state.joint_efforts * np.nan), 0.1)
        node.until(lambda: "not finite" in node.statuses("agent")[-1], "the reason")
        assert len(node.heard[topics.JOINT_COMMANDS]) == 1
        robot.send(state, 0.1)
        assert np.isfinite(robot.answer()).all()


@pytest.mark.parametrize(
    ("robot", "build", "phrase"),
    [("slar", {}, "for the robot pirate, not slar"), ("pirate", {"link_length": 0.1}, "link_length 0.09")],
)
def test_the_agent_refuses_a_robot_that_does_not_match(robot, build, phrase, probe, tmp_path):
    probe().publish_on(topics.ROBOT_DESCRIPTION).publish(String(data=load_spec(robot, base=build).urdf))
    with agent("pirate-onboard", tmp_path) as running:
        assert running.process.wait(PATIENCE) == 2
        assert phrase in running.output()
        assert "Traceback" not in running.output()


def test_the_agent_refuses_absolute_poses_from_dead_reckoning(pirate, probe, tmp_path):
    with agent("pirate-hrl", tmp_path) as running:
        node = probe()
        Robot(node, pirate, list(topics.BY_SENSOR))
        states = StatePublisher(node, pirate, simulated=False)
        node.until(
            lambda: running.process.poll() is not None,
            "the refusal",
            lambda: states.publish(blank_state(pirate), messages.SECOND, Health(reckoned=True)),
        )
        assert running.process.returncode == 2
        assert "needs absolute poses, and this robot's odom is dead reckoning" in running.output()
        assert not node.heard[topics.JOINT_COMMANDS]
