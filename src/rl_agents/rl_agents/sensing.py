"""Cheap sensors: what N robots' policies are told of their true state."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crawlers_core.rotations import multiply
from crawlers_core.state import Array, State
from rl_agents.randomisation import Randomisation

NOISE = {
    "joints": {"joint_positions": 0.003, "joint_velocities": 0.1, "joint_efforts": 0.01},
    "imu": {"imu_orientation": 0.015, "imu_angular_velocity": 0.03, "imu_acceleration": 0.2},
    "depth": {"depth": 0.04},
}
"""Standard deviations in a `State`'s units; in rad for the orientation, and as a share of a depth."""
SENSOR_OF = {field: index for index, fields in enumerate(NOISE.values()) for field in fields}
DEVIATIONS = {field: deviation for fields in NOISE.values() for field, deviation in fields.items()}


class Sensing:
    """A sensor that drops out repeats its last reading. A depth pixel that drops out is NaN.

    Each robot has its own random numbers, so that an episode does not depend on which others are beside it.
    """

    def __init__(self, settings: Randomisation | None, count: int) -> None:
        self._scale, self._dropouts = (settings.sensor_noise, settings.dropouts) if settings else (0.0, 0.0)
        self._rngs = [np.random.default_rng(0)] * count if self.in_use else []
        self._last: dict[str, Array] = {}
        self._fresh = np.ones(count, dtype=bool)

    @property
    def in_use(self) -> bool:
        return bool(self._scale or self._dropouts)

    def restart(self, ids: Array, seeds: Sequence[int]) -> None:
        for i, seed in zip(ids, seeds, strict=True) if self.in_use else ():
            self._rngs[i], self._fresh[i] = np.random.default_rng([seed, 2]), True

    def _noisy(self, field: str, values: Array, noise: Array) -> Array:
        noise = self._scale * DEVIATIONS[field] * noise.reshape(values.shape)
        if field == "imu_orientation":
            turned = multiply(values, np.column_stack([noise[:, :3] / 2, np.ones(len(noise))]))
            return turned / np.linalg.norm(turned, axis=1, keepdims=True)
        return values * np.exp(noise) if field == "depth" else values + noise

    def read(self, state: State, ids: Array | None = None) -> State:
        """New readings for robots `ids`, by default all. The others keep their last."""
        if not self.in_use:
            return state
        ids = np.arange(len(self._rngs)) if ids is None else ids
        true = {field: getattr(state, field)[ids] for field in DEVIATIONS}
        ends = np.cumsum([values[0].size for values in true.values()])
        noise = np.array([self._rngs[i].standard_normal(ends[-1], dtype=np.float32) for i in ids])
        lost = np.array([self._rngs[i].random(len(NOISE) + true["depth"][0].size) for i in ids]) < self._dropouts
        true["depth"][lost[:, len(NOISE) :].reshape(true["depth"].shape)] = np.nan
        for (field, values), own in zip(true.items(), np.split(noise, ends[:-1], axis=1), strict=True):
            heard = self._fresh[ids] | ~lost[:, SENSOR_OF[field]]
            self._last[field] = self._last.get(field, getattr(state, field)).copy()
            self._last[field][ids[heard]] = self._noisy(field, values, own)[heard]
        self._fresh[ids] = False
        return replace(state, **self._last)
