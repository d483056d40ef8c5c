"""SLAR on a plane, with the observations, actions and rewards of `sprint.yaml`."""

import mujoco
import numpy as np

from plain.robot import SOLID, RobotEnv

DECISIONS, CYCLE = 250, 10


class SlarEnv(RobotEnv):
    def __init__(self):
        super().__init__("slar", "flat", 0.04)

    def furnish(self, model):
        model.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], **SOLID)

    def begin(self, scene):
        self.middle = self.spec_.command_middle

    def observe(self):
        phase, heading = 2 * np.pi * self.decisions / CYCLE, np.arctan2(self.rotation[1, 0], self.rotation[0, 0])
        own = self.command / self.scale, self.rotation[2], self.data.qvel[3:6]
        return np.concatenate([*own, [np.sin(phase), np.cos(phase), heading]], dtype=np.float32)

    def step(self, action):
        before = self.data.qpos[0]
        self.drive(self.middle + self.scale * action)
        fell, over = bool(self.rotation[2, 2] < np.sqrt(0.5)), self.decisions >= DECISIONS
        reward = (self.data.qpos[0] - before) / self.period - 10 * fell
        info = {"passed": not fell, "speed": self.data.qpos[0] / (self.decisions * self.period)} if fell or over else {}
        return self.observe(), reward, fell, over, info
