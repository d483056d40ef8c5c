"""Reading a recipe: from its name or file, over the one that it extends, and with changes from the command line."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

from crawlers_core.errors import InputError, unknown_name
from crawlers_core.files import lower_keys, parse_yaml, read_yaml, validate
from rl_agents.actions.mixed import Control
from rl_agents.observations import OBSERVATIONS
from rl_agents.own_terms import load_terms
from rl_agents.recipe import Recipe
from rl_agents.rewards import REWARDS

SHIPPED = Path(__file__).parent / "recipes"
MOST_EXTENSIONS = 8


def _apply(data: Any, assignment: str) -> None:
    """Set `a.b=value` in nested dicts. A key that is not the recipe's own is taken to be the learner's."""
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {assignment}: write this as key=value, such as learner.epochs=5.")
    *parents, last = key.lower().split(".")
    if not parents and last not in Recipe.model_fields and last in data["learner"]:
        parents = ["learner"]
    for parent in parents:
        if not isinstance(data := data.get(parent), dict):
            raise InputError(f"--set {assignment}: the recipe has no section {parent}.")
    data[next((name for name in data if name.lower().partition("@")[0] == last), last)] = parse_yaml(
        text, f"--set {key}"
    )


def _merged(base: Any, changes: Any) -> Any:
    """Sections are merged, unless their `kind` changes, and `null` removes a key. In a list, `...` is the base's."""
    if isinstance(base, list) and isinstance(changes, list):
        return [each for item in changes for each in (base if item == "..." else [item])]
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    base, changes = lower_keys(base), lower_keys(changes)
    if str(changes.get("kind", base.get("kind"))).lower() != str(base.get("kind")).lower():
        return changes
    if any(isinstance(changes.get(way), list) for way in Control.model_fields):  # a joint is controlled in one way
        return changes
    merged = base | {key: _merged(base.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if value is not None}


def _preset(name: Any) -> Any:
    """Settings that can be laid over any recipe with the same learner."""
    presets = {path.stem: path for path in (SHIPPED / "presets").glob("*.yaml")}
    if str(name).lower() not in presets:
        raise unknown_name("preset", name, presets)
    return read_yaml(presets[str(name).lower()])


def _read(name: str, beside: Path, depth: int = 0) -> tuple[Any, dict[str, str]]:
    """A recipe's data over that of the one that it extends, and the full names of their own terms."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = shipped.get(name.lower(), beside / name)
    if not (path.suffix or path.is_file()):
        raise InputError(f"{unknown_name('recipe', name, shipped)} Or give a YAML file.")
    if depth > MOST_EXTENSIONS:
        raise InputError(f"{path}: recipes extend each other in a circle, or over {MOST_EXTENSIONS} deep.")
    if not isinstance(data := read_yaml(path), dict):
        return data, {}
    try:
        data = lower_keys(data)
        base, own = _read(str(parent), path.parent, depth + 1) if (parent := data.pop("extends", None)) else ({}, {})
        if preset := data.pop("preset", None):
            base = _merged(base, _preset(preset))
        if terms := data.pop("terms", None):
            own |= load_terms(path.parent / str(terms))
        # A course that is named in a recipe lies beside it.
        if isinstance(worlds := data.get("worlds"), str | list):
            named = [worlds] if isinstance(worlds, str) else worlds
            data["worlds"] = [str(path.parent / w) if (path.parent / str(w)).is_file() else w for w in named]
        return _merged(base, data) if base else data, own
    except InputError:
        raise
    except ValueError as error:  # a key that is given twice
        raise InputError(f"{path}: {error}") from None


def _with_full_names(data: Any, own: dict[str, str]) -> Any:
    """A user's own term goes before a built-in one of the same name."""

    def full(name: Any, registry: Container[str]) -> Any:
        found = own.get(str(name).lower(), "")
        return found if found in registry else name

    def term(entry: Any) -> Any:
        if not isinstance(entry, dict):
            return full(entry, OBSERVATIONS)
        return {key: full(value, OBSERVATIONS) if str(key).lower() == "name" else value for key, value in entry.items()}

    if own and isinstance(data.get("observations"), list):
        data["observations"] = [term(entry) for entry in data["observations"]]

    def weigh(section: Any) -> None:
        """The recipe's rewards, and each sub-policy's."""
        for key, value in section.items() if isinstance(section, dict) else ():
            if str(key).lower() == "rewards" and isinstance(value, dict):
                section[key] = {full(name, REWARDS): weight for name, weight in value.items()}
            else:
                weigh(value)

    weigh(data)
    return data


def load_recipe(name: str, assignments: Sequence[str] = (), stored: dict[str, Any] | None = None) -> Recipe:
    """A shipped recipe by its name, or a YAML file, with `key=value` changes. This runs the file of its `terms`.

    `stored` stands in for a shipped recipe, which may have changed since a run was started from it.
    """
    data, own = _read(name, Path())
    if stored and (SHIPPED / f"{name.lower()}.yaml").is_file():
        data = stored
    for assignment in assignments:
        if assignment.lower().startswith("preset="):
            data = _merged(data, _preset(assignment.partition("=")[2]))
    data = validate(Recipe, _with_full_names(data, own), name).model_dump()
    for assignment in assignments:
        if not assignment.lower().startswith("preset="):
            _apply(data, assignment)
    recipe = validate(Recipe, _with_full_names(data, own), f"{name} with --set")
    if missing := [term for term in recipe.all_rewards if term not in REWARDS]:
        raise InputError(f"{name}: the reward {missing[0]} is not in the file of its `terms`.")
    return recipe
