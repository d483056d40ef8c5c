"""SLAR's classic gait."""

from collections.abc import Sequence

import numpy as np

from crawlers_core.backend import TICK
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Command, State
from crawlers_core.world import World
from rl_agents.memory import Memory
from rl_agents.policy import Baseline
from rl_agents.response import Response
from rl_agents.waves import Waves, sweep_frequency
from slar_description.legs import is_knee, tripod_signs


class Tripod(Baseline):
    """Shoulders and knees on sine waves, the two tripods half a cycle apart. benchmarks/tune_tripod.py tunes it."""

    robot = "slar"
    period = TICK
    steers = True
    gait = np.array([0.946, 0.962, 56.161, 64.022, 48.287])
    """Frequency and stride, in the units of `sweep_frequency`; then in degrees the knee's lift, middle and lead."""
    response = Response(
        speeds=[
            -0.783,
            -0.696,
            -0.474,
            -0.286,
            -0.146,
            -0.061,
            -0.019,
            -0.004,
            0.0,
            0.002,
            0.02,
            0.064,
            0.142,
            0.285,
            0.467,
            0.702,
            0.783,
        ],
        turns=[0.0, 0.028, 0.063, 0.13, 0.239, 0.332, 0.487],
        arcs=[0.0, 0.031, 0.07, 0.134, 0.229, 0.288, 0.33],
    )

    def __init__(self, spec: RobotSpec) -> None:
        super().__init__(spec)
        self.full_speed = spec.top_cmd_vel[0] * max(self.response.speeds)

    def start(self, state: State, seeds: Sequence[int], world: World | None) -> None:
        spec, count = self.spec, len(seeds)
        gait = np.broadcast_to(self.gait, (count, 5)).T[..., None]  # the tuner gives each robot its own
        (frequency, stride), (lift, middle, lead) = gait[:2], np.radians(gait[2:])
        knees, swing = is_knee(spec), spec.measures["free_swing"]
        self._waves = Waves(
            frequency=frequency[:, 0] * sweep_frequency(spec),
            middle=knees * middle,
            amplitude=tripod_signs(spec) * np.where(knees, lift, stride * swing),
            lead=knees * lead,
        )
        self._memory = Memory(count, len(spec.joints))
        self._memory.restart(spec, np.arange(count), state, 0.0)

    def command(self, state: State) -> Command:
        self._memory.asked[:] = self.asked
        [command] = self._waves.play(self.spec, self.response, self._memory, 1)
        self._memory.decided(command, self.period)
        return command
