"""What each move does and earns, as measured, and the best way to act on that."""

from collections import defaultdict
from statistics import median

import numpy as np

from crawlers_core.state import Array

UNTRIED = -1


class MoveModel:
    """A move back is taken to undo a move: both are measurements of one number, with opposite signs.

    So going to and fro earns exactly nothing, however noisy the tracker. A wild reading makes one direction look
    good, so it is measured again, and then the median drops it.
    """

    def __init__(self, rows: int, choices: int, discount: float, prior: Array | None = None) -> None:
        """`prior` is a Q-table that stands in for each move until it has been tried."""
        self.discount, self.prior = discount, prior
        self.moves: list[tuple[int, int, int, float]] = []
        """Every one so far: the row, the action, the row that followed, and the reward."""
        self._following = np.full((rows, choices), UNTRIED)
        self._readings: dict[tuple[int, int], list[float]] = defaultdict(list)
        self._rewards, self._counts = np.zeros((2, rows, rows))

    def add(self, row: int, action: int, following: int, reward: float) -> None:
        self.moves.append((row, action, following, reward))
        self._following[row, action] = following
        for way, reading in (((row, following), reward), ((following, row), -reward)):
            self._readings[way].append(reading)
            self._rewards[way], self._counts[way] = median(self._readings[way]), len(self._readings[way])

    def values(self, curiosity: float | None = None) -> Array:
        """A Q-table by value iteration. With `curiosity` it favours what is little known; without, it shuns it."""
        tried = self._following != UNTRIED
        ways = np.arange(len(tried))[:, None], self._following
        rewards, best = self._rewards[ways], max(self._rewards.max(), 1e-6)
        bound = 2 * best / (1 - self.discount)
        if curiosity is None:
            untried = np.full(tried.shape, -bound) if self.prior is None else self.prior
        else:  # every move gets its turn, and the prior's favourites go first
            rewards = rewards + curiosity * best / np.sqrt(np.maximum(self._counts[ways], 1))
            ranks = np.zeros(tried.shape) if self.prior is None else self.prior.argsort(axis=1).argsort(axis=1)
            untried = bound * (1 + curiosity) + 1e-3 * best * ranks
        table = np.zeros(tried.shape)
        for _ in range(round(10 / (1 - self.discount))):
            table = np.where(tried, rewards + self.discount * table.max(axis=1)[self._following], untried)
        return table
