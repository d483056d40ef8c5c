"""X-series servos on Protocol 2.0.

A robot whose joints are all in position mode uses the servos' own position control. Otherwise wheels are in velocity
mode and hinges in current-based position mode, where the driver gives the simulator's servo law: that law is a motor
voltage under a current limit, so the goal position only says which way, and the goal PWM how hard.
"""

import math
import struct
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from crawlers_core.backend import Health
from crawlers_core.errors import InputError
from crawlers_core.outer_loop import OuterLoop
from crawlers_core.state import Array
from hw_drivers.config import Calibration
from hw_drivers.dynamixel.base import REBOOTED, DynamixelBus
from hw_drivers.dynamixel.link import Reply

RETURN_DELAY, HOMING_OFFSET, PWM_LIMIT, VELOCITY_LIMIT, TORQUE_ENABLE, HARDWARE_ERROR = 9, 20, 36, 44, 64, 70
GAINS, WATCHDOG, GOAL_PWM, PROFILE, GOAL_POSITION, PRESENT_PWM, VOLTAGE = 80, 98, 100, 108, 116, 124, 144
VELOCITY_GAINS = 76
VELOCITY_MODE, POSITION_MODE, CURRENT_POSITION_MODE = 1, 3, 5
PRESENT = struct.Struct("<h2xii")
"""PWM, velocity and position."""
STATUS = (TORQUE_ENABLE, 1), (HARDWARE_ERROR, 1), (WATCHDOG, 1), (VOLTAGE, 3)
"""Read one a tick, because the addresses between them are undefined."""

ALERT, VOLTAGE_ERROR = 0x80, 0x01
HARDWARE_ERRORS = {2: "overheated", 3: "has an encoder fault", 4: "has an electrical fault", 5: "is overloaded"}
FULL_PWM, TURN, VELOCITY_UNIT = 885, 4096, 0.229 * math.pi / 30

WATCHDOG_TIME = 7
"""In 20 ms. Wheels have it. Hinges must not, because it would end their squeeze."""
LEAD, LEAD_TIME = 0.08, 0.05
"""A hinge's goal is this many rad, plus this many seconds of motion, ahead: as far as it can go with no driver."""
HINGE_GAINS = struct.pack("<HHH", 500, 0, 1100)
"""D, I and P: the XC330's own, under which that lead is enough to reach the limits."""
WHEEL_GAINS = struct.pack("<HH", 8000, 300)
"""I and P. With the factory's, a wheel that is told to stop runs on for a quarter of a second."""
HEADROOM = 1.15
"""How far above the holding torque the PWM may reach. It is the wheels' only limit, and the hinges' second."""
GIVE, MOST_GIVE = 3.5, 0.95
"""rad/s that a wheel's goal gives way by for a stall torque of braking, and the most as a share of no-load speed."""
BOOT_SECONDS = 0.6


class XBus(DynamixelBus):
    protocol = 2
    present_position = 132, 4
    forget_after = 1.0  # a brown-out is shorter, and the power switch longer

    def __init__(self, calibration: Calibration) -> None:
        super().__init__(calibration)
        spec = self.spec
        self._wheels = ~np.isfinite(spec.position_range[0])
        hinge_mode = POSITION_MODE if spec.by_position.all() else CURRENT_POSITION_MODE
        self._modes = np.where(self._wheels, VELOCITY_MODE, hinge_mode)
        self._loop, self._ticks, self._turn = OuterLoop(spec), calibration.zero.round().astype(int), 0
        self._no_load, self._hold = (
            spec.per_joint("no_load_speed"),
            spec.per_joint("hold_torque") / spec.per_joint("stall_torque"),
        )
        self._alerts: dict[int, int] = {}
        """By joint, the hardware errors that have been read."""

    def _take_over(self, passive: bool) -> None:
        for i in self.everyone:
            self.link.return_delays[self.ids[i]] = 2e-6 * self.must_read(i, RETURN_DELAY, 1).data[0]
            self._note_motion(i, self.must_read(i, PRESENT_PWM, PRESENT.size).data)
            for address, length in ((HARDWARE_ERROR, 1), (VOLTAGE, 3)):
                self._note_status(i, address, self.must_read(i, address, length))
            if self.must_read(i, TORQUE_ENABLE, 1).data[0]:
                if not self._is_set_up(i):
                    raise InputError(
                        f"{self.calibration.label(i)} has torque in another mode, and a change would make it limp. "
                        "Support the robot, then switch the servos off and on."
                    )
                self.powered[i] = True
            self._check_limits(i)
        self._loop.restart(self.efforts * self.powered)  # which keeps any squeeze
        if not passive:
            self._start_watchdogs(np.flatnonzero(self.powered & self._wheels).tolist())

    def _check_limits(self, i: int) -> None:
        """A goal past one of the servo's own limits is refused without a word, and that goal might be a stop."""
        joint = self.spec.joints[i]
        [pwm] = struct.unpack("<H", self.must_read(i, PWM_LIMIT, 2).data)
        velocity, highest, lowest = struct.unpack("<III", self.must_read(i, VELOCITY_LIMIT, 12).data)
        enough = {"PWM": pwm >= FULL_PWM}
        if self._modes[i] == POSITION_MODE:
            ends = self.calibration.to_counts(self.spec.position_range)[:, i]
            enough["Position"] = lowest - 1 <= ends.min() and ends.max() <= highest + 1
        else:
            [current] = struct.unpack("<H", self.must_read(i, PWM_LIMIT + 2, 2).data)
            enough["Current"] = current >= self._hold[i] * (self.models[i].stall_current or 0)
            enough["Velocity"] = velocity * VELOCITY_UNIT >= joint.speed * self._wheels[i]
        if low := [name for name, fine in enough.items() if not fine]:
            raise InputError(
                f"{self.calibration.label(i)} has a lowered {low[0]} Limit. Restore it in Dynamixel Wizard."
            )

    def _settings(self, i: int) -> dict[int, bytes]:
        """No return delay, plain drive mode, this joint's operating mode, and no homing offset."""
        return {RETURN_DELAY: bytes([0, 0, self._modes[i]]), HOMING_OFFSET: bytes(4)}

    def _is_set_up(self, i: int) -> bool:
        return all(self.must_read(i, address, len(data)).data == data for address, data in self._settings(i).items())

    def set_up(self, i: int) -> None:
        if not self._is_set_up(i):
            for address, data in self._settings(i).items():
                self.must_write(i, address, data)
            self.link.return_delays[self.ids[i]] = 0.0
            self._check_limits(i)  # a change of mode may reset them

    def _start_watchdogs(self, wheels: list[int]) -> None:
        """One that has tripped refuses goals until it is cleared, and the old goal must not come back."""
        for _ in range(2):  # these have no reply, and may be lost
            self.link.sync_write(WATCHDOG, {self.ids[i]: b"\0" for i in wheels})
            self.link.sync_write(GOAL_PWM, {self.ids[i]: self._wheel_goal(i, 0.0) for i in wheels})
        for _ in range(3):  # all at once, so that none runs out while another is being set; `read` checks them
            self.link.sync_write(WATCHDOG, {self.ids[i]: bytes([WATCHDOG_TIME]) for i in wheels})

    def _switch_on(self, i: int) -> None:
        """Give a limp servo torque, where it stands. A wheel then needs its watchdog."""
        self.set_up(i)
        joint, gains = self.spec.joints[i], HINGE_GAINS
        if self._modes[i] == POSITION_MODE:  # the loop that the simulated servo has
            proportional = 128 * FULL_PWM * joint.position_gain / joint.no_load_speed * 2 * math.pi / TURN
            gains = struct.pack("<HHH", 0, 0, round(proportional))
        for address, data in {VELOCITY_GAINS: WHEEL_GAINS, GAINS: gains, WATCHDOG: b"\0", PROFILE: bytes(8)}.items():
            self.must_write(i, address, data)
        self._note_motion(i, self.must_read(i, PRESENT_PWM, PRESENT.size).data)
        # The manual does not say whether goals outlast the switching on, so they go before it and after.
        for enabled in (False, True):
            if enabled:
                self.must_write(i, TORQUE_ENABLE, b"\1")
            for address, data in self._standstill(i).items():
                self.link.write(self.ids[i], address, data)
        self.powered[i] = self._loop.powered = True

    def _standstill(self, i: int) -> dict[int, bytes]:
        """Goals under which a servo stays where it is, by itself."""
        if self._modes[i] == VELOCITY_MODE:
            return {GOAL_PWM: self._wheel_goal(i, 0.0)}
        if self._modes[i] == POSITION_MODE:
            return {GOAL_POSITION: struct.pack("<i", self._ticks[i] % TURN)}
        return {GOAL_POSITION: struct.pack("<i", self._ticks[i]), GOAL_PWM: self._limits(i, self._most_duty(i))}

    def power(self) -> None:
        replies = [self.must_read(i, TORQUE_ENABLE, 1) for i in self.everyone]
        limp = [i for i in self.everyone if not replies[i].data[0]]
        broken = [i for i in limp if replies[i].error & ALERT]
        for i in broken:  # only a reboot clears a hardware error, and this servo has no torque to lose
            self._note_status(i, VOLTAGE, self.must_read(i, VOLTAGE, 3))
            self.require_cool(i)
            self.link.reboot(self.ids[i])
        time.sleep(BOOT_SECONDS * bool(broken))
        for i in limp:
            self._switch_on(i)
        self._start_watchdogs(np.flatnonzero(self._wheels).tolist())
        self.powered[:] = self._loop.powered = True
        self.faults.clear()
        self._alerts.clear()

    def release(self) -> None:
        self._loop.restart()
        self.switch_off(TORQUE_ENABLE)

    def park(self) -> None:
        """A hinge that is holding still has next to no PWM, and with no driver to raise it would give way."""
        for i in np.flatnonzero(self.powered & (self._modes == CURRENT_POSITION_MODE)).tolist():
            if self.spec.joints[i].stop == "hold":
                for address, data in self._standstill(i).items():
                    self.link.write(self.ids[i], address, data)

    def _most_duty(self, i: int, headroom: float = HEADROOM) -> float:
        """What gives the holding torque at this speed."""
        return min(1.0, headroom * self._hold[i] + abs(self.velocities[i]) / self._no_load[i])

    def _limits(self, i: int, duty: float) -> bytes:
        # The 330s measure the supply's current, which is the motor's times the duty.
        current = self._most_duty(i, 1.0) * self._hold[i] * (self.models[i].stall_current or 0)
        return struct.pack("<hh", round(FULL_PWM * duty), round(current))

    def _wheel_goal(self, i: int, speed: float) -> bytes:
        velocity = round(self.calibration.sign[i] * speed / VELOCITY_UNIT)
        return self._limits(i, self._most_duty(i)) + struct.pack("<i", velocity)

    def _giving_way(self, i: int, speed: float) -> float:
        """A PWM limit does not bound braking: a wheel that is dragged faster would fight until it overloaded.

        So its goal follows it, as a wheel at its torque limit would. A stop keeps all its braking.
        """
        joint, way = self.spec.joints[i], np.sign(self.velocities[i])
        excess = -way * self.efforts[i] / joint.stall_torque - self._hold[i]
        least = min(abs(self.velocities[i]) + GIVE * excess, MOST_GIVE * joint.no_load_speed)
        return float(way * least) if speed and way and least > way * speed else speed

    def _hinge_goals(self, i: int, speed: float) -> tuple[bytes, bytes]:
        """`speed` is what the motor would reach with no load."""
        lead = math.copysign(LEAD, speed) + LEAD_TIME * speed
        goal = self._ticks[i] + round(lead * self.calibration.per_radian[i])
        return self._limits(i, min(abs(speed) / self._no_load[i], self._most_duty(i))), struct.pack("<i", goal)

    def write(self, command: Array) -> None:
        speeds = self._loop.velocities_to_send(command, self.positions, self.velocities)
        counts = self.calibration.to_counts(command).round().clip(0, TURN - 1)
        wheels, limits, goals = {}, {}, {}
        for i in np.flatnonzero(self.powered).tolist():
            if self._modes[i] == VELOCITY_MODE:
                wheels[self.ids[i]] = self._wheel_goal(i, self._giving_way(i, command[i]))
            elif self._modes[i] == POSITION_MODE:
                goals[self.ids[i]] = struct.pack("<i", int(counts[i]))
            else:
                limits[self.ids[i]], goals[self.ids[i]] = self._hinge_goals(i, speeds[i])
        for address, values in ((GOAL_POSITION, goals), (GOAL_PWM, limits), (GOAL_PWM, wheels)):
            self.link.sync_write(address, values)

    def _note_motion(self, i: int, data: bytes) -> None:
        pwm, velocity, ticks = PRESENT.unpack(data)
        calibration, joint = self.calibration, self.spec.joints[i]
        # A reboot or a change of mode folds the count into one turn, so only its part of a turn means anything.
        since, start = (self._ticks[i], self.positions[i]) if self._wheels[i] else (calibration.zero[i], 0.0)
        self.positions[i] = start + ((ticks - since + TURN / 2) % TURN - TURN / 2) / calibration.per_radian[i]
        self.velocities[i] = speed = calibration.sign[i] * velocity * VELOCITY_UNIT
        # From the voltage and the speed, since a 330's current says little of its torque and an XL430 has none.
        driven = calibration.sign[i] * pwm / FULL_PWM * joint.stall_torque - joint.velocity_gain * speed
        self.efforts[i] = driven if pwm or self.powered[i] else 0.0
        self._ticks[i] = ticks

    def _note_status(self, i: int, address: int, reply: Reply) -> None:
        value = reply.data[0]
        if address == VOLTAGE:
            self.voltages[i], self.temperatures[i] = (value + (reply.data[1] << 8)) / 10, reply.data[2]
        elif address == HARDWARE_ERROR:
            self._alerts[i] = value
            if errors := [text for bit, text in HARDWARE_ERRORS.items() if value >> bit & 1]:
                self.faults[i] = " and ".join(errors)
        elif address == WATCHDOG and self.powered[i] and self._wheels[i] and value != WATCHDOG_TIME:
            self.faults.setdefault(i, "stopped itself because the bus fell silent" if value == 0xFF else REBOOTED)
        elif address == TORQUE_ENABLE and self.powered[i] and not value:
            self.powered[i] = False
            if not self._alerts.get(i, 0) & ~VOLTAGE_ERROR:
                self.faults[i] = REBOOTED
                if self._modes[i] != POSITION_MODE:  # a robot that hangs by its clamps cannot wait for its operator
                    with suppress(InputError):
                        self._switch_on(i)
                        self._start_watchdogs([i] * int(self._wheels[i]))

    def _read_all(self, address: int, length: int, joints: Sequence[int], tries: int) -> dict[int, Reply]:
        replies: dict[int, Reply] = {}
        ids = [self.ids[i] for i in joints]
        for _ in range(tries):
            if ids:
                replies |= self.link.sync_read(ids, address, length)
                # Those after a silent servo may be waiting their turn behind it, so it goes last.
                ids = [servo for servo in ids[::-1] if servo not in replies]
        return {i: replies[self.ids[i]] for i in joints if self.ids[i] in replies}

    def read(self, dt: float) -> None:
        before = self.positions.copy()
        replies = self._read_all(PRESENT_PWM, PRESENT.size, self.everyone, tries=2)
        for i, reply in replies.items():
            self._note_motion(i, reply.data)
        self._loop.powered = bool(self.powered.any())
        self._loop.efforts(self.positions - before, self.velocities, dt)
        self.heard(list(replies), dt)

        self._turn = (self._turn + 1) % len(STATUS)
        unexplained = any(reply.error & ALERT and not self._alerts.get(i) for i, reply in replies.items())
        address, length = (HARDWARE_ERROR, 1) if unexplained else STATUS[self._turn]
        for i, reply in self._read_all(address, length, list(replies), tries=1).items():
            self._note_status(i, address, reply)

    def health(self) -> Health:
        health = super().health()
        dipped = [
            f"{self.calibration.label(i)} has seen a wrong voltage"
            for i, bits in self._alerts.items()
            if bits & VOLTAGE_ERROR
        ]
        return replace(health, warnings=[*health.warnings, *dipped[:1]])
