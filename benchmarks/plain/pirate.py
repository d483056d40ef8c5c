"""PIRATE on `sharp` courses of box staves, with the actions and rewards of `pirate-bends`."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from pirate_description.pipe import BEND_RADIUS, LENGTH, START, TANGENT, TURN
from plain.robot import SOLID, RobotEnv

RADIUS, BEND, LONGEST, THICKNESS = 0.05, 0.1, 0.8, 0.005
AROUND, RINGS, PIECES = 16, 6, 11
CLAMP_AND_DRIVE = np.array([1, 0, 0, 0, 1, -0.4, 1, -1, 1, 1, -1, 1])
RIM_SPEED, PATIENCE, SPACING = 0.092, 100, 0.01


def _ring(body, centre, ahead, inward, half_length):
    for angle in np.arange(AROUND) * 2 * np.pi / AROUND:
        out = np.cos(angle) * inward + np.sin(angle) * np.cross(ahead, inward)
        size = half_length(np.cos(angle)), THICKNESS, (RADIUS + THICKNESS) * np.tan(np.pi / AROUND)
        position = centre + (RADIUS + THICKNESS) * out
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=position, xyaxes=[*ahead, *out], size=size, **SOLID)


class PirateEnv(RobotEnv):
    """Each piece of pipe is a mocap body, so a new course needs no compiling and the renderer is kept."""

    def __init__(self, pixels=0):
        self.pixels, self.renderer = pixels, None
        super().__init__("pirate", "sharp", 0.1)

    def furnish(self, model):
        x, y, _ = np.eye(3)
        for piece in range(PIECES):
            body, turn = model.worldbody.add_body(name=f"piece_{piece}", mocap=True), np.pi / 2 / RINGS
            for angle in (np.arange(RINGS) + 0.5) * turn if piece % 2 else ():
                ahead, inward = np.cos(angle) * x + np.sin(angle) * y, np.cos(angle) * y - np.sin(angle) * x
                _ring(
                    body,
                    BEND * (y - inward),
                    ahead,
                    inward,
                    lambda cos, turn=turn: (BEND - RADIUS * cos) * np.tan(turn / 2),
                )
            if not piece % 2:
                _ring(body, 0 * x, x, y, lambda cos: LONGEST / 2)
        camera = self.spec_.camera
        model.body(camera.link).add_camera(name="eye", quat=[0, 1, 0, 0], fovy=np.degrees(camera.field_of_view))
        model.stat.extent, model.visual.map.znear, model.visual.map.zfar = 1.0, camera.near, camera.far
        model.visual.quality.offsamples = model.visual.quality.shadowsize = 0

    def begin(self, scene):
        for piece, row in enumerate(scene.pipe.table[:PIECES]):
            ahead, turn, body = row[TANGENT:TURN], row[TURN:BEND_RADIUS], self.model.body(f"piece_{piece}")
            axes = np.column_stack([ahead, turn, np.cross(ahead, turn)])
            self.data.mocap_quat[piece] = np.roll(Rotation.from_matrix(axes).as_quat(), 1)
            self.data.mocap_pos[piece] = row[START:TANGENT] + (not piece % 2) * ahead * row[LENGTH] / 2
            if not piece % 2:
                self.model.geom_size[body.geomadr[0] : body.geomadr[0] + AROUND, 0] = row[LENGTH] / 2
        self.points, self.tangents, _ = scene.pipe.frames(np.arange(0, scene.pipe.length, SPACING))
        self.start = self.along = self.best = self._locate(0, 40)
        self.goal, self.best_at, self.fallen, self.smoothed = scene.goal, 0, 0.0, np.zeros(15)

    def _locate(self, first, count):
        offsets = self.data.qpos[:3] - self.points[first : first + count]
        nearest = np.einsum("ij,ij->i", offsets, offsets).argmin()
        return (first + nearest) * SPACING + offsets[nearest] @ self.tangents[first + nearest]

    def _depth(self):
        if not self.renderer:
            self.renderer = mujoco.Renderer(self.model, self.pixels, self.pixels)
            self.renderer.enable_depth_rendering()
        self.renderer.update_scene(self.data, "eye")
        return np.log(np.clip(self.renderer.render(), 0.01, 1)).ravel()

    def observe(self):
        data, phase = self.data, 2 * np.pi * self.decisions / 20
        speeds = np.concatenate([data.qvel[self.dofs], data.qvel[3:6]])
        self.smoothed += 0.1 * (speeds - self.smoothed)
        felt = data.qpos[self.angles[:6]], speeds, self.smoothed, data.actuator_force, self.rotation[2]
        rest = self.command / self.scale, [np.sin(phase), np.cos(phase)], self._depth() if self.pixels else ()
        return np.concatenate([*felt, *rest], dtype=np.float32)

    def step(self, action):
        before, previous = self.along, self.command
        self.drive(self.scale * (CLAMP_AND_DRIVE + 2 * action))
        self.along = self._locate(max(int(before / SPACING) - 15, 0), 30)
        share = (self.along - before) / self.period / RIM_SPEED
        self.fallen = self.fallen + abs(self.along - before) if abs(share) > 2 else 0.0
        if self.along > self.best + 0.01:
            self.best, self.best_at = self.along, self.decisions
        fell, arrived = self.fallen > 0.05, self.along >= self.goal
        change = np.square((self.command - previous) / self.scale).mean()
        reward = (-1.0 if share > 2 else min(max(share, -3), 1.2)) - 80 * fell - 0.3 * change
        pace = (self.along - self.start) / (self.decisions * self.period * RIM_SPEED)
        over = arrived or self.decisions - self.best_at > PATIENCE
        info = {"passed": arrived and not fell, "pace": pace * (arrived and not fell)} if over or fell else {}
        return self.observe(), reward, bool(fell), bool(over), info
