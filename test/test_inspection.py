"""PIRATE as an inspector drives it: tees, the way back, the ends of the pipe, and getting stuck."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from crawlers_core.backend import TICK
from crawlers_core.description import load_world
from pirate_description.course import Course
from pirate_description.high_level import FRONT, REAR, holding
from pirate_description.pipe import Pipe
from pirate_description.posture import posture
from pirate_description.reversal import end_for_end
from pirate_description.route import Routes
from pirate_description.worlds import place
from rl_agents.arena import Arena
from rl_agents.catalogue import load_policy
from rl_agents.conduct import Conduct
from rl_agents.driver import Driver, Steady
from rl_agents.environment import Environment
from rl_agents.evaluation import evaluate
from rl_agents.learners import make_learner
from rl_agents.recipe_files import load_recipe
from rl_agents.teacher import Teacher
from sim_drivers.mujoco.backend import MujocoBackend

FULL = 0.092


def pipe(*segments, **settings):
    segments = [{"straight": each} if isinstance(each, float) else each for each in segments]
    return Pipe(Course.model_validate({"diameter": 0.1, "segments": segments, **settings}))


def tee(direction, take):
    return {"tee": {"direction": direction, "take": take}}


class Operated:
    """The shipped policy as the agent node runs it."""

    def __init__(self, spec, course, roll=0.0):
        self.arena, self.policy = Arena(MujocoBackend(spec)), load_policy("pirate-onboard", spec)
        self.arena.restart(np.array([0]), [place(spec, course, roll)])
        self.driver, self.now, self.statuses = Driver(self.policy, 0.0), 0.0, [""]

    def drive(self, seconds, forward, left=0.0, down=0.0):
        """Returns the metres along the pipe that the base has come to."""
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            self.driver.ask(forward, left, self.now, down)
            self.arena.advance(self.driver.command(self.arena.state, self.now), TICK)
            self.statuses += [self.policy.status] * (self.policy.status != self.statuses[-1])
        return self.arena.task.along[0]

    def holds(self):
        state, spec = self.arena.state, self.arena.spec
        still = np.abs(state.base_twist[0, :3]).max() < 0.002
        return still and (holding(spec, state, FRONT) | holding(spec, state, REAR))[0]


def test_end_for_end_is_the_same_robot():
    environment = Environment(load_recipe("pirate-onboard", ["randomise=null"]), 4)
    environment.restart()
    for actions in np.random.default_rng(0).uniform(-0.5, 0.5, (5, 4, 13)):
        environment.step(actions)
    state, which = environment.arena.state, np.array([True, True, False, True])
    turned = end_for_end(state, which)
    wheels, others = (posture(environment.spec, each).wheels for each in (state, turned))
    assert others == pytest.approx(np.where(which[:, None, None], wheels[:, ::-1], wheels), abs=1e-9)
    again = end_for_end(turned, which)
    for field in ("joint_velocities", "imu_angular_velocity", "imu_acceleration", "base_twist"):
        assert getattr(again, field) == pytest.approx(getattr(state, field))
    assert np.isinf(turned.depth[which]).all()
    assert np.array_equal(turned.depth[2], state.depth[2])


def test_a_route_asks_only_near_a_tee_that_is_turned_into():
    routes = Routes(5)
    for robot in range(5):
        routes.restart(robot, pipe(1.0, tee(0, "through"), 0.2, tee(90, "branch"), 1.0))
    turns = routes.turns(np.array([0.3, 1.0, 1.2, 1.9, 1.9]), np.array([1, 1, 1, 1, -1]))
    assert turns == pytest.approx(np.array([[0, 0, 0], [0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 0, -1]]))


def test_a_delayed_term_repeats_what_was_seen():
    environment = Environment(load_recipe("pirate-bends", ["observations=[gravity, {name: gravity, ago: 0.3}]"]), 2)
    seen = [environment.restart(), *(environment.step(np.full((2, 12), 0.2)).observations for _ in range(8))]
    for now, each in enumerate(seen):
        assert np.array_equal(each[:, 3:], seen[max(now - 3, 0)][:, :3])
    first = environment.restart(np.array([1]))
    assert np.array_equal(first[:, 3:], first[:, :3])


def test_a_pixel_that_dropped_out_is_not_taken_for_a_hole():
    environment = Environment(load_recipe("pirate-bends", ["observations=[{name: nearness, size: 8}]"]), 1)
    environment.restart()
    depth = np.full((1, 8, 8), 0.1, dtype=np.float32)
    depth[0, 2, 4:6], depth[0, 7, 7] = np.nan, np.inf
    assert environment.pilot.observe(replace(environment.arena.state, depth=depth))[0] == pytest.approx([1] * 63 + [0])


@pytest.mark.slow
@pytest.mark.batch
def test_a_policy_learns_from_the_teacher():
    environment = Environment(load_recipe("pirate-onboard", ["robots=32", "minibatch=128", "worlds=tees"]))
    learner = make_learner(environment)
    misses = [learner.learn(0.0)["imitation_loss"] for _ in range(12)]
    assert misses[-1] < 0.7 * max(misses)
    assert Teacher(environment).advice().shape == (32, 13)


@pytest.mark.slow
@pytest.mark.batch
@pytest.mark.parametrize(
    ("direction", "take", "left", "down", "heading"),
    [(90, "branch", 1, 0, [0, 1, 0]), (180, "branch", 0, 1, [0, 0, -1]), (90, "through", 0, 0, [1, 0, 0])],
)
def test_cmd_vel_picks_the_arm_of_a_tee(pirate, direction, take, left, down, heading):
    """The stick is held one way throughout, though the robot rolls."""
    robot = Operated(pirate, pipe(0.7, tee(direction, take), 2.0))
    assert robot.drive(18, FULL, left, down) > 1.2
    assert Rotation.from_quat(robot.arena.state.base_orientation[0]).apply([1, 0, 0]) @ heading > 0.95


@pytest.mark.slow
@pytest.mark.batch
def test_it_holds_in_a_riser_stops_at_the_open_end_and_comes_back_to_the_entry(pirate):
    course = pipe(0.7, {"bend": {"angle": 90, "radius": 0.1, "direction": 0}}, 0.9)
    robot = Operated(pirate, course, roll=1.0)
    robot.drive(11, FULL)
    paused = robot.drive(1, 0)
    assert robot.drive(3, 0) == pytest.approx(paused, abs=0.002)
    assert robot.drive(2, FULL / 2) == pytest.approx(paused + FULL, abs=0.025)

    end = robot.drive(10, FULL)
    assert robot.statuses[-1] == "holding: at the pipe's open end"
    assert course.length - 0.3 < end < course.length - 0.19
    robot.drive(0.2, 0)
    assert robot.drive(2, FULL) == pytest.approx(end, abs=0.01)  # asking again does not drive it out
    assert robot.holds()

    assert 0.06 < robot.drive(25, -FULL) < 0.22
    assert robot.statuses[-1] == "holding: back at the entry"
    assert robot.holds()
    assert not robot.arena.task.failed[0]


@pytest.mark.slow
@pytest.mark.batch
def test_in_a_dead_end_it_backs_off_tries_again_and_then_says_why_it_stopped(pirate):
    robot = Operated(pirate, pipe(0.9, tee(0, "branch"), 1.0))
    robot.drive(90, FULL)  # and no arm is asked for
    assert robot.statuses[1] == "stuck: backing off, before try 2 of 8"
    assert robot.statuses[-1].startswith("stopped: ")
    robot.driver.restart()  # as after a sensor's gap, which is no request to try again
    robot.drive(1, FULL)
    assert robot.holds()
    assert robot.policy.gave_up
    robot.drive(0.1, 0)
    robot.drive(0.5, FULL)
    assert not robot.policy.gave_up


def conduct_at(pirate, along, driven=0.0):
    state = MujocoBackend(pirate).reset(np.array([0]), [place(pirate, pipe(2.0), 0.0)])
    conduct = Conduct(pirate, state, 0.1)
    conduct.trail.along[:], conduct.trail.driven[:] = along, driven
    return conduct, state


@pytest.mark.parametrize("nothing", [np.inf, np.nan])
def test_neither_a_request_nor_backing_off_drives_it_out_of_an_open_end(pirate, nothing):
    conduct, state = conduct_at(pirate, 1.0)
    outside, ahead = replace(state, depth=np.full_like(state.depth, nothing)), np.array([FULL])
    conduct.directions(state, ahead)
    conduct.trail.along += 0.06
    conduct.directions(outside, ahead)
    assert conduct.status()[0] == "holding: at the pipe's open end"
    directions = [conduct.directions(outside, -ahead)[0] for _ in range(60)]  # it is stuck going back
    assert (1, 1) not in pairwise(directions)


def test_the_entry_is_felt_but_a_hole_far_in_is_not_taken_for_it(pirate):
    for along, effort, stops in ((0.6, 0.18, False), (3.0, 0, False), (-0.1, 0.18, True), (0.6, 0, True)):
        conduct, state = conduct_at(pirate, along, driven=12.0)
        state.joint_efforts[0, REAR.apex] = effort
        conduct.directions(state, np.array([-FULL]))
        conduct.trail.along -= 0.07
        conduct.directions(state, np.array([-FULL]))
        assert bool(conduct.status()[0]) == stops
    conduct.resume(state, asked_anew=True)
    conduct.directions(state, np.array([-FULL]))
    assert not conduct.status()[0]


@pytest.mark.parametrize(("depth", "reason"), [(0.03, "fills the view"), (0.2, "wedged")])
def test_it_says_why_it_gave_up(pirate, depth, reason):
    conduct, state = conduct_at(pirate, 1.0)
    for _ in range(800):
        conduct.directions(replace(state, depth=np.full_like(state.depth, depth)), np.array([FULL]))
    assert reason in conduct.status()[0]


def test_a_steady_request_is_told_the_route(pirate):
    scene = place(pirate, pipe(0.7, tee(90, "branch"), 0.6), 0.0)
    assert evaluate(Steady(load_policy("pirate-onboard", pirate), 0.08, 0), lambda seed: scene, 1)["passed"] == 1


@pytest.mark.slow
@pytest.mark.batch
def test_there_and_back_counts_both_ways(pirate):
    for name in ("pirate-onboard", "pirate-drive"):
        scores = evaluate(load_policy(name, pirate), load_world(pirate, "straight"), 3, and_back=True)
        assert scores["passed"] == 3
        assert 0.8 < scores["pace"] < 1.05


@pytest.mark.slow
@pytest.mark.batch
def test_the_shipped_policy_gets_through_perturbed_plants(pirate):
    scores = evaluate(load_policy("pirate-onboard", pirate), load_world(pirate, "plant"), 16, perturb=True)
    assert scores["passed"] >= 12
    assert scores["jitter"] < 0.43 / 4
