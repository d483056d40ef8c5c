"""The agent node as its own process, with the test playing the robot."""

import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from std_msgs.msg import String

from crawlers_core import messages, topics
from crawlers_core.backend import TICK
from crawlers_core.description import load_spec
from crawlers_core.process import ros_arguments
from rl_agents import export
from rl_agents.environment import Environment
from rl_agents.learners import make_learner
from rl_agents.recipe_files import load_recipe
from support import PATIENCE, Launch

AGENT = (sys.executable, "-m", "rl_agents.agent_node")


class Robot:
    def __init__(self, probe, spec, sensors):
        self.probe, self.spec, self.sensors, self.time = probe, spec, sensors, 0
        probe.hear(topics.JOINT_COMMANDS, topics.DIAGNOSTICS)
        probe.speak(topics.ROBOT_DESCRIPTION).out[topics.ROBOT_DESCRIPTION].publish(String(data=spec.urdf))
        probe.speak(topics.CONTROL, *(topics.BY_SENSOR[name] for name in sensors))
        probe.out[topics.CONTROL].publish(String(data="policy"))
        self.settle(0.5)

    def settle(self, seconds=0.02):
        self.probe.serve_until(time.monotonic() + seconds)

    def send(self, state, seconds, sensors=None):
        """Publish a state `seconds` after the last, with the joints in another order."""
        self.time += round(seconds * messages.SECOND)
        for name in sensors or self.sensors:
            message = messages.BY_SENSOR[name](self.spec, state, self.time)
            if name == "joints":
                self.settle()
                for field in ("name", "position", "velocity", "effort"):
                    setattr(message, field, list(getattr(message, field))[::-1])
            self.probe.out[topics.BY_SENSOR[name]].publish(message)

    def answer(self):
        heard = self.probe.heard[topics.JOINT_COMMANDS]
        self.probe.until(lambda: heard and messages.time_of(heard[-1]) == self.time, "a command")
        return np.where(self.spec.by_position, heard[-1].position, heard[-1].velocity)


def agent(policy, tmp_path):
    return Launch(ros_arguments("", {"policy": str(policy), "speed": 1.0}), tmp_path, AGENT)


def test_the_agent_and_the_trainer_choose_the_same_actions(probe, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)
    recipe = load_recipe("pirate-onboard", ["robots=8"])
    trained_in = Environment(recipe)
    learner = make_learner(trained_in)
    learner.learn(0.0)
    learner.model.policy.action_net.weight.data *= 60  # so that some actions, and not all, are past their range
    export.export(learner, recipe, tmp_path, seed=0, steps=0)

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
            seen = learner.normaliser.normalize_obs(np.hstack([pilot.observe(state), environment.privileged()]))
            action, _ = learner.model.predict(seen, deterministic=True)
            [command] = pilot.plan(action)
            robot.send(state, 0.1)
            assert robot.answer() == pytest.approx(command[0], abs=2e-3)
            environment.arena.advance(command, 0.1)
            clipped_observations += (np.abs(seen) == learner.normaliser.clip_obs).any()
            actions.append(action)
    assert clipped_observations >= 8
    assert 0.1 < (np.abs(actions) == 1).mean() < 0.9


@pytest.mark.parametrize("name", ["slar-qtable", "slar-ga"])
def test_the_agent_sends_the_trainers_ramps(name, probe, tmp_path, monkeypatch):
    environment = Environment(load_recipe(name, ["robots=16"]))
    learner = make_learner(environment)
    learner.learn(0.0)
    export.export(learner, environment.recipe, tmp_path, seed=0, steps=0)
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
