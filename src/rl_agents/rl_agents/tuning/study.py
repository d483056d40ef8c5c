"""A study: a recipe, a space and a seed, checked and kept in a folder."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Literal

from crawlers_core.errors import InputError
from crawlers_core.files import Model, check_new_folder, make_new_folder, read_stored, write_text
from rl_agents import run
from rl_agents.environment import Environment
from rl_agents.recipe import Recipe
from rl_agents.recipe_files import load_recipe
from rl_agents.tuning.space import Point, Space, assignments, check_size, read_space

RECORD, THESIS = "study.json", "thesis"
CURE = "Choose a new folder, or add --resume to go on with a search that is there."


class StudyRecord(Model):
    format: Literal[1]
    base: run.RunRecord
    """What every trial starts from."""
    space: Space

    def settings(self, folder: Path) -> dict[str, object]:
        scenes = {f"the course {name}": scene for name, scene in self.base.scenes.items()}
        own = {"seed": self.base.seed, "samples": self.space.samples, "the space": self.space.searches}
        return run.settings(self.base, folder) | scenes | own


@dataclass(frozen=True)
class Study:
    recipe_name: str
    changes: Sequence[str]
    """The user's `--set`."""
    space: Space
    space_name: str
    seed: int
    folder: Path

    def assignments(self, *points: Point) -> list[str]:
        """Later ones prevail."""
        return [*assignments(self.space.set), *self.changes, *(each for p in points for each in assignments(p))]

    def recipe(self, place: str, *points: Point) -> Recipe:
        """The recipe at the last of `points`. An error names `place` in the space."""
        try:
            recipe = load_recipe(self.recipe_name, self.assignments(*points))
            recipe.spec()
        except InputError as error:
            point = "".join(f", {each}" for each in assignments(points[-1])) if points else ""
            raise InputError(f"{self.space_name}, {place}{point}: {error}") from None
        return recipe

    @cached_property
    def base(self) -> Recipe:
        try:
            return self.recipe("set")
        except InputError:
            load_recipe(self.recipe_name, self.changes)  # which raises if the space is not to blame
            raise

    @cached_property
    def points(self) -> list[list[Point]]:
        """For each search."""
        rng = Random(self.seed)
        return [search.points(rng) for search in self.space.searches]

    @property
    def trial_count(self) -> int:
        return self.space.samples * sum(map(len, self.points))

    def check(self) -> None:
        """Each search's first point stands in for its winner, which is not known yet."""
        check_size(self.space, self.space_name)
        if self.space_name.lower() == THESIS and load_recipe(self.recipe_name, self.changes).learner.kind != "ppo":
            raise InputError(
                f"{self.recipe_name}: the space {THESIS} is for PPO. Give --space a file; see docs/tuning.md."
            )
        base = self.base
        for index, (search, points) in enumerate(zip(self.space.searches, self.points, strict=True)):
            before = [earlier[0] for earlier in self.points[:index]]
            for point in [*(points[0] | end for end in search.ends()), *points]:
                self.recipe(f"search {index + 1}", *before, point)
        with closing(Environment(base, count=1)) as environment:
            environment.restart()

    def record(self) -> StudyRecord:
        start = run.new_record(self.base, Path(self.recipe_name).stem, self.seed, "mujoco")
        return StudyRecord(format=1, base=start, space=self.space)

    def check_same(self, stored: StudyRecord) -> None:
        wanted = StudyRecord.model_validate_json(self.record().model_dump_json())
        then, now = stored.settings(self.folder), wanted.settings(self.folder)
        changed = [
            f"{key} has changed" if key.startswith("the ") else f"{key} was {then.get(key)}"
            for key in then | now
            if then.get(key) != now.get(key)
        ]
        if changed:
            raise InputError(
                f"{self.folder} was started with other settings: {'; '.join(changed)}. Resume with the same ones."
            )


@contextmanager
def open_study(
    recipe: str,
    folder: Path,
    *,
    changes: Sequence[str] = (),
    space: str | None = None,
    samples: int | None = None,
    seed: int | None = None,
    resume: bool = False,
) -> Iterator[Study]:
    """Check everything, then make the folder and keep others out of it. On a resume, what is None stays as it was."""
    stored = read_stored(StudyRecord, folder / RECORD) if resume and (folder / RECORD).exists() else None
    if stored:
        chosen, source = (read_space(space), space) if space else (stored.space, str(folder / RECORD))
        samples, seed = samples or stored.space.samples, stored.base.seed if seed is None else seed
    else:
        check_new_folder(folder, "It is no search's folder, so choose a new one." if resume else CURE)
        chosen = read_space(source := space or THESIS)
    chosen = chosen.model_copy(update={"samples": samples or chosen.samples})
    study = Study(recipe, changes, chosen, source, seed or 0, folder)
    if stored:
        study.check_same(stored)
    study.check()
    if not stored:
        make_new_folder(folder, CURE)
    with run.held(folder):
        if not stored:
            write_text(folder / RECORD, study.record().model_dump_json() + "\n")
        yield study
