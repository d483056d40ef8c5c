from dataclasses import astuple, replace

import mujoco
import numpy as np
import pytest

from crawlers_core.description import load_spec, load_world
from crawlers_core.limits import safe_stop
from crawlers_core.world import Quirks
from pirate_description.worlds import place
from rl_agents.catalogue import load_policy
from rl_agents.evaluation import evaluate
from sim_drivers.mujoco.backend import MujocoBackend
from support import make_pipe, start


def wander(backend, seeds, dt=0.1, repeats=1):
    world = load_world(backend.spec)
    state = start(backend, *map(world, seeds))
    for command in np.random.default_rng(0).uniform(*backend.spec.command_range, (20, 12)):
        for _ in range(repeats):
            state = backend.step(np.tile(command, (len(seeds), 1)), dt)
    return state


def test_threads_neighbours_and_earlier_episodes_change_nothing(pirate):
    used = MujocoBackend(pirate, 3, threads=2)
    wander(used, [7, 8, 9])
    together, alone = wander(used, [1, 2, 3]), wander(MujocoBackend(pirate, 1, threads=1), [2])
    for ours, theirs in zip(astuple(together), astuple(alone), strict=True):
        assert np.array_equal(ours[1], theirs[0])


def test_one_long_step_is_five_ticks(pirate):
    long, ticks = wander(MujocoBackend(pirate), [1]), wander(MujocoBackend(pirate), [1], 0.02, 5)
    assert np.array_equal(long.joint_positions, ticks.joint_positions)
    assert np.array_equal(long.depth, ticks.depth)


def test_a_new_pipe_leaves_the_other_robots_alone(pirate):
    backend = MujocoBackend(pirate, 2)
    before, scene = wander(backend, [1, 2]), load_world(pirate, "wide")(5)
    after = backend.reset(np.array([0]), [scene])
    assert after.base_position[0] == pytest.approx(scene.base_position)
    assert np.array_equal(after.base_position[1], before.base_position[1])
    assert np.array_equal(after.depth[1], before.depth[1])


def slip_in_a_riser(spec, friction=0.8):
    backend = MujocoBackend(spec)
    state = start(backend, place(spec, make_pipe(2.0, start="up", friction=friction), 1.0))
    command = safe_stop(spec, state.joint_positions)
    settled = backend.step(command, 1.0)
    return settled.base_position[0, 2] - backend.step(command, 10.0).base_position[0, 2]


def test_the_safe_stop_holds_in_a_riser(pirate):
    assert abs(slip_in_a_riser(pirate)) < 0.002  # a velocity loop with no integral term creeps 15 mm a second


def test_the_springs_are_needed_in_a_slippery_riser(pirate):
    assert abs(slip_in_a_riser(pirate, friction=0.25)) < 0.002
    assert slip_in_a_riser(load_spec("pirate", base={"spring_torque": 0}), friction=0.25) > 0.05


def test_servos_keep_to_their_torque_and_reach_their_speed(pirate):
    backend = MujocoBackend(pirate)
    state = start(backend, place(pirate, make_pipe(2.0, start="up"), 0))
    policy = load_policy("pirate-drive", pirate)
    policy.start(state, [0], None)
    for _ in range(20):
        state = backend.step(policy.command(state), 0.1)
        assert np.abs(state.joint_efforts).max() <= 0.186 + 1e-9
    assert state.joint_efforts[0, [0, 4]] == pytest.approx(0.186)
    assert state.base_twist[0, 0] == pytest.approx(0.092, rel=0.02)


def test_a_hobby_servo_is_no_faster_than_its_data_sheet(slar):
    backend = MujocoBackend(slar)
    start(backend, load_world(slar)(0))
    target = np.array([[0.69, 0.35] * 6])
    speeds = [np.abs(backend.step(target, 0.01).joint_velocities).max() for _ in range(50)]
    assert 4 < max(speeds) < 5.8 * 1.02


def swing(spec, quirks):
    """(ticks, N) a shoulder's angle after a step in its command, for robots with those quirks."""
    backend, scene = MujocoBackend(spec, len(quirks)), load_world(spec)(0)
    scene = replace(scene, base_position=scene.base_position + np.array([0, 0, 5.0]))
    start(backend, *(replace(scene, quirks=each) for each in quirks))
    command = np.tile(scene.joint_positions + np.eye(12)[0] * 0.5, (len(quirks), 1))
    return np.array([backend.step(command, 0.02).joint_positions[:, 0] for _ in range(25)]), backend


def test_each_robot_has_its_own_quirks(slar):
    true, out = np.zeros(12), np.full(12, 0.05)
    quirks = [None, Quirks(1, 1, 0.04, true), Quirks(1, 0.5, 0, true), Quirks(1, 1, 0, out), Quirks(2, 1, 0, true)]
    angles, backend = swing(slar, quirks)
    plain, late, weak, miscalibrated, heavy = angles.T
    assert plain == pytest.approx(swing(slar, [None])[0][:, 0], abs=1e-9)
    assert late[2:] == pytest.approx(plain[:-2], abs=1e-6)
    assert np.diff(weak).max() == pytest.approx(np.diff(plain).max() / 2, rel=0.15)
    assert heavy[3] < plain[3]
    # It reports the angle that it was sent, and lies beyond it.
    assert miscalibrated[-1] == pytest.approx(plain[-1], abs=1e-3)
    assert backend.batch.qpos[3, 7] - backend.batch.qpos[0, 7] == pytest.approx(0.05, abs=1e-3)


@pytest.mark.parametrize("delay", [0, 0.035])
def test_a_ramp_in_one_call_is_its_frames_one_by_one(delay):
    spec = load_spec("slar", base={"command_delay": delay})
    commands = np.random.default_rng(0).uniform(*spec.command_range, (10, 1, 12))
    whole, single = MujocoBackend(spec), MujocoBackend(spec)
    for backend in (whole, single):
        start(backend, load_world(spec)(0))
    last = [single.step(command, 0.02) for command in commands][-1]
    played = whole.play(commands, 0.02)
    assert np.array_equal(played.base_position, last.base_position)
    assert np.array_equal(played.joint_efforts, last.joint_efforts)


def test_neighbouring_shins_cannot_pass_through_each_other(slar):
    backend = MujocoBackend(slar)
    start(backend, load_world(slar)(0))
    crossed = np.radians([[-40, 60, 40, 60, 0, 60, 0, 60, 0, 60, 0, 60]])
    backend.step(crossed, 1.0)
    model, data = backend.model, backend.batch.get_data(0)
    mujoco.mj_kinematics(model, data)
    front, middle = (
        np.flatnonzero(model.geom_bodyid == model.body(f"{leg}_left_shin").id) for leg in ("front", "middle")
    )
    gaps = [mujoco.mj_geomDistance(model, data, one, other, 1.0, None) for one in front for other in middle]
    assert min(gaps) == pytest.approx(0, abs=0.001)


def test_numerical_creep_does_not_carry_the_robot_through_bends(pirate):
    """Plain driving passes nearly every course if the friction cone is softened."""
    assert evaluate(load_policy("pirate-drive", pirate), load_world(pirate, "sharp"), 10)["passed"] <= 1


def test_a_blow_up_is_reported_for_that_robot_alone(pirate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log
    backend = MujocoBackend(pirate, 2)
    state = wander(backend, [1, 2])
    backend.batch.qvel[0] = 1e30
    state = backend.step(safe_stop(pirate, state.joint_positions), 0.1)
    assert np.isnan(state.base_position).all(axis=1).tolist() == [True, False]
