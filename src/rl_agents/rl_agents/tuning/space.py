"""A space file: which settings to try, in which searches."""

import itertools
import json
import math
import re
from pathlib import Path
from random import Random
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, TypeAdapter, model_validator

from crawlers_core.errors import InputError, unknown_name
from crawlers_core.files import Model, lower_keys, parse_yaml, read_yaml, validate

SHIPPED = Path(__file__).parent / "spaces"
MOST_TRIALS = 1000
YARDSTICK = {"robot", "worlds", "steps", "randomise", "cmd_vel", "hierarchy.trained", "hierarchy.master_share"}
"""Keys that change what a trial's speed is measured on. A search over one would pick the easiest test."""

Point = dict[str, Any]
"""Values, by the keys of `--set`."""


def assignments(point: Point) -> list[str]:
    """A name has no quotes, as on the command line."""

    def written(value: Any) -> str:
        is_name = isinstance(value, str) and re.fullmatch(r"[\w-]+", value) and parse_yaml(value, value) == value
        return value if is_name else json.dumps(value, ensure_ascii=False)

    return [f"{key}={written(value)}" for key, value in point.items()]


class Range(Model):
    uniform: tuple[float, float] | None = None
    log_uniform: tuple[float, float] | None = None
    whole: bool = False

    @model_validator(mode="after")
    def _one_pair(self) -> Self:
        if not (ends := self.uniform or self.log_uniform) or (self.uniform and self.log_uniform):
            raise ValueError("give one of uniform and log_uniform, as [low, high].")
        if not ends[0] < ends[1]:
            raise ValueError("write the low end first, and a higher one after it.")
        if self.log_uniform and ends[0] <= 0:
            raise ValueError("log_uniform needs ends above 0. Use uniform for a range that holds 0.")
        return self

    def at(self, share: float) -> float:
        """The value that lies `share` of the way from the low end, to four digits."""
        low, high = self.uniform or self.log_uniform or (0, 0)
        value = low * (1 - share) + high * share if self.uniform else low ** (1 - share) * high**share
        return round(value) if self.whole else min(max(float(f"{value:.4g}"), low), high)


def _grid_or_range(data: Any) -> Any:
    if isinstance(data, dict):
        return Range.model_validate(data)
    if not (isinstance(data, list) and data):
        raise ValueError("give a list of values, such as [0.1, 0.2], or a range, such as {uniform: [0.1, 0.2]}.")
    return TypeAdapter(list[JsonValue]).validate_python(data)


class Search(Model):
    vary: Annotated[
        dict[str, Annotated[Range | list[Any], BeforeValidator(_grid_or_range)]],
        Field(min_length=1),
        AfterValidator(lower_keys),
    ]
    draws: int = Field(8, ge=1)
    """From the ranges, for each combination of the lists."""
    halvings: int = Field(2, ge=0, le=8)
    """How often Hyperband stops the slower half: at a half of the steps, a quarter, and so on."""

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        for key in self.vary:
            if {key, key.partition(".")[0]} & YARDSTICK:
                raise ValueError(f"trials that differ in {key} cannot be compared by their speed. Move it to `set`.")
        return self

    def _lists(self) -> dict[str, list[Any]]:
        return {key: values for key, values in self.vary.items() if isinstance(values, list)}

    def _draws(self) -> int:
        return self.draws if len(self._lists()) < len(self.vary) else 1

    def size(self) -> int:
        return math.prod(map(len, self._lists().values())) * self._draws()

    def points(self, rng: Random) -> list[Point]:
        """No two are the same."""
        lists = self._lists()
        grid = (dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values()))
        points = (
            {key: each.at(rng.random()) if isinstance(each, Range) else cell[key] for key, each in self.vary.items()}
            for cell in grid
            for _ in range(self._draws())
        )
        return list({repr(point): point for point in points}.values())

    def ends(self) -> list[Point]:
        """Each range's two ends."""
        ranges = {key: each for key, each in self.vary.items() if isinstance(each, Range)}
        return [{key: each.at(share)} for key, each in ranges.items() for share in (0, 1)]

    def rungs(self, steps: int) -> list[float]:
        """The numbers of decisions at which a trial may be stopped, in rising order."""
        return [steps / 2**halving for halving in range(self.halvings, 0, -1)]


class Space(Model):
    samples: int = Field(2, ge=1)
    """Trials of each point, each with its own seed."""
    set: Annotated[dict[str, JsonValue], AfterValidator(lower_keys)] = Field(default_factory=dict)
    searches: list[Search] = Field(min_length=1)
    """Each starts from the winner of the one before."""

    @model_validator(mode="before")
    @classmethod
    def _name_the_search(cls, data: Any) -> Any:
        """Left to `validate`, the place would read "searche 2"."""
        searches = lower_keys(data).get("searches") if isinstance(data, dict) else None
        for number, search in enumerate(searches if isinstance(searches, list) else (), 1):
            validate(Search, search, f"search {number}")
        return data


def read_space(name: str) -> Space:
    """A shipped space by its name, or a YAML file."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = shipped.get(name.lower(), Path(name))
    if not (path.suffix or path.is_file()):
        raise InputError(f"{unknown_name('space', name, shipped)} Or give a YAML file.")
    return validate(Space, read_yaml(path), name)


def check_size(space: Space, source: str) -> None:
    if (trials := space.samples * sum(search.size() for search in space.searches)) > MOST_TRIALS:
        count = f"{trials:,}" if trials < 10**9 else "over a billion"
        raise InputError(
            f"{source}: this makes {count} trials, and the limit is {MOST_TRIALS:,}. "
            "Use fewer values, draws or samples, or split a search into two."
        )
