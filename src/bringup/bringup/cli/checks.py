"""`crawl setup`, `crawl test` and `crawl bench`."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crawlers_core.errors import InputError, unknown_name

CHECKOUT = Path(__file__).resolve().parents[4]

CHECKS = {
    "ruff": ["-m", "ruff", "check", "."],
    "format": ["-m", "ruff", "format", "--check", "."],
    "mypy": ["-m", "mypy"],
    "import-linter": ["-c", "from importlinter.cli import lint_imports_command as main; main()", "--no-cache"],
}

ON_A_WIRE = "faults or hardware_tools or midi or emulated or lessons"
"""Tests that wait on real time, and mind being held up. They run beside the others, and ahead of them."""
LEARNING = "test_cluster or test_tuning or test_reproduce or test_ideas or test_thesis"
"""Tests that follow the batch ones, so that the three lanes end together. They are not run again on another Python."""
ALONE = "identify_recovers"
"""A test that measures a delay to the millisecond, so nothing runs beside it."""


def setup() -> None:
    """Only set up: install what is missing, and compile the simulator's kernels."""
    from rl_agents.environment import Environment
    from rl_agents.recipe_files import load_recipe

    for recipe in ("pirate-onboard", "slar-qtable"):
        environment = Environment(load_recipe(recipe), count=1)
        environment.restart()
        environment.privileged()
    print("Ready.")


def _need_checkout(what: str, command: str) -> None:
    if not (CHECKOUT / "crawl").is_file():
        raise InputError(f"the {what} are not installed with the package. Run ./crawl {command} in a checkout.")


def bench(
    words: Annotated[
        list[str] | None, Argument(help="Only the rows with one of these in their names, such as steps or latency.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a list of the rows.")] = False,
) -> None:
    """Measure speed against what one would use instead. The two learning rows take over an hour."""
    from bringup.console import console

    _need_checkout("benchmarks", "bench")
    os.environ.setdefault("MUJOCO_GL", "egl")
    sys.path.insert(0, str(CHECKOUT / "benchmarks"))
    table, words = import_module("table"), [word.lower() for word in words or [""]]
    if unknown := [word for word in words if not any(word in name for name in table.ROWS)]:
        raise unknown_name("row", unknown[0], table.ROWS)
    rows = [table.measure(name, console.print) for name in table.ROWS if any(word in name for word in words)]
    lines = (
        f"{r['name']:<30}{r['ratio']:8.2f}  target {r['target']:<5g}{'met' if r['met'] else 'missed'}" for r in rows
    )
    print(json.dumps(rows) if as_json else "\n".join(lines))


def _in_profile(profile: str, *selection: str) -> list[str]:
    """pytest in another environment that ./crawl can build, without this one's programs and libraries."""
    clean = ["env", "-u", "LD_LIBRARY_PATH", f"PATH={os.environ['PATH'].partition(os.pathsep)[2]}"]
    return [
        *clean,
        f"CRAWL_PROFILE={profile}",
        sys.executable,
        str(CHECKOUT / "crawl"),
        "run",
        "pytest",
        "-q",
        *selection,
    ]


def _failures(jobs: dict[str, list[str]]) -> list[str]:
    """Run jobs in turn. Each one's output is printed whole, because another lane is printing too."""
    failed = []
    for name, command in jobs.items():
        print(f"== {name}: started", flush=True)
        result = subprocess.run(command, cwd=CHECKOUT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        print(f"== {name}\n{result.stdout}", flush=True)
        failed += [name] if result.returncode else []
    return failed


def test(
    words: Annotated[list[str] | None, Argument(help="Pass these to pytest, and run no other check.")] = None,
) -> None:
    """Lint, check types and imports, and run every test."""
    _need_checkout("tests", "test")
    pytest = [sys.executable, "-m", "pytest"]
    if words:
        raise SystemExit(subprocess.run([*pytest, *words], cwd=CHECKOUT).returncode)
    with ThreadPoolExecutor() as beside:
        checks = beside.submit(_failures, {name: [sys.executable, *arguments] for name, arguments in CHECKS.items()})
        setup()
    failed = checks.result()
    failed += _failures({"the test that runs alone": [*pytest, "-q", "-k", ALONE]})
    first = {"tests on a wire": [*pytest, "-q", "-k", f"({ON_A_WIRE}) and not {ALONE}"]}
    second = {"other tests": ["nice", *pytest, "-q", "-k", f"not ({ON_A_WIRE} or {LEARNING})", "-m", "not batch"]}
    third = {
        "batch tests": ["nice", "-n", "15", *pytest, "-q", "-m", "batch"],
        "learning tests": ["nice", *pytest, "-q", "-k", f"({LEARNING}) and not ({ON_A_WIRE})", "-m", "not batch"],
    }
    if os.environ.get("CRAWL_PROFILE") == "ionic":
        quick = "-m", "not slow"
        second["Gazebo Harmonic"] = _in_profile("harmonic", *quick, "-k", "gazebo")
        first["Python 3.12, NumPy 1.26"] = _in_profile(
            "noble", *quick, "-k", f"not (gazebo or pirate-bends or {ON_A_WIRE} or {LEARNING})"
        )
    with ThreadPoolExecutor() as lanes:
        failed += chain.from_iterable(lanes.map(_failures, (first, second, third)))
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")
