"""The `hardware` backend."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from crawlers_core.backend import TICK, Backend, Health, whole_steps
from crawlers_core.description import describe
from crawlers_core.errors import InputError
from crawlers_core.limits import limit, safe_stop
from crawlers_core.rotations import from_euler, into_body, multiply, to_matrices
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State, blank_state
from crawlers_core.world import Scene
from hw_drivers.buses import make_bus
from hw_drivers.config import Calibration, read_hardware
from hw_drivers.sensors import Sensors, check_view
from hw_drivers.serial_port import CABLE_ERRORS

RETRY_SECONDS = 0.5
LAST_TICKS = 12
"""Of safe stop on the way out: enough for the wheels to halt and the clamps to reach their holding torque."""


def load_calibration(spec: RobotSpec, hardware: str | None) -> Calibration:
    if not hardware:
        raise InputError("the backend hardware needs hardware:=FILE. crawl calibrate writes one.")
    calibration = Calibration(read_hardware(hardware), spec, hardware)
    if guessed := calibration.hardware.uncalibrated:
        raise InputError(
            f"{hardware}: {guessed[0]} is not calibrated yet. Finish with crawl calibrate --hardware {hardware}"
        )
    if spec.camera and (depth := calibration.hardware.sensors.depth):
        check_view(spec.camera, depth.field_of_view)
    return calibration


class HardwareBackend(Backend):
    max_count = 1
    simulated = waits_for_steps = False

    def __init__(self, spec: RobotSpec, count: int = 1, hardware: str | None = None) -> None:
        from hw_drivers.sensors_node import RosSensors  # emulated servos need no ROS

        super().__init__(spec, count)
        calibration = load_calibration(spec, hardware)
        self._tracked = calibration.hardware.sensors.tracker is not None
        self._start(calibration, RosSensors(spec, calibration.hardware.sensors))

    def _start(self, calibration: Calibration, sensors: Sensors) -> None:
        self._sensors, self._reckon = sensors, describe(self.spec.name).reckon
        self.bus = make_bus(calibration)
        self.bus.connect()
        self._sent = self.bus.positions[None].copy()
        self._cable: str | None = None
        """Why the bus cannot be reached, while it cannot."""
        self._state, self._missing = blank_state(self.spec), set[str]()
        self._due = self._retry_at = time.monotonic()

    @contextmanager
    def _on_the_bus(self) -> Iterator[None]:
        try:
            yield
        except (*CABLE_ERRORS, InputError) as error:
            self._cable = str(error) if isinstance(error, InputError) else "the servos' cable is unplugged"
            with suppress(*CABLE_ERRORS):
                self.bus.close()

    def _reconnect(self) -> None:
        if time.monotonic() > self._retry_at:
            with suppress(*CABLE_ERRORS, InputError):
                self.bus.connect()
                self._cable = None
            self._retry_at = time.monotonic() + RETRY_SECONDS

    def reset(self, ids: Array, scenes: Sequence[Scene]) -> State:
        """This moves nothing. Dead reckoning starts again from the origin."""
        self._state, self._due = blank_state(self.spec), time.monotonic()
        with self._on_the_bus():
            if not self._cable:
                self.bus.read(TICK)
        self._observe(None)
        return self._state

    def step(self, command: Command, dt: float) -> State:
        """Time runs on by itself: `dt` counts from the last state, not from this call."""
        for _ in range(whole_steps(dt, TICK)):
            if self._cable:
                self._reconnect()
            else:
                with self._on_the_bus():
                    self._sent = limit(self.bus.spec, command, self.bus.positions[None], self._sent)
                    self.bus.write(self._sent[0])
            self.ticks_passed = max(1, round((time.monotonic() - self._due) / TICK))
            self._due += self.ticks_passed * TICK
            self._sensors.serve_until(self._due)
            if not self._cable:
                with self._on_the_bus():
                    self.bus.read(self.ticks_passed * TICK)
            self._observe(self.ticks_passed * TICK)
        return self._state

    def _observe(self, dt: float | None) -> None:
        bus, before, readings = self.bus, self._state, self._sensors.fresh()
        joints = {"joint_positions": bus.positions, "joint_velocities": bus.velocities, "joint_efforts": bus.efforts}
        fields = {name: values[None].copy() for name, values in joints.items()}
        state = replace(
            before, **fields, **{name: value for reading in readings.values() for name, value in reading.items()}
        )
        self._missing = self.spec.sensors - {
            *readings,
            *(() if self._cable else ["joints"]),
            *(() if self._tracked else ["odom"]),
        }
        if dt and not self._tracked and not self._cable:
            forward, turn = self._reckon(self.spec, state) if self._reckon else (0.0, 0.0)
            orientation = (
                state.imu_orientation
                if "imu" in readings
                else multiply(before.base_orientation, from_euler(0, 0, turn * dt))
            )
            position = before.base_position + forward * dt * to_matrices(orientation)[:, :, 0]
            state = replace(state, base_position=position, base_orientation=orientation)
        if dt:
            linear = into_body(to_matrices(state.base_orientation), state.base_position - before.base_position)
            turned = multiply(before.base_orientation * [-1, -1, -1, 1], state.base_orientation)
            state = replace(state, base_twist=np.hstack([linear, 2 * turned[:, :3] * np.sign(turned[:, 3:])]) / dt)
        self._state = state

    def set_torque(self, on: bool) -> None:
        try:
            if not self._cable:
                (self.bus.power if on else self.bus.release)()
                self._sent = self.bus.positions[None].copy()
                return
        except CABLE_ERRORS:
            pass
        raise InputError(self._cable or "the servos' cable is unplugged")

    def halt(self) -> None:
        self.bus.stop_waking()

    def health(self) -> Health:
        health = self.bus.health()
        return replace(
            health,
            fault=self._cable or health.fault,
            warnings=[*health.warnings, *self._sensors.problems()],
            values={**health.values, "odom": "tracker" if self._tracked else "dead reckoning"},
            missing=self._missing,
            reckoned=not self._tracked,
        )

    def close(self) -> None:
        self.halt()
        if not self._cable:
            self.step(safe_stop(self.spec, self.bus.positions[None]), LAST_TICKS * TICK)
        with suppress(*CABLE_ERRORS):
            if not self._cable:
                self.bus.park()
            self.bus.close()
        self._sensors.close()
