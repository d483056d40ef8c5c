"""A policy driving in real time, at the speed that the operator asks for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crawlers_core.backend import TICK
from crawlers_core.limits import safe_stop
from crawlers_core.state import Command, State
from crawlers_core.world import World
from rl_agents.policy import Policy

CMD_VEL_TIMEOUT = 0.5
SLOWEST_TEMPO = 0.25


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
        self._now = 0.0

    @property
    def moving(self) -> bool:
        return self._due is not None

    def ask(self, forward: float, turn: float, now: float) -> None:
        """m/s and rad/s, as in `cmd_vel`."""
        self._asked = (forward, turn) if np.isfinite([forward, turn]).all() else (0.0, 0.0)
        self._asked_until = now + CMD_VEL_TIMEOUT

    def restart(self) -> None:
        """The next command starts the policy afresh, from wherever the robot then is."""
        self._due = self._stop = None

    def command(self, state: State, now: float) -> Command:
        """Call this for every state. Between decisions it repeats the last one."""
        policy = self._policy
        forward, turn = self._asked if now < self._asked_until else (0.0, 0.0)
        shares = (forward + self._levers * turn) / policy.full_speed
        if not shares[self._propels].any():
            if self._stop is None:
                self._due, self._stop = None, safe_stop(policy.spec, state.joint_positions)
            return self._stop
        if policy.steers:
            policy.asked, shares = (forward, turn), np.ones_like(shares)
        # Going slowly is the policy in slow motion: given a slower robot at its usual pace, it would think it stuck.
        fastest = np.abs(shares[self._propels]).max()
        tempo = float(np.clip(fastest, SLOWEST_TEMPO, 1.0))
        # What is left, such as reversing and turning, falls on the wheels' speeds and the strides' lengths.
        gains = np.where(self._propels, shares / max(fastest, tempo), 1.0)
        rates = np.where(policy.spec.by_position, tempo, tempo * gains)
        if self._due is None:
            policy.start(state, self._seeds, self._world)
            self._due, self._stop = 0.0, None
        else:
            self._due -= (now - self._now) * tempo
        self._now = now
        if self._due < tempo * TICK / 2:
            seen = replace(
                state,
                joint_velocities=state.joint_velocities / np.where(rates == 0, 1.0, rates),
                imu_angular_velocity=state.imu_angular_velocity / tempo,
            )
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
        command = self._driver.command(state, self._now)
        if self.sub_policies:
            self.driving = self._policy.driving
        return command
