"""What `crawl eval` is asked for: loading it, and playing it here or spread over other machines."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from crawlers_core.description import load_world
from crawlers_core.world import World
from rl_agents.arena import simulator
from rl_agents.catalogue import load_policy, spec_for
from rl_agents.driver import Steady
from rl_agents.evaluation import Played, joined, play, summary
from rl_agents.machines.desk import Desk
from rl_agents.machines.local import Machines
from rl_agents.machines.portable import Named
from rl_agents.own_terms import load_terms
from rl_agents.policy import Policy

EPISODES_TO_A_JOB = 32
"""Fewer would step slowly. It is fixed, so that scores do not depend on the cluster's size."""


@dataclass(frozen=True)
class Scoring:
    policy: Named
    world: Named
    seeds: range
    backend: str
    build: Path | None
    hardware: Named | None
    terms: Sequence[Path]
    """The user's own process has loaded them already."""
    cmd_vel: tuple[float, float] | None
    perturb: bool
    and_back: bool

    def _load(self, desk: Desk) -> tuple[Policy, World]:
        spec = spec_for(name := self.policy.at(desk), self.build and desk.fetched(self.build))
        policy, world = load_policy(name, spec), load_world(spec, self.world.at(desk))
        return Steady(policy, *self.cmd_vel) if self.cmd_vel else policy, world

    def _job(self, desk: Desk) -> Played:
        for path in self.terms:
            load_terms(desk.fetched(path))
        return self._play(desk, *self._load(desk), lambda count: None)

    def _play(self, desk: Desk, policy: Policy, world: World, ended: Callable[[int], None]) -> Played:
        where = self.seeds.start, self.backend, ended, self.hardware.at(desk) if self.hardware else None
        return play(policy, world, len(self.seeds), *where, self.perturb, self.and_back)

    def scores(self, ended: Callable[[int], None], machines: Machines | None = None) -> dict[str, Any]:
        policy, world = self._load(Desk())
        if not machines:
            return summary(policy, *self._play(Desk(), policy, world, ended))
        size = min(EPISODES_TO_A_JOB, simulator(self.backend).max_count)
        parts, played = [self.seeds[first : first + size] for first in range(0, len(self.seeds), size)], []
        with closing(machines.side_by_side(replace(self, seeds=part)._job for part in parts)) as results:
            for part, result in zip(parts, results, strict=True):
                played.append(result)
                ended(len(part))
        return summary(policy, *joined(played))
