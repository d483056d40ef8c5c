"""Gaits in which every joint follows a sine wave, and how they obey `cmd_vel`."""

from dataclasses import dataclass

import numpy as np

from crawlers_core.backend import TICK
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array
from rl_agents.memory import Memory
from rl_agents.response import Response
from slar_description.legs import is_knee

RAMP_SECONDS = 0.5


def sweep_frequency(spec: RobotSpec) -> float:
    """Hz at which the shoulders could just cover the swing at which neighbouring feet meet.

    A gait that is given in units of this, and of that swing, suits any build.
    """
    return spec.joints[0].speed / (4 * spec.measures["free_swing"])


def tempo(stride: Array) -> Array:
    """The share of the full frequency. Slowing any sooner would let the servos finish a swing, and the shins meet."""
    return np.maximum(np.abs(stride), 0.02) ** (1 / 3)


def strides(spec: RobotSpec, response: Response, asked: Array) -> Array:
    """(N, joints) shares of the full stride for (N, 2) `cmd_vel`s; NaN for a joint that does not propel."""
    sense = np.where(asked[:, :1] < 0, -1, 1)  # going back is going forward, end for end
    speed, turn = response.for_turning(*(sense * asked / spec.top_cmd_vel).T[..., None])
    sides = sense * (speed + turn * spec.turn_levers / spec.longest_lever)
    # Too much is scaled back whole, which keeps the curve.
    excess = np.nanmax(sides / np.where(sides < 0, *response.extremes), axis=1, keepdims=True, initial=1.0)
    alone = response.share_for(sides / excess)
    # Both sides step at the faster one's tempo.
    return alone * tempo(alone) / np.nanmax(tempo(alone), axis=1, keepdims=True)


@dataclass(frozen=True)
class Waves:
    """N gaits, or one for all. The joints' limits cut off the tops of the waves."""

    frequency: Array
    """(N,) Hz"""
    middle: Array
    """(N, joints) rad, as are the next two."""
    amplitude: Array
    lead: Array

    def play(
        self, spec: RobotSpec, response: Response, memory: Memory, frames: int, ramp: float = RAMP_SECONDS
    ) -> Array:
        """(frames, N, joints) the commands of the next decision's ticks. This moves `memory.phase` on.

        For the first `ramp` seconds, they are eased in from the pose that the robot was found in.
        """
        shares, ticks = strides(spec, response, memory.asked), np.arange(1, frames + 1)[:, None]
        phases = memory.phase + 2 * np.pi * self.frequency * np.nanmax(tempo(shares), axis=1) * TICK * ticks
        memory.phase[:] = phases[-1]
        poses = self.middle + np.nan_to_num(shares, nan=1.0) * self.amplitude * np.sin(phases[..., None] + self.lead)
        eased = np.minimum((memory.decisions * frames + ticks) * TICK / ramp, 1.0)[..., None]
        return np.clip(memory.first_pose + (poses - memory.first_pose) * eased, *spec.command_range)


def gene_count(spec: RobotSpec) -> int:
    return 1 + 3 * len(spec.joints) // 2


def end_for_end(genes: Array) -> Array:
    """The genes of the gaits that, with negative strides, walk back just as these walk forward."""
    legs = genes[:, 1:].reshape(-1, 3, 3, 2)[:, :, ::-1].copy()
    legs[:, 0, :, 0] *= -1  # the shoulders' middles
    return np.column_stack([genes[:, 0], legs.reshape(len(genes), -1)])


def from_genes(spec: RobotSpec, genes: Array) -> Waves:
    """From (N, 19) numbers from −1 to 1: the frequency, then the left joints' middles, amplitudes and phases.

    The right legs do the same, half a cycle later.
    """
    genes, right = np.clip(genes, -1, 1), np.array(["right" in name for name in spec.joint_names])
    middle, amplitude, lead = (np.tile(part, 2) for part in np.split(genes[:, 1:], 3, axis=1))
    return Waves(
        frequency=(1 + 0.6 * genes[:, 0]) * sweep_frequency(spec),
        middle=spec.command_middle + spec.full_scale * middle * np.where(is_knee(spec), 2, 1),
        amplitude=np.where(is_knee(spec), spec.full_scale, 2 * spec.measures["free_swing"]) * 1.5 * (amplitude + 1),
        lead=2 * np.pi * lead + np.pi * right,
    )
