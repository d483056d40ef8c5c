"""Commands that take effect late."""

import numpy as np

from crawlers_core.state import Array


class DelayLine:
    """A delay for each of N robots, in time steps, which need not be whole."""

    def __init__(self, count: int, joints: int) -> None:
        self._delays = np.zeros(count)
        self._past = np.zeros((count, 1, joints))
        """Oldest first."""

    @property
    def in_use(self) -> bool:
        return bool(self._delays.any())

    def restart(self, ids: Array, delays: Array, commands: Array) -> None:
        """`commands` are taken to have stood for ever."""
        self._delays[ids] = delays
        if (lacking := int(delays.max()) + 1 - self._past.shape[1]) > 0:
            self._past = np.pad(self._past, [(0, 0), (lacking, 0), (0, 0)], mode="edge")
        self._past[ids] = commands[:, None]

    def pass_through(self, commands: Array) -> Array:
        """What acts in each time step, from what is sent in each. Both are (N, steps, joints)."""
        if not self.in_use:
            return commands
        (whole, share), kept = np.divmod(self._delays[:, None], 1), self._past.shape[1]
        line = np.concatenate([self._past, commands], axis=1)
        robots, steps = np.arange(len(line))[:, None], kept + np.arange(commands.shape[1]) - whole.astype(int)
        self._past, newer = line[:, -kept:], line[robots, steps]
        return newer + share[..., None] * (line[robots, steps - 1] - newer)
