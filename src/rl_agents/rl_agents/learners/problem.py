"""What PPO learns from: an environment, or one level of a hierarchy in it."""

from crawlers_core.state import Array
from rl_agents.environment import Environment, Step


class Problem:
    """By itself, the environment as it is."""

    routes = 0
    """How many networks there are side by side, if several. An observation ends with a column for each."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.branches = environment.recipe.action.branches(environment.spec)

    def restart(self, ids: Array | None = None) -> Array:
        return self.environment.restart(ids)

    def step(self, actions: Array) -> Step:
        return self.environment.step(actions)

    def privileged(self) -> Array:
        """For a critic, at the time of the last observations."""
        return self.environment.privileged()

    def take_means(self) -> dict[str, float]:
        return self.environment.take_means()

    def image_columns(self) -> range:
        """Where in an observation the first `depth` term lies."""
        names, widths = [term.name for term in self.environment.recipe.observations], self.environment.pilot.widths
        first = sum(widths[: names.index("depth")])
        return range(first, first + widths[names.index("depth")])
