"""The parts of Grefte's thesis, each against something independent."""

from dataclasses import replace

import gymnasium as gym
import mujoco
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import rl_agents.envs  # noqa: F401 (registers the ids)
from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from crawlers_core.rotations import to_euler
from crawlers_core.state import blank_state
from pirate_description.high_level import ACTIONS
from pirate_description.posture import posture
from rl_agents.arena import Arena
from rl_agents.environment import Environment
from rl_agents.learners import make_learner
from rl_agents.learners.distribution import MixedDistribution
from rl_agents.learners.levels import Master, SubPolicies
from rl_agents.recipe_files import load_recipe
from rl_agents.rewards import main_reward
from rl_agents.training import train
from sim_drivers.mujoco.backend import MujocoBackend
from sim_drivers.mujoco.model import free_robot, put_in_pose

CRUISE = [1, 0, 0, 0, 1, -0.4, 2, 0, 2, 2, 0, 2]
"""Clamp and drive, as a mixed action."""


def started(name, *changes, count=1):
    environment = Environment(load_recipe(name, changes), count)
    environment.restart()
    return environment


def test_the_posture_is_mujocos(pirate):
    model, rng = free_robot(pirate).compile(), np.random.default_rng(0)
    pose = rng.normal(size=3), Rotation.from_rotvec(rng.normal(size=3)).as_quat(), rng.normal(size=12)
    put_in_pose(model, data := mujoco.MjData(model), pirate, *pose)
    fields = dict(zip(("base_position", "base_orientation", "joint_positions"), (p[None] for p in pose), strict=True))
    found = posture(pirate, replace(blank_state(pirate), **fields))
    links = [data.body(model.joint(f"J{n}").bodyid[0]).xmat.reshape(3, 3) for n in range(1, 7)]
    assert found.wheels[0] == pytest.approx(np.array([data.body(f"wheel_{n}").xpos for n in range(1, 7)]))
    assert to_euler(found.links[0]) == pytest.approx(Rotation.from_matrix(links).as_euler("xyz"))
    assert found.camera[0] == pytest.approx(data.site("eye").xpos, abs=0.0011)


@pytest.mark.parametrize(("name", "width"), [("minimal", 30), ("medium", 72), ("vision", 72 + 64 * 64)])
def test_the_observations_are_as_many_as_the_thesiss(name, width):
    environment = Environment(load_recipe(f"pirate-{name}"), 1)
    assert environment.restart().shape == (1, width)
    assert "odom" in environment.recipe.needed_sensors
    assert (environment.recipe.action.period, environment.recipe.episode.seconds) == (0.05, 5000 * 0.05)


@pytest.mark.parametrize(
    ("moved", "earned"), [([0.0046, 0, 0], 1), ([-0.0046, 0, 0], -1), ([0, 0.0046, 0], 0.026), ([0.02, 0, 0], -1)]
)
def test_the_main_reward_pays_for_advancing_and_not_for_falling(pirate, moved, earned):
    before = blank_state(pirate)
    after = replace(before, base_position=np.array([moved]))
    assert main_reward(pirate, before, after, 0.05) == pytest.approx([earned], abs=1e-3)


def test_the_other_rewards_tell_a_clamp_from_a_stretch():
    terms = "clamp_front", "clamp_rear", "stretch", "depth", "energy"
    environment = started("pirate-minimal", "worlds=static", *(f"rewards.{term}=1" for term in terms))

    def earned(action):
        for _ in range(10):
            environment.step(np.array([action], dtype=float))
            means = environment.take_means()
        return {term: means[f"reward/{term}"] for term in terms}

    clamped = earned(CRUISE)
    opened = earned([1, 0, 0, 0.2, -0.4, 1, 1, 1, 1, 1, 1, 1])
    assert clamped["clamp_front"] == -clamped["stretch"] == pytest.approx(-0.144, abs=0.002)
    assert opened["stretch"] > 0.16
    assert opened["clamp_rear"] == pytest.approx(clamped["clamp_rear"], abs=0.01)
    assert clamped["depth"] > 2 * opened["depth"]
    assert clamped["energy"] < opened["energy"] < 0


def test_an_episode_ends_when_its_negative_rewards_add_up():
    environment, backwards = started("pirate-minimal", "worlds=static"), [*CRUISE[:6], 0, 2, 0, 0, 2, 0]
    steps = [environment.step(np.array([CRUISE] if number % 40 < 20 else [backwards])) for number in range(120)]
    lost = np.cumsum([min(step.rewards[0], 0) for step in steps])
    assert [step.truncated[0] for step in steps] == (lost < -30).tolist()
    assert lost[-1] < -30


def test_the_mixed_distribution_is_gaussians_and_categoricals():
    torch.manual_seed(0)
    outputs, log_std = torch.randn(1, 2 + 2 * 3).expand(20_000, -1), torch.tensor([-1.0, 0.3])
    mixed = MixedDistribution([3, 0, 2, 0]).proba_distribution(outputs, log_std)
    normal, categorical = torch.distributions.Normal, torch.distributions.Categorical
    parts = [
        categorical(logits=outputs[:, 2:5]),
        normal(outputs[:, 0], log_std[0].exp()),
        categorical(logits=outputs[:, 5:7]),
        normal(outputs[:, 1], log_std[1].exp()),
    ]
    drawn = mixed.sample()
    assert torch.allclose(mixed.log_prob(drawn), sum(p.log_prob(drawn[:, i]) for i, p in enumerate(parts)), atol=1e-4)
    assert torch.allclose(mixed.entropy(), sum(part.entropy() for part in parts), atol=1e-4)
    for i in (0, 2):
        assert drawn[:, i].long().bincount() / len(drawn) == pytest.approx(parts[i].probs[0], abs=0.015)
    assert drawn[:, 3].std().item() == pytest.approx(np.exp(0.3), abs=0.03)
    assert mixed.mode()[0].tolist() == [part.mode[0] for part in parts]


def test_high_level_actions_stay_in_force():
    environment = started("pirate-high-level")

    def after(action):
        environment.step(np.array([ACTIONS.index(action)]))
        return environment.pilot.memory.last_command[0]

    assert after("pass")[[0, 4, 6, 7, 8, 9, 10, 11]].tolist() == [2, 2, 2, -2, 2, 2, -2, 2]
    assert after("reverse-wheels")[6:].tolist() == after("pass")[6:].tolist() == [-2, 2, -2, -2, 2, -2]
    assert after("unclamp-front")[4] < 0
    assert after("reverse-clamp-rear")[[0, 6, 7, 8, 9, 10, 11]].tolist() == [-2, 2, -2, 2, -2, -2, -2]


@pytest.mark.parametrize("name", ["pirate-high-level", "pirate-low-level", "pirate-minimal"])
def test_gymnasium_takes_the_new_actions(name):
    robots = gym.make_vec("crawlers/Pirate-v0", 2, recipe=name)
    robots.reset(seed=0)
    assert robots.step(robots.action_space.sample())[0] in robots.observation_space


def test_each_sub_policy_keeps_to_its_limits():
    environment, rng = started("pirate-master", count=3), np.random.default_rng(0)
    memory = environment.pilot.memory
    memory.sub_policy[:], memory.joint_positions = [0, 1, 2], np.zeros((3, 12))
    actions = np.concatenate([rng.uniform(-1, 1, (200, 3, 6)), rng.integers(0, 3, (200, 3, 6))], axis=2)
    drive, enter, outward = np.array([environment.pilot.plan(action)[0] for action in actions]).swapaxes(0, 1)
    assert min(drive[:, [0, 4]].min(), enter[:, 0].min(), outward[:, 4].min()) >= 0
    assert not enter[:, 9:].any()
    assert not outward[:, 6:9].any()
    assert {*drive[:, 6:].flat} == {*enter[:, 6:9].flat} == {*outward[:, 9:].flat} == {-4, 0, 4}


def test_a_joint_that_takes_speeds_can_be_sent_to_an_angle():
    environment = started("pirate-minimal", "worlds=static", "action.joints.J5={position: [0, 1]}")
    for _ in range(20):
        environment.step(np.array([[1, 0, 0, 0.1, 0, 0, 1, 1, 1, 1, 1, 1]]))
    assert environment.arena.state.joint_positions[0, 4] == pytest.approx(0.5, abs=0.05)


def test_trained_apart_each_sub_policy_starts_in_its_own_place():
    problem = SubPolicies(environment := Environment(load_recipe("pirate-master"), 12))
    memory, task = environment.pilot.memory, environment.arena.task
    problem.restart()
    assert memory.sub_policy.tolist() == [0, 1, 1] * 4  # nobody has yet got to where outward-turn starts
    assert np.ptp(environment.arena.state.base_position, axis=0).min() > 1
    assert np.ptp(environment.arena.state.joint_positions[:, 2]) > 1
    for _ in range(400):
        memory.sub_policy[:], driving = 0, memory.sub_policy.copy()  # with all six wheels, some get there unaided
        environment.step(np.array([CRUISE] * 12))
        memory.sub_policy[:] = driving
        if (task.place() == 2).any():
            break
    assert problem.step(np.array([CRUISE] * 12)).truncated[task.place() == 2].all()
    problem.restart()
    assert memory.sub_policy.tolist() == [0, 1, 2] * 4
    assert (task.place()[2::3] == 2).all()
    assert (task.place()[::3] == 0).all()


def test_a_random_master_changes_its_mind_only_every_30_decisions():
    problem = SubPolicies(Environment(load_recipe("pirate-together", ["worlds=static"]), 8))
    routes = [problem.restart()[:, -3:].argmax(axis=1)]
    routes += [problem.step(np.array([CRUISE] * 8)).observations[:, -3:].argmax(axis=1) for _ in range(61)]
    assert (np.flatnonzero(np.diff(routes, axis=0).any(axis=1)) + 1).tolist() == [30, 60]


def test_a_relay_hands_over_by_the_place():
    problem = SubPolicies(environment := Environment(load_recipe("pirate-hrl", ["hierarchy.slips=0"]), 30))
    problem.restart()
    task, memory = environment.arena.task, environment.pilot.memory
    chosen, places = [], []
    for decision in range(1, 181):
        memory.sub_policy[:] = 0
        problem.step(np.array([CRUISE] * 30))
        if decision % 30 == 0:
            chosen, places = [*chosen, *memory.sub_policy], [*places, *task.place()]
    assert {*chosen} == {0, 1, 2}
    assert np.equal(chosen, places).mean() > 0.7


def test_the_masters_critic_is_told_of_the_episode_that_ended():
    environment = Environment(load_recipe("pirate-hrl", ["worlds=drill", "episode.seconds=0.5"]), 1)
    master = Master(environment, lambda observations: np.array([CRUISE]))
    master.restart()
    friction = master.privileged()[0, -2]
    assert master.step(np.array([[0]])).truncated.all()
    assert master.privileged()[0, -2] == friction != environment.privileged()[0, -2]


@pytest.mark.slow
def test_a_hierarchy_that_is_given_more_to_do_goes_back_to_its_sub_policies():
    recipe = load_recipe("pirate-hrl", ["robots=2", "rollout=4", "layers=[4]", "hierarchy.master.rollout=2"])
    first, resumed = (make_learner(Environment(recipe)) for _ in range(2))
    first.learn(0.0)
    sub_policies = {key: values.copy() for key, values in first.checkpoint().items()}
    assert first.unfinished
    assert "master/in_place" in first.learn(0.9)
    resumed.restore(first.checkpoint())
    assert not resumed.unfinished
    assert "speed/clamp-drive" in resumed.learn(0.1)
    now = resumed.checkpoint()
    assert now["observations/count"] > sub_policies["observations/count"] + 7
    assert np.array_equal(now["resting/network/action_net.weight"], first.checkpoint()["network/action_net.weight"])


def test_the_master_sees_its_last_choice_and_reward():
    environment = Environment(load_recipe("pirate-master", ["worlds=static"]), 2)
    master = Master(environment, lambda observations: np.array([CRUISE] * 2))
    assert master.restart()[:, -4:].tolist() == [[1, 0, 0, 0]] * 2
    step = master.step(np.array([[0], [1]]))
    assert environment.steps == 2 * 30
    assert step.observations[:, -4:-1].tolist() == [[1, 0, 0], [0, 1, 0]]
    assert step.observations[:, -1] == pytest.approx(step.rewards, abs=1e-5)
    assert step.rewards[0] > 0.9 > step.rewards[1]


def test_a_sub_policy_that_got_nowhere_gives_way():
    environment = Environment(load_recipe("pirate-hrl", ["worlds=static"]), 2)
    master = Master(environment, lambda observations: np.array([CRUISE, [*CRUISE[:6], *[1] * 6]]))
    master.restart()
    driving = [master.step(np.zeros((2, 1))).observations[:, -4:-1].argmax(axis=1).tolist() for _ in range(3)]
    assert driving == [[0, 0], [0, 2], [0, 0]]


def test_a_sub_policys_decisions_teach_no_other():
    learner = make_learner(Environment(load_recipe("pirate-master", ["robots=3", "rollout=8"])))
    before = {name: values.copy() for name, values in learner.checkpoint().items() if name.startswith("network/")}
    learner.learn(0.0)  # outward-turn has no starts yet
    after = learner.checkpoint()
    changed = {name for name, values in before.items() if not np.array_equal(values, after[name])}
    assert all(
        any(f"{part}.{i}." in name for name in changed) == (i < 2) for part in ("eyes", "towers") for i in range(3)
    )
    head = (after["network/action_net.weight"] != before["network/action_net.weight"]).any(axis=0)
    assert head.reshape(3, -1).any(axis=1).tolist() == [True, True, False]


def test_50_ms_is_40_and_60_on_a_backend_that_ticks_every_20(pirate):
    arena, times = Arena(MujocoBackend(pirate, timestep=0.02)), []
    arena.restart(np.array([0]), [load_world(pirate, "static")(0)])
    for _ in range(4):
        arena.advance(np.zeros((1, 12)), 0.05)
        times.append(arena.task.elapsed[0])
    assert times == pytest.approx([0.04, 0.1, 0.14, 0.2])


def test_the_preset_is_table_4_5(tmp_path):
    (tmp_path / "mine.yaml").write_text("{extends: pirate-vision, preset: Thesis, learner: {clip: 0.1}}")
    recipe = load_recipe("pirate-vision", ["clip=0.1", "preset=thesis"])
    assert recipe == load_recipe(str(tmp_path / "mine.yaml"))
    learner = recipe.learner
    assert (learner.learning_rate, recipe.robots * learner.rollout, learner.minibatch) == ((1e-5, 1e-5), 1000, 300)
    assert (learner.gae_lambda, learner.epochs, learner.entropy, learner.image_features) == (0.99, 30, 0.005, 20)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("pirate-minimal", "action.joints.W1={position: [0, 1]}", "takes a velocity only"),
        ("pirate-minimal", "action.joints.J3={position: [-90, 90]}", "The unit is rad"),
        ("pirate-minimal", "action.joints={J1: {one_of: [0]}}", "J2 is missing"),
        ("pirate-minimal", "action.joints.J3={one_of: [15]}", "takes -1.571 to 1.571 rad"),
        ("pirate-vision", "observations=[{name: depth, size: 64}]", "and one other"),
        ("pirate-minimal", "image_features=20", "needs the observation depth"),
        ("pirate-minimal", "preset=grefte", "unknown preset"),
        ("pirate-minimal", "device=cuda:99", "finds no cuda:99"),
        ("pirate-master", "lstm=64", "hierarchy.master.lstm"),
        ("pirate-master", "hierarchy=null", "a role for each"),
        ("pirate-master", "hierarchy.roles.enter-turn.place=enterng", "Did you mean entering"),
        ("pirate-master", "hierarchy.roles.enter-turn.world=entri", "Did you mean entry"),
        ("pirate-master", "hierarchy.roles.outward-turn.after=outward-turn", "that has a `world`"),
        ("pirate-master", "action.sub_policies.enter-turn.W1={velocity: [0, 4]}", "one value or 3"),
        ("slar-ppo", "rewards.main=1", "PIRATE"),
        ("slar-ppo", "observations=[cmd_vel, camera_pose]", "for PIRATE"),
    ],
)
def test_a_bad_recipe_is_explained_and_makes_no_folder(name, change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(load_recipe(name, [change, "robots=3"]), tmp_path / "run")
    assert not (tmp_path / "run").exists()
