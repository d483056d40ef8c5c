"""One run of `crawl train`, for a worker to do."""

from pathlib import Path
from typing import Any

from crawlers_core.files import check_new_folder
from rl_agents import run
from rl_agents.machines.desk import Desk
from rl_agents.machines.portable import Named, PortableRecipe
from rl_agents.recipe import Recipe


class TrainingJob:
    def __init__(self, recipe: Recipe, folder: Path, resume: bool, start_from: str | None, **options: Any) -> None:
        if not (resume and (folder / run.RECORD).exists()):
            check_new_folder(folder, run.CURE)
        self._recipe, self._folder, self._options = PortableRecipe(recipe), folder, options
        self._start = Named.policy(start_from) if start_from else None

    def __call__(self, desk: Desk) -> dict[str, Any]:
        """Gives the scores. It always resumes, since it may be taking over from a worker that was lost."""
        from rl_agents.training import train  # the user's own process can do without PyTorch

        recipe, start = self._recipe.at(desk), self._start.at(desk) if self._start else None
        with desk.mirrored(self._folder) as folder:
            return train(recipe, folder, resume=True, start_from=start, **self._options).scores
