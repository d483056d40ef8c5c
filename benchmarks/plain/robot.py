"""What the two environments share."""

import itertools

import gymnasium as gym
import mujoco
import numpy as np

from crawlers_core.description import load_spec, load_world
from crawlers_core.spec import DEFAULT_FRICTION
from crawlers_core.world import FIRST_TRAINING_SEED
from sim_drivers.mujoco.model import CONTACT, TIMESTEP, free_robot

SOLID = {"contype": 0, "conaffinity": 1}
WALL_FRICTION = 0.8


class RobotEnv(gym.Env):
    def __init__(self, robot, world, period):
        self.spec_, self.period = load_spec(robot), period
        self.world, model = load_world(self.spec_, world), free_robot(self.spec_)
        for number, geom in enumerate(model.geoms):
            geom.name, geom.contype, geom.conaffinity, geom.priority = f"part_{number}", 1, 0, 1
            geom.friction[0] = min(self.spec_.friction.get(geom.parent.name, DEFAULT_FRICTION), WALL_FRICTION)
            geom.solref, geom.solimp = CONTACT["solref"], CONTACT["solimp"]
        for first, second in self.spec_.collisions:
            for one, other in itertools.product(model.body(first).geoms, model.body(second).geoms):
                model.add_pair(geomname1=one.name, geomname2=other.name)
        self.furnish(model)
        self.model = model.compile()
        self.data = mujoco.MjData(self.model)
        hinges = [self.model.joint(name) for name in self.spec_.joint_names]
        self.angles, self.dofs = (np.array([getattr(j, field)[0] for j in hinges]) for field in ("qposadr", "dofadr"))
        self.rotation, self.scale = self.data.body("base_link").xmat.reshape(3, 3), self.spec_.full_scale
        self.low, self.high = self.spec_.command_range
        self.action_space = gym.spaces.Box(-1, 1, (len(hinges),))
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, self.reset(seed=0)[0].shape)

    def reset(self, *, seed=None, options=None):
        """`options` may give the seed of the scene."""
        super().reset(seed=seed)
        scene = self.world(options["scene"] if options else self.np_random.integers(FIRST_TRAINING_SEED, 2**62))
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:7] = *scene.base_position, *np.roll(scene.base_orientation, 1)
        self.data.qpos[self.angles] = scene.joint_positions
        self.decisions, self.command = 0, self.spec_.by_position * scene.joint_positions
        self.begin(scene)
        mujoco.mj_forward(self.model, self.data)
        return self.observe(), {}

    def drive(self, command):
        self.command = self.data.ctrl[:] = np.clip(command, self.low, self.high)
        mujoco.mj_step(self.model, self.data, round(self.period / TIMESTEP))
        self.decisions += 1
