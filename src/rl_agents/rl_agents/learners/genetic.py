"""A genetic algorithm. An individual has one action for each observation: with the `beat` term, a repeating chain."""

import numpy as np

from crawlers_core.state import Array
from rl_agents.environment import Environment
from rl_agents.learners.base import Learner, scheduled
from rl_agents.learners.episodes import play_episode
from rl_agents.recipe import GeneticSettings
from rl_agents.weights import table_file


class Genetic(Learner):
    def __init__(self, settings: GeneticSettings, environment: Environment) -> None:
        self._settings, self._environment = settings, environment
        recipe, rng = environment.recipe, environment.rng
        assert recipe.table_rows
        self._choices, shape = recipe.action.choices, (recipe.robots, recipe.table_rows)
        self._population: Array = (
            rng.integers(self._choices, size=shape)
            if self._choices
            else rng.uniform(-1, 1, (*shape, recipe.action.width(environment.spec)))
        )
        self._scores = np.zeros((2, 0))
        """The reward and the speed of those of this generation that have been tried."""

    def learn(self, progress: float) -> dict[str, float]:
        """One generation, in as few batches as the backend allows. The best individual gives the curve."""
        size, count = len(self._population), self._environment.count
        for first in range(self._scores.shape[1], size, count):
            tried = play_episode(self._environment, self._population[np.arange(first, first + count) % size])
            self._scores = np.hstack([self._scores, tried])
        (fitness, speeds), self._scores = self._scores[:, :size], np.zeros((2, 0))
        self._population = self._breed(fitness, progress)
        best = {"episode_reward": float(fitness.max()), "speed": float(speeds[fitness.argmax()])}
        return self._environment.take_means() | best

    def _breed(self, fitness: Array, progress: float) -> Array:
        """The best survives as number 0. The others have two parents, drawn by fitness and crossed gene by gene."""
        rng, population = self._environment.rng, self._population
        chances = (np.maximum(fitness, 0) + 1e-9) ** self._settings.selection
        mothers, fathers = population[rng.choice(len(population), (2, len(population)), p=chances / chances.sum())]
        children = np.where(rng.random(population.shape) < 0.5, mothers, fathers)
        mutated = rng.random(population.shape) < self._settings.mutation
        if self._choices:
            children[mutated] = rng.integers(self._choices, size=mutated.sum())
        else:
            children[mutated] = rng.normal(children[mutated], scheduled(self._settings.nudge, progress)).clip(-1, 1)
        children[0] = population[fitness.argmax()]
        return children

    def checkpoint(self) -> dict[str, Array]:
        return {"population": self._population, "scores": self._scores}

    def restore(self, checkpoint: dict[str, Array]) -> None:
        self._population, self._scores = checkpoint["population"], checkpoint.get("scores", self._scores)

    def export(self) -> dict[str, bytes]:
        best = self._population[self._scores[0].argmax() if self._scores.size else 0]
        return table_file(np.eye(self._choices)[best] if self._choices else best)
