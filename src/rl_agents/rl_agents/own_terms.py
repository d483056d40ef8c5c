"""Observation and reward terms from a user's own Python file.

Each is registered as `name@digest`, and stored under that name. So a bundle runs only with the very code that it was
trained with, and a built-in term of a later release can never stand in for it.
"""

import ast
import hashlib
import runpy
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import numpy as np

from crawlers_core.errors import InputError
from crawlers_core.files import read_text
from crawlers_core.state import Array
from rl_agents.observations import OBSERVATIONS
from rl_agents.rewards import REWARDS

SOURCES: dict[str, Path] = {}
"""The file that each loaded term came from, by its full name."""


def _defines(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef() | ast.ClassDef():
            return {statement.name}
        case ast.Import() | ast.ImportFrom():
            return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names} - {"*"}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
    return set()


def _digest(source: str, function: str) -> str:
    """Of a function and all in its file that it can depend on, so that editing another term leaves it alone."""
    statements = [
        each
        for each in ast.parse(source).body
        if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
    ]
    names: set[str] = set()
    wanted = {function}
    while wanted - names:
        names |= wanted
        used = [each for each in statements if not _defines(each) or _defines(each) & names]
        wanted = {node.id for each in used for node in ast.walk(each) if isinstance(node, ast.Name)}
    lines, kept = source.splitlines(), []
    for each in used:
        if isinstance(each, ast.Import | ast.ImportFrom):  # a line that also imports for other terms
            origin = getattr(each, "module", "")
            kept += [
                f"{origin} {a.name} {a.asname}"
                for a in each.names
                if (a.asname or a.name).split(".")[0] in {*names, "*"}
            ]
        else:
            first = min(part.lineno for part in [each, *getattr(each, "decorator_list", [])])
            kept += [line.rstrip() for line in lines[first - 1 : each.end_lineno] if line.strip()[:1] not in ("", "#")]
    return hashlib.sha256("\n".join(kept).encode()).hexdigest()[:12]


def _explained(error: Exception, path: Path) -> InputError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    return InputError(f"{path}{f', line {line}' if line else ''}: {type(error).__name__}: {error}")


def _checked(function: Callable[..., Array], path: Path, dimensions: int) -> Callable[..., Array]:
    """A term of the wrong shape would broadcast, and train on nonsense with no error."""

    @wraps(function)
    def term(given: Any, **options: int) -> Array:
        try:
            values = np.asarray(function(given, **options), dtype=float)
        except Exception as error:
            raise _explained(error, path) from None
        count = len(given.state.joint_positions)
        if values.ndim != dimensions or len(values) != count:
            wanted = f"({count},)" if dimensions == 1 else f"({count}, k)"
            raise InputError(
                f"{path}: {function.__name__} gives the shape {values.shape}, not {wanted}: a row for each robot."
            )
        # A robot whose physics broke down reads NaN, and is about to be restarted.
        if dimensions == 1 and not np.isfinite(values[~given.task.failed]).all():
            raise InputError(f"{path}: {function.__name__} gave a reward that is not finite.")
        return np.nan_to_num(values) if dimensions == 1 else values

    return term


def load_terms(path: Path) -> dict[str, str]:
    """Run a file, which only a user ever names. Returns each of its terms' full name, by its function's."""
    source = read_text(path)
    registries: list[dict[str, Any]] = [OBSERVATIONS, REWARDS]
    before = [dict(registry) for registry in registries]
    try:
        runpy.run_path(str(path))
        observations, rewards = (
            {name: term for name, term in registry.items() if old.get(name) is not term}
            for registry, old in zip(registries, before, strict=True)
        )
    except Exception as error:
        raise _explained(error, path) from None
    finally:
        for registry, old in zip(registries, before, strict=True):
            registry.clear()
            registry.update(old)
    names = {name: f"{name.lower()}@{_digest(source, name)}" for name in {*observations, *rewards}}
    if not names:
        raise InputError(f"{path} has no terms. Put @observation(SENSOR) or @reward above each function.")
    for name, entry in observations.items():
        OBSERVATIONS[names[name]] = replace(entry, function=_checked(entry.function, path, 2))
    for name, function in rewards.items():
        REWARDS[names[name]] = _checked(function, path, 1)
    SOURCES.update(dict.fromkeys(names.values(), path.absolute()))
    return {name.lower(): full for name, full in names.items()}
