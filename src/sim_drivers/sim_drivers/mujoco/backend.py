"""The `mujoco` backend."""

import os
from collections.abc import Sequence

import mujoco
import numpy as np
from mujoco.batch import Batch

from crawlers_core.backend import Backend, whole_steps
from crawlers_core.rotations import into_body, to_matrices
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State
from crawlers_core.world import Quirks, Scene
from sim_drivers.mujoco import hooks
from sim_drivers.mujoco.delay import DelayLine
from sim_drivers.mujoco.model import TIMESTEP, robot_on_surface
from sim_drivers.mujoco.pipe_camera import PipeCamera

TO_WXYZ, TO_XYZW = [3, 0, 1, 2], [1, 2, 3, 0]


class MujocoBackend(Backend):
    """Steps every robot in its own scene, on all the cores that the process may use.

    The IMU is at base_link's origin, and reports the mean acceleration over a step.
    """

    has_quirks = True

    def __init__(
        self,
        spec: RobotSpec,
        count: int = 1,
        hardware: str | None = None,
        threads: int | None = None,
        timestep: float = TIMESTEP,
    ) -> None:
        super().__init__(spec, count)
        self.model, self.resolution = robot_on_surface(spec, timestep), timestep
        threads = threads or int(os.environ.get("CRAWL_THREADS") or len(os.sched_getaffinity(0)))
        self.batch = Batch(self.model, count, min(count, threads))
        hinges = [self.model.joint(name) for name in spec.joint_names]
        self._angles = np.array([hinge.qposadr[0] for hinge in hinges])
        self._dofs = np.array([hinge.dofadr[0] for hinge in hinges])
        self._qpos, self._qvel, self._ctrl, self._userdata, self._efforts = (
            self.batch.bind(field) for field in ("qpos", "qvel", "ctrl", "userdata", "actuator_force")
        )
        self._encoders = self.batch.bind("act")[:, hooks.ENCODER :: hooks.ACTIVATIONS]
        self._play = np.tile(spec.per_joint("backlash") / 2, (count, 1))
        self._tethers = np.zeros((count, 1))
        self._delays = DelayLine(count, len(hinges))
        self._miscalibration = np.zeros((count, len(hinges)))
        self._quirky = False
        self._stepped: Array | None = None
        self._friction = self.batch.expand("pair_friction")
        self.scenes: dict[int, Scene] = {}  # keeps alive the tables that userdata points to
        self._acceleration = np.zeros((count, 3))
        self._camera = PipeCamera(spec.camera, count) if spec.camera else None
        self._depth = np.zeros((count, *2 * [spec.camera.pixels if spec.camera else 0]), dtype=np.float32)
        if self._camera:
            self._eyes = self.batch.bind("site_xpos")[:, 0], self.batch.bind("site_xmat")[:, 0]

    def reset(self, ids: Array, scenes: Sequence[Scene]) -> State:
        self.batch.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE)
        for i, scene in zip(ids, scenes, strict=True):
            self.scenes[i] = scene
            self._userdata[i, : hooks.HINTS] = scene.clearance().address, scene.table.ctypes.data
            if not self.spec.rail_height:
                self._qpos[i, :3], self._qpos[i, 3:7] = scene.base_position, scene.base_orientation[TO_WXYZ]
            self._qpos[i, self._angles] = self._encoders[i] = scene.joint_positions
            self._ctrl[i] = self.spec.by_position * scene.joint_positions
            self._friction[i] = np.minimum(self.model.pair_friction, scene.friction)
            if self._camera:
                self._camera.restart(i, scene)
        delays = self.spec.per_joint("delay").max() + self._give_quirks(ids, scenes)
        self._delays.restart(ids, delays / self.model.opt.timestep, self._ctrl[ids])
        self.batch.forward(ids)
        self._acceleration[ids] = 0.0
        if self._camera:
            self._depth = self._depth.copy()
            self._depth[ids] = self._camera.render(*self._eyes, ids)
        return self._state()

    def _give_quirks(self, ids: Array, scenes: Sequence[Scene]) -> Array:
        """Returns their delays. Until the first quirk, all robots share one model, which steps faster."""
        self._quirky |= any(scene.quirks for scene in scenes)
        if not self._quirky:
            return np.zeros(len(ids))
        model, expand = self.model, self.batch.expand
        quirks = [scene.quirks or Quirks(1.0, 1.0, 0.0, np.zeros(model.nu)) for scene in scenes]
        mass, strength, delay, backlash, self._tethers[ids, 0] = np.array(
            [(each.mass, each.strength, each.delay, each.backlash, each.tether) for each in quirks]
        ).T
        self._play[ids] = (self.spec.per_joint("backlash") + backlash[:, None]) / 2
        expand("actuator_dynprm")[ids, :, hooks.BACKLASH] = 2 * self._play[ids]
        expand("body_mass")[ids] = mass[:, None] * model.body_mass
        expand("body_inertia")[ids] = mass[:, None, None] * model.body_inertia
        expand("actuator_forcerange")[ids] = strength[:, None, None] * model.actuator_forcerange
        expand("actuator_dynprm")[ids, :, hooks.DRIVE_GAIN] = strength[:, None] * self.spec.per_joint("drive_gain")
        self._miscalibration[ids] = [each.calibration for each in quirks]
        self.batch.set_const(ids)
        return delay

    def step(self, command: Command, dt: float) -> State:
        return self.play(command[None], dt)

    def play(self, commands: Array, dt: float) -> State:
        steps = whole_steps(dt, self.model.opt.timestep)
        velocity = self._base()[1][:, :3].copy()
        if self._quirky:
            commands = commands + self.spec.by_position * self._miscalibration
        if self._tethers.any():
            forward = to_matrices(self._base()[0][:, 3:][:, TO_XYZW])[:, :, 0]
            axes = 1 if self.spec.rail_height else 3
            self.batch.bind("qfrc_applied")[:, :axes] = -self._tethers * forward[:, :axes]
        if len(commands) == 1 and not self._delays.in_use:
            self._ctrl[:] = commands[0]
            self.batch.step(self._stepped, nstep=steps)
        else:
            controls = self._delays.pass_through(commands.swapaxes(0, 1).repeat(steps, axis=1))
            controls = controls if self._stepped is None else controls[self._stepped]
            self.batch.rollout(controls.shape[1], controls, record=(), ids=self._stepped)
        self._acceleration = (self._base()[1][:, :3] - velocity) / (dt * len(commands))
        if self._camera:
            self._depth = self._camera.render(*self._eyes)
        state = self._state()
        # MuJoCo answers a blow-up by resetting that simulation, which clears its userdata.
        state.base_position[self._userdata[:, hooks.CLEARANCE] == 0] = np.nan
        return state

    def retire(self, ids: Array) -> None:
        self._stepped = np.setdiff1d(np.arange(self.count) if self._stepped is None else self._stepped, ids)

    def inferred_efforts(self) -> Array:
        """(N, joints) torques as a servo with no current sensor reports them: from its voltage and data sheet."""
        driven = self.batch.act[:, hooks.DRIVE :: hooks.ACTIVATIONS] / self.spec.per_joint("drive_gain")
        return driven - self.spec.per_joint("velocity_gain") * self._qvel[:, self._dofs]

    def set_torque(self, on: bool) -> None:
        limp = 0 if on else int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
        self.batch.expand("opt.disableflags")[:] = self.model.opt.disableflags | limp

    def _base(self) -> tuple[Array, Array]:
        """(N, 7) and (N, 6) the base's pose and velocity, as a free joint has them."""
        if height := self.spec.rail_height:
            return self._qpos[:, :1] * np.eye(1, 7) + [0, 0, height, 1, 0, 0, 0], self._qvel[:, :1] * np.eye(1, 6)
        return self._qpos[:, :7], self._qvel[:, :6]

    def _state(self) -> State:
        pose, velocity = self._base()
        orientation = pose[:, 3:][:, TO_XYZW]
        rotation, angles = to_matrices(orientation), self._qpos[:, self._angles]
        twist = np.hstack([into_body(rotation, velocity[:, :3]), velocity[:, 3:]])
        return State(
            joint_positions=np.clip(self._encoders, angles - self._play, angles + self._play) - self._miscalibration,
            joint_velocities=self._qvel[:, self._dofs],
            joint_efforts=self._efforts.copy(),
            imu_orientation=orientation,
            imu_angular_velocity=twist[:, 3:],
            imu_acceleration=into_body(rotation, self._acceleration - self.model.opt.gravity),
            base_position=pose[:, :3].copy(),
            base_orientation=orientation,
            base_twist=twist,
            depth=self._depth,
        )
