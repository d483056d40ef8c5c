"""What `crawl eval --perturb` and a recipe's `randomise` do to a robot and its sensors."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from crawlers_core.description import load_world
from crawlers_core.limits import safe_stop
from crawlers_core.world import Quirks
from rl_agents.catalogue import load_policy
from rl_agents.environment import Environment
from rl_agents.evaluation import play
from rl_agents.randomisation import PERTURB, Randomisation
from rl_agents.recipe_files import load_recipe
from rl_agents.sensing import DEVIATIONS, Sensing
from sim_drivers.mujoco.backend import MujocoBackend
from support import assert_refused, crawl, start


def test_a_tether_pulls_backwards_and_backlash_hides_a_small_turn(pirate):
    plain = Quirks(1, 1, 0, np.zeros(12))
    scene, backend = load_world(pirate, "static")(0), MujocoBackend(pirate, 3)
    quirks = plain, replace(plain, tether=3.0), replace(plain, backlash=0.1)
    state = start(backend, *(replace(scene, quirks=each) for each in quirks))
    command = safe_stop(pirate, state.joint_positions)
    command[:, 5] += 0.2
    state = backend.step(command, 1.0)
    held = (state.joint_efforts[:, 6:] * [1, -1, 1, 1, -1, 1]).sum(axis=1) / 0.023
    assert held[:2] == pytest.approx([0, 3], abs=0.3)
    turned = backend.batch.qpos[:, backend.model.joint("J6").qposadr[0]]
    assert (turned - state.joint_positions[:, 5])[[0, 2]] == pytest.approx([0, 0.05], abs=1e-3)


def test_sensors_are_noisy_and_drop_out(pirate):
    true = start(MujocoBackend(pirate, 400), *[load_world(pirate, "static")(0)] * 400)
    sensing = Sensing(Randomisation(sensor_noise=2, dropouts=0.25), 400)
    sensing.restart(np.arange(400), range(400))
    first, second = sensing.read(true), sensing.read(true)
    assert (first.joint_efforts - true.joint_efforts).std() == pytest.approx(2 * DEVIATIONS["joint_efforts"], rel=0.05)
    tilts = (Rotation.from_quat(true.imu_orientation).inv() * Rotation.from_quat(first.imu_orientation)).as_rotvec()
    assert tilts.std() == pytest.approx(2 * DEVIATIONS["imu_orientation"], rel=0.1)
    assert np.isnan(first.depth).mean() == pytest.approx(0.25, abs=0.02)
    assert (first.joint_positions == second.joint_positions).all(axis=1).mean() == pytest.approx(0.25, abs=0.06)
    assert not np.isnan(true.depth).any()
    assert second.base_position is true.base_position


def test_a_perturbed_episode_depends_on_its_seed_alone(pirate):
    policy, world = load_policy("pirate-onboard", pirate), load_world(pirate, "entry")
    (three, _), (one, _) = play(policy, world, 3, perturb=True), play(policy, world, 1, 2, perturb=True)
    assert one["joules"][0] == pytest.approx(three["joules"][2], rel=1e-3)
    assert one["jitter"][0] > play(policy, world, 1, 2)[0]["jitter"][0]


def test_a_recipe_can_train_under_the_same():
    environment = Environment(load_recipe("pirate-bends", ["randomise=Perturb", "observations=[joint_positions]"]), 50)
    assert environment.recipe.randomise == Randomisation.model_validate(PERTURB)
    seen = environment.restart()
    assert (seen - environment.arena.state.joint_positions[:, :6]).std() == pytest.approx(0.003, rel=0.2)
    assert np.ptp([scene.quirks.tether for scene in environment.arena.backend.scenes.values()]) > 0.8


def test_eval_says_that_it_perturbed_and_refuses_where_it_cannot():
    scores = json.loads(crawl("eval", "slar-qtable", "--episodes", 1, "--perturb", "--json").stdout)
    assert (scores["perturb"], scores["passed"]) == (True, 1)
    assert_refused(crawl("eval", "pirate-drive", "--perturb", "--backend", "emulated"), "only mujoco")
