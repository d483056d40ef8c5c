"""Recipes and policies that name the user's files, on their way to a job."""

from dataclasses import dataclass
from pathlib import Path

from crawlers_core.errors import InputError
from rl_agents.catalogue import SHIPPED, bundle_folder
from rl_agents.machines.desk import Desk
from rl_agents.observations import OBSERVATIONS
from rl_agents.own_terms import SOURCES, load_terms
from rl_agents.recipe import Recipe
from rl_agents.rewards import REWARDS
from rl_agents.weights import MASTER

BUNDLE = "policy.*", MASTER


@dataclass(frozen=True)
class Named:
    """What the user called a world, a policy or some hardware, and the path that this meant on their machine."""

    name: str
    path: Path | None
    patterns: tuple[str, ...] = ()

    @classmethod
    def maybe_file(cls, name: str) -> "Named":
        """A bare word is never sent as a file, since a built-in name goes before a file's."""
        return cls(name, Path(name) if Path(name).is_file() and Path(name).stem != name else None)

    @classmethod
    def policy(cls, name: str) -> "Named":
        folder = bundle_folder(name)
        return cls(name, folder.resolve() if folder and folder.parent != SHIPPED else None, BUNDLE)

    def at(self, desk: Desk) -> str:
        copy = self.path and desk.fetched(self.path, *self.patterns)
        return self.name if copy == self.path else str(copy)


class PortableRecipe:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self._worlds = recipe, [Named.maybe_file(world) for world in recipe.worlds]
        self._own = [
            name for name in (*recipe.all_rewards, *(each.name for each in recipe.observations)) if "@" in name
        ]
        self._terms = {SOURCES[name] for name in self._own if name in SOURCES}

    def at(self, desk: Desk) -> Recipe:
        for path in self._terms:
            load_terms(desk.fetched(path))
        if missing := [name for name in self._own if name not in REWARDS and name not in OBSERVATIONS]:
            raise InputError(f"the term {missing[0]} is not in the file of the recipe's `terms`. Was that edited?")
        return self.recipe.model_copy(update={"worlds": [world.at(desk) for world in self._worlds]})
