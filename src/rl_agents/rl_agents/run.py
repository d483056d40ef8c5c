"""A training run's folder: what it was asked to learn, its checkpoint and its curves."""

import fcntl
import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from crawlers_core.files import Model, read_stored, replacing, validate, write_text
from crawlers_core.state import Array
from rl_agents.recipe import Recipe

RECORD, CHECKPOINT = "run.json", "checkpoint.npz"
CURE = "Choose a new folder, or add --resume to go on with a run that is there."


class RunRecord(Model):
    format: Literal[1]
    name: str
    recipe: dict[str, Any]
    scenes: dict[str, Any]
    """For each of the recipe's worlds that was a file: what it held."""
    seed: int
    backend: str
    started_from: str | None = None
    """The name of the policy whose table it began with."""

    def write(self, folder: Path) -> None:
        write_text(folder / RECORD, self.model_dump_json(indent=2) + "\n")


def new_record(recipe: Recipe, name: str, seed: int, backend: str) -> RunRecord:
    spec = recipe.spec()
    scenes = {Path(w).name: load_world(spec, w)(0).record() for w in recipe.worlds if Path(w).is_file()}
    return RunRecord(format=1, name=name, recipe=recipe.stored(), scenes=scenes, seed=seed, backend=backend)


def read_record(folder: Path) -> RunRecord:
    return read_stored(RunRecord, folder / RECORD)


def _flat(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def settings(record: RunRecord, folder: Path) -> dict[str, Any]:
    """By dotted names, with the defaults of settings that are newer than the run."""
    return dict(_flat(validate(Recipe, record.recipe, folder / RECORD).stored() | {"backend": record.backend}))


def check_same_run(folder: Path, wanted: RunRecord) -> None:
    """Only the device may change, and the number of steps, which is how a run is extended."""
    stored = read_record(folder)
    free = dict.fromkeys(("steps", "learner.device"))
    then, now = (settings(record, folder) | free | {"seed": record.seed} for record in (stored, wanted))
    changed = [f"{key} was {then.get(key)}" for key in {**then, **now} if then.get(key) != now.get(key)]
    changed += [
        f"{name} has been edited" for name, scene in wanted.scenes.items() if stored.scenes.get(name, scene) != scene
    ]
    if changed:
        raise InputError(f"{folder} was started with other settings: {'; '.join(changed)}. Resume with the same ones.")


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keep other trainers out."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder} is being trained by another process. Stop that one first.") from None
        yield
    finally:
        os.close(handle)


@dataclass
class Checkpoint:
    """One file holds both parts, so that they never disagree."""

    learner: dict[str, Array] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    """A value for each round so far, among them `steps`, `seconds` and `speed`."""

    def last(self, name: str) -> float:
        return self.curves.get(name, [0.0])[-1]

    def write(self, folder: Path) -> None:
        arrays: dict[str, Any] = {f"learner/{name}": array for name, array in self.learner.items()}
        arrays |= {f"curves/{name}": values for name, values in self.curves.items()}
        with replacing(folder / CHECKPOINT) as draft:
            np.savez(draft, **arrays)


def read_checkpoint(folder: Path) -> Checkpoint:
    """Empty if the run has not reached its first."""
    checkpoint, path = Checkpoint(), folder / CHECKPOINT
    if not path.exists():
        return checkpoint
    try:
        for key, array in np.load(io.BytesIO(path.read_bytes()), allow_pickle=False).items():
            group, name = key.split("/", 1)
            if group == "learner":
                checkpoint.learner[name] = array
            else:
                checkpoint.curves[name] = array.tolist()
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: this checkpoint is damaged ({error}). Copy it again, or start a new run.") from None
    return checkpoint
