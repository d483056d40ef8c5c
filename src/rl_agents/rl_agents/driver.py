"""A policy driving in real time, at the speed that the operator asks for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crawlers_core.backend import TICK
from crawlers_core.limits import safe_stop
from crawlers_core.rotations import into_body, to_matrices
from crawlers_core.state import Array, Command, State
from crawlers_core.world import World
from rl_agents.policy import Policy

CMD_VEL_TIMEOUT = 0.5
SLOWEST_TEMPO = 0.25
STEADY_ARM = 0.15
"""rad by which `cmd_vel.angular` must change direction to be a new request."""


class Driver:
    """Times are seconds of robot time."""

    def __init__(self, policy: Policy, speed: float, seeds: Sequence[int] = (0,), world: World | None = None) -> None:
        """`speed` is the share of full speed asked for until the first `ask`. There is a robot for each seed."""
        self._policy, self._seeds, self._world = policy, seeds, world
        self._propels, self._levers = np.isfinite(policy.spec.turn_levers), np.nan_to_num(policy.spec.turn_levers)
        self._asked, self._asked_until = (speed * policy.full_speed, 0.0), np.inf
        self._due: float | None = None
        """Seconds of the policy's own time until its next command."""
        self._stop: Command | None = None
        self._now, self._started = 0.0, False
        self._angular, self._arm_in_world = np.zeros(3), np.zeros((len(seeds), 3))
        self._arm_is_new = False

    @property
    def moving(self) -> bool:
        return self._due is not None

    def ask(self, forward: float, turn: float, now: float, pitch: float = 0.0) -> None:
        """m/s and rad/s: `cmd_vel`'s linear.x, angular.z and angular.y."""
        if not np.isfinite([forward, turn, pitch]).all():
            forward = turn = pitch = 0.0
        self._asked, angular = (forward, turn), np.array([0.0, pitch, turn])
        angular /= np.linalg.norm(angular) or 1.0
        if np.linalg.norm(angular - self._angular) > STEADY_ARM:
            self._angular, self._arm_is_new = angular, True
        self._asked_until = now + CMD_VEL_TIMEOUT

    def restart(self, forget: bool = False) -> None:
        """The next command goes on from wherever the robot then is. `forget` makes that place its start."""
        self._started &= not forget
        self._due = self._stop = None

    def _arm(self, state: State) -> Array:
        """A stick that is held goes on meaning the same arm of a tee, while the robot rolls to take it."""
        rotation = to_matrices(state.imu_orientation)
        if self._arm_is_new and np.isfinite(rotation).all():
            self._arm_in_world, self._arm_is_new = rotation @ self._angular, False
        return into_body(rotation, self._arm_in_world)

    def command(self, state: State, now: float, route: ArrayLike = 0.0) -> Command:
        """Call this for every state. Between decisions it repeats the last one. `route` stands for no `angular`."""
        policy = self._policy
        if now >= self._asked_until:
            self.ask(0.0, 0.0, now)
        forward, turn = self._asked
        shares = (forward + self._levers * turn) / policy.full_speed
        if not shares[self._propels].any():
            if self._stop is None:
                self._due, self._stop = None, safe_stop(policy.spec, state.joint_positions)
            policy.asked = (0.0, 0.0) if policy.reverses else policy.asked
            return self._stop
        if policy.steers:
            policy.asked, shares = (forward, turn), np.ones_like(shares)
        if policy.reverses:
            shares = np.abs(shares)
        # Going slowly is the policy in slow motion: given a slower robot at its usual pace, it would think it stuck.
        fastest = np.abs(shares[self._propels]).max()
        tempo = float(np.clip(fastest, SLOWEST_TEMPO, 1.0))
        # What is left, such as reversing and turning, falls on the wheels' speeds and the strides' lengths.
        gains = np.where(self._propels, shares / max(fastest, tempo), 1.0)
        rates = np.where(policy.spec.by_position, tempo, tempo * gains)
        if self._due is None:
            (policy.resume if self._started else policy.start)(state, self._seeds, self._world)
            self._due, self._stop = 0.0, None
            self._started |= bool(np.isfinite(np.hstack([state.joint_positions, state.imu_orientation])).all())
        else:
            self._due -= (now - self._now) * tempo
        self._now = now
        if self._due < tempo * TICK / 2:
            seen = replace(
                state,
                joint_velocities=state.joint_velocities / np.where(rates == 0, 1.0, rates),
                imu_angular_velocity=state.imu_angular_velocity / tempo,
            )
            if policy.reverses:
                policy.asked = np.sign(forward) * min(fastest / tempo, 1.0) * policy.full_speed, 0.0
                arm = self._arm(state)
                policy.arm = arm if arm.any() else route
            self._decided = policy.command(seen)
            self._due = max(self._due, TICK * tempo / 2 - policy.period) + policy.period
        return self._decided * np.where(policy.spec.by_position, gains, rates)


class Steady(Policy):
    """Any policy as the agent node would run it under one `cmd_vel`, for scoring."""

    period = TICK

    def __init__(self, policy: Policy, forward: float, turn: float) -> None:
        super().__init__(policy.spec)
        self._policy, self._request, self.sub_policies = policy, (forward, turn), policy.sub_policies

    def start(self, state: State, seeds: Sequence[int], world: World | None) -> None:
        self._driver, self._now = Driver(self._policy, 0.0, seeds, world), 0.0

    def command(self, state: State) -> Command:
        self._now += TICK
        self._driver.ask(*self._request, self._now)
        command = self._driver.command(state, self._now, self.arm)
        if self.sub_policies:
            self.driving = self._policy.driving
        return command
