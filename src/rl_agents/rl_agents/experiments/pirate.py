"""Grefte's experiments: each a recipe with some changes, trained on several seeds and scored beside the baselines."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from crawlers_core.files import Model, make_new_folder, read_stored, write_text
from rl_agents import run
from rl_agents.catalogue import load_policy, spec_for
from rl_agents.evaluation import evaluate
from rl_agents.experiments import run_folder
from rl_agents.machines.desk import Desk
from rl_agents.machines.local import Machines
from rl_agents.machines.portable import BUNDLE
from rl_agents.recipe_files import load_recipe
from rl_agents.training import train

PLAN, SCORES = "experiment.json", "scores.json"
BASELINES = "pirate-drive", "pirate-dither", "pirate-scripted"
SET_UPS = "minimal", "medium", "vision", "lstm"
EXTRA_REWARDS = {
    "clamp": ("rewards.clamp_front=5", "rewards.clamp_rear=5", "rewards.upright=1.6"),
    "stretch": ("rewards.stretch=5",),
    "depth": ("rewards.depth=2",),
    "energy": ("rewards.energy=0.05",),
}


@dataclass(frozen=True)
class Condition:
    name: str
    recipe: str
    world: str
    share: float = 1.0
    """Of the plan's steps."""
    changes: tuple[str, ...] = ()
    start_from: str | None = None
    """The condition whose sub-policies it takes over."""


CONDITIONS = [
    Condition("apart", "pirate-master", "sharp"),
    Condition("apart-lstm", "pirate-master-lstm", "sharp", 0.4, start_from="apart"),
    Condition("together", "pirate-together", "sharp"),
    *(Condition(f"sharp-{name}", f"pirate-{name}", "sharp") for name in reversed(SET_UPS)),
    *(Condition(f"reward-{name}", "pirate-medium", "sharp", 1.0, more) for name, more in EXTRA_REWARDS.items()),
    *(Condition(f"{w}-{name}", f"pirate-{name}", w, 0.2) for w in ("static", "wide") for name in SET_UPS),
    Condition("wide-minimal-table-4.5", "pirate-minimal", "wide", 0.2, ("preset=thesis",)),
    *(Condition(name, f"pirate-{name}", "riser", 0.1) for name in ("high-level", "low-level")),
]


class Plan(Model):
    format: Literal[1] = 1
    steps: int = 1_000_000
    """Of a run on sharp bends."""
    runs: int = 3
    quick: bool = False
    """Only to see that all works: each recipe once, briefly, on one bend."""

    @property
    def conditions(self) -> list[Condition]:
        return [
            each for each in CONDITIONS if not self.quick or (each.world in ("sharp", "riser") and not each.changes)
        ]

    @property
    def episodes(self) -> int:
        return 2 if self.quick else 100

    def world(self, name: str) -> str:
        return "entry" if self.quick else name

    @property
    def worlds(self) -> list[str]:
        return list(dict.fromkeys(self.world(each.world) for each in self.conditions))


QUICK = Plan(steps=1000, runs=1, quick=True)
Scores = dict[str, Any]


@dataclass(frozen=True)
class Results:
    plan: Plan
    scores: dict[str, list[Scores]]
    """By condition, for each seed from 0. Each also has its `steps`, and its `cpu_seconds` since it last resumed."""
    baselines: dict[str, dict[str, Scores]]
    """By world and name."""


def _once(desk: Desk, path: Path, work: Callable[[], Scores]) -> Scores:
    if not desk.exists(path):
        desk.write(path, json.dumps(work()) + "\n")
    return read_stored(Scores, desk.fetched(path))


def _score(plan: Plan, policy: str, world: str) -> Scores:
    spec = spec_for(policy)
    return evaluate(load_policy(policy, spec), load_world(spec, plan.world(world)), plan.episodes)


def _train_and_score(plan: Plan, condition: Condition, seed: int, out: Path, desk: Desk) -> Scores:
    changes, earlier = [f"worlds={plan.world(condition.world)}"], condition.start_from
    changes += [f"steps={max(round(plan.steps * condition.share), 1)}", *["robots=3"] * plan.quick]
    source = str(desk.fetched(run_folder(out, earlier, seed), *BUNDLE)) if earlier else None
    recipe = load_recipe(condition.recipe, [*condition.changes, *changes])
    started = time.process_time()
    with desk.mirrored(run_folder(out, condition.name, seed)) as folder:
        manifest = train(recipe, folder, name=condition.recipe, seed=seed, resume=True, start_from=source)
        scores = _score(plan, str(folder), condition.world)
    return scores | {"steps": manifest.steps, "cpu_seconds": time.process_time() - started}


def _in_turn(plan: Plan, conditions: Sequence[Condition], seed: int, out: Path, desk: Desk) -> dict[str, Scores]:
    def scores(condition: Condition) -> Scores:
        path = run_folder(out, condition.name, seed) / SCORES
        return _once(desk, path, partial(_train_and_score, plan, condition, seed, out, desk))

    return {each.name: scores(each) for each in conditions}


def _baselines(plan: Plan, world: str, out: Path, desk: Desk) -> dict[str, Scores]:
    return _once(desk, out / f"baselines-{world}.json", lambda: {name: _score(plan, name, world) for name in BASELINES})


def open_plan(out: Path, wanted: dict[str, Any], resume: bool) -> Plan:
    """`wanted` has the settings that were given. On resuming, only the number of runs may change."""
    if resume and (out / PLAN).exists():
        plan = read_stored(Plan, out / PLAN)
        if changed := [key for key, value in wanted.items() if key != "runs" and getattr(plan, key) != value]:
            raise InputError(f"{out} was started with {changed[0]} {getattr(plan, changed[0])}. Resume with the same.")
    else:
        make_new_folder(out, run.CURE)
        plan = QUICK if wanted.get("quick") else Plan()
    return plan.model_copy(update=wanted)


def reproduce(
    out: Path, plan: Plan, finished: Callable[[str], None] = lambda name: None, machines: Machines | None = None
) -> Results:
    """Each run is left in `out`, and works as a policy. What is there already is not done again."""
    out, scores = out.resolve(), dict[str, list[Scores]]()
    chains = [
        [first, *(each for each in plan.conditions if each.start_from == first.name)] for first in plan.conditions
    ]
    jobs = [
        partial(_in_turn, plan, chain, seed, out)
        for seed in range(plan.runs)
        for chain in chains
        if not chain[0].start_from
    ]
    others = [partial(_baselines, plan, world, out) for world in plan.worlds]
    with run.held(out), closing((machines or Machines()).side_by_side(jobs + others)) as results:
        write_text(out / PLAN, plan.model_dump_json() + "\n")
        for _, chain in zip(jobs, results, strict=False):
            for name, figures in chain.items():
                scores.setdefault(name, []).append(figures)
                finished(f"{name}, seed {len(scores[name]) - 1}")
        return Results(plan, scores, dict(zip(plan.worlds, results, strict=True)))
