"""The map of a pipe, from the robot's own sensors."""

from dataclasses import replace

import numpy as np
import pytest

from crawlers_core.state import stacked
from pirate_description.course import Course
from pirate_description.fittings import fittings
from pirate_description.odometer import travelled
from pirate_description.pipe import Pipe
from pirate_description.survey import survey
from pirate_description.worlds import place
from rl_agents.arena import Arena
from rl_agents.catalogue import load_policy
from sim_drivers.mujoco.backend import MujocoBackend
from support import make_pipe

SEGMENTS = [
    {"straight": 0.8},
    {"bend": {"angle": 45, "radius": 0.15, "direction": 90}},
    {"straight": 0.6},
    {"tee": {"direction": -90, "take": "through"}},
    {"straight": 0.6},
    {"reducer": {"diameter": 0.085, "length": 0.12}},
    {"straight": 0.6},
    {"tee": {"direction": 120, "take": "branch"}},
    {"straight": 0.6},
    {"bend": {"angle": 90, "radius": 0.1, "direction": 0}},
    {"straight": 0.8},
]


def sensed(spec, name, pipe, seconds):
    """The states with no true pose in them, and the true metres that the robot made."""
    arena, policy, states = Arena(MujocoBackend(spec)), load_policy(name, spec), []
    arena.restart(np.array([0]), [place(spec, pipe, roll=0.5)])
    policy.start(arena.state, [0], None)
    while not arena.task.over[0] and arena.task.elapsed[0] < seconds:
        states.append(arena.state)
        policy.arm = arena.task.arms(arena.state)
        arena.advance(policy.command(arena.state), policy.period)
    states = stacked(states)
    hidden = {name: np.nan * values for name, values in vars(states).items() if name.startswith("base_")}
    return replace(states, **hidden), arena.task.distance[0]


@pytest.mark.slow
@pytest.mark.batch
def test_the_map_has_every_fitting_in_its_place(pirate):
    true = Pipe(Course.model_validate({"diameter": 0.105, "segments": SEGMENTS}))
    mapped = survey(pirate, sensed(pirate, "pirate-onboard", true, 120)[0])
    assert mapped.length == pytest.approx(true.length, rel=0.05)
    assert [each.kind for each in fittings(mapped)] == [each.kind for each in fittings(true)]
    for ours, theirs in zip(fittings(mapped), fittings(true), strict=True):
        assert ours.distance == pytest.approx(theirs.distance, abs=0.2)
        assert ours.diameter == pytest.approx(theirs.diameter, abs=0.004)
        assert ours.angle == pytest.approx(theirs.angle, abs=4)
        assert ours.direction == pytest.approx(theirs.direction, abs=20)
    assert np.linalg.norm(mapped.table[-1, :3] - true.table[-1, :3]) < 0.25
    assert place(pirate, mapped, 0.0).goal > 4  # it can be rehearsed


@pytest.mark.slow
@pytest.mark.batch
@pytest.mark.parametrize(("angle", "radius"), [(180, 0.15), (60, 3.0)])
def test_a_u_and_a_sweeping_bend_lead_where_they_should(pirate, angle, radius):
    true = make_pipe(0.8, (angle, radius, 90), 0.9)
    mapped = survey(pirate, sensed(pirate, "pirate-onboard", true, 90)[0])
    assert sum(each.angle for each in fittings(mapped)) == pytest.approx(angle, abs=8)
    assert np.linalg.norm(mapped.table[-1, :3] - true.table[-1, :3]) < 0.25


def test_a_reset_does_not_join_two_runs(pirate):
    short, long = (sensed(pirate, "pirate-drive", make_pipe(2.0), seconds)[0] for seconds in (5, 12))
    lengths = [survey(pirate, states).length for states in (long, stacked([short, long]), stacked([long, short]))]
    assert lengths == pytest.approx([1.57] * 3, abs=0.06)


def test_wheels_that_slip_add_little_to_the_odometer(pirate):
    states, metres = sensed(pirate, "pirate-drive", make_pipe(0.7, (90, 0.1, 60), 0.8), 20)
    assert metres < 0.6  # it is stuck, and its wheels have made 1.8 m
    assert travelled(pirate, states.rows(slice(-1)), states.rows(slice(1, None))).sum() == pytest.approx(
        metres, abs=0.2
    )


def test_a_robot_that_went_nowhere_has_no_map(pirate):
    states, _ = sensed(pirate, "pirate-drive", make_pipe(1.0), 1)
    assert survey(pirate, states) is None
    assert survey(pirate, states.rows([0])) is None
    assert survey(pirate, replace(states, imu_orientation=np.nan * states.imu_orientation)) is None
