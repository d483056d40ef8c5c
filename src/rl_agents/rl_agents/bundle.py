"""A policy bundle: a folder with policy.json and the weights."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from crawlers_core.description import describe
from crawlers_core.errors import InputError
from crawlers_core.files import read_stored, write_text
from crawlers_core.spec import Build, RobotSpec
from crawlers_core.state import Array, Command, State, blank_state
from crawlers_core.world import World
from rl_agents.actions.mixed import HierarchyActions
from rl_agents.conduct import Conduct
from rl_agents.hierarchy import Turns
from rl_agents.pilot import Interface, Pilot
from rl_agents.policy import Policy
from rl_agents.weights import MASTER, TABLE, Network, Table, read_table

MANIFEST = "policy.json"
MAX_WEIGHT_BYTES = 256 * 2**20


class Manifest(Interface):
    format: Literal[1]
    robot: str
    build: Build
    joints: list[str]
    sensors: list[str]
    absolute_pose: bool = False
    """Whether it needs a simulator's or a tracker's `odom`, and so cannot run on dead reckoning."""
    control_rate: float
    """Decisions a second."""
    full_speed: float = Field(gt=0)
    weights: Literal["policy.onnx", "policy.csv"]
    sha256: str
    """Of the weights."""
    master_sha256: str | None = None
    """Of a hierarchy's master. The weights are then its sub-policies'."""
    recipe: dict[str, Any]
    backend: str
    """What it was trained on."""
    seed: int
    steps: int
    commit: str | None
    scores: dict[str, Any]

    def write(self, folder: Path) -> None:
        write_text(folder / MANIFEST, self.model_dump_json(indent=2) + "\n")


def read_manifest(folder: Path) -> Manifest:
    return read_stored(Manifest, folder / MANIFEST)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_weights(folder: Path, manifest: Manifest, master: bool = False) -> bytes:
    path = folder / (MASTER if master else manifest.weights)
    if not path.is_file():
        raise InputError(f"{path} is missing. Copy the bundle's whole folder.")
    if path.stat().st_size > MAX_WEIGHT_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_WEIGHT_BYTES >> 20} MiB.")
    content = path.read_bytes()
    if path.name == TABLE:
        content = content.replace(b"\r\n", b"\n")  # git on Windows does this to text
    if digest(content) != (manifest.master_sha256 if master else manifest.sha256):
        raise InputError(
            f"{path} is not the file that {MANIFEST} was written for: it is cut short or changed. Copy it again."
        )
    return content


def read_q_table(folder: Path) -> Array:
    """The values of a bundle that was learned on SLAR's grid, for a learner to start from."""
    manifest = read_manifest(folder)
    if manifest.weights != TABLE or manifest.recipe.get("learner", {}).get("kind") not in ("qtable", "model"):
        raise InputError(f"the policy {folder.resolve().name} is not a Q-table. Start from one such as slar-qtable.")
    return read_table(read_weights(folder, manifest), (manifest.table_rows, manifest.action.choices), folder / TABLE)


def _check_fit(manifest: Manifest, spec: RobotSpec, folder: Path) -> None:
    """Refuse a robot other than the one that the policy learned on."""
    policy = f"the policy {folder.resolve().name}"
    if manifest.robot != spec.name:
        raise InputError(f"{policy} is for the robot {manifest.robot}, not {spec.name}.")
    if manifest.joints != spec.joint_names:
        raise InputError(f"{policy} drives the joints {', '.join(manifest.joints)}, not {', '.join(spec.joint_names)}.")
    if missing := {*manifest.sensors, *manifest.needed_sensors} - spec.sensors:
        raise InputError(f"{policy} needs the sensor {', '.join(sorted(missing))}, which this {spec.name} lacks.")
    # An argument that a later release added has the default that gives the robot as it was.
    trained_on = describe(spec.name).spec(manifest.build, folder / MANIFEST).build
    changes = [
        f"{name} {value} (here {spec.build.get(name)})"
        for name, value in trained_on.items()
        if spec.build.get(name) != value
    ]
    if changes:
        raise InputError(
            f"{policy} was trained on another build: {', '.join(changes)}. "
            "Give that build, or train for this one with crawl train --build."
        )
    if abs(manifest.control_rate * manifest.action.period - 1) > 1e-6:
        raise InputError(
            f"{folder / MANIFEST}: control_rate and the action's period disagree. Export the policy again."
        )


class BundlePolicy(Policy):
    """Runs a bundle deterministically."""

    def __init__(self, spec: RobotSpec, folder: Path, manifest: Manifest | None = None) -> None:
        """`manifest` stands in for the folder's own."""
        super().__init__(spec)
        self.manifest = manifest = manifest or read_manifest(folder)
        _check_fit(manifest, spec, folder)
        self.period = manifest.action.period / manifest.action.frames
        self.sensors, self.full_speed = manifest.needed_sensors, manifest.full_speed
        self.steers, self.reverses = manifest.steers, manifest.reversible
        content, source, action = read_weights(folder, manifest), folder / manifest.weights, manifest.action
        self._weights: Table | Network
        if manifest.weights == TABLE:
            table = read_table(content, (manifest.table_rows, action.width(spec)), source)
            self._weights = Table(table, chooses=bool(action.choices))
            return
        width = Pilot(spec, manifest, 1).observe(blank_state(spec)).shape[1]
        if isinstance(action, HierarchyActions):
            self.sub_policies, width = action.names, width + len(action.names)
            self._master = Network(read_weights(folder, manifest, master=True), folder / MASTER).check(width + 1, 1)
        self._weights = Network(content, source).check(width, len(action.branches(spec)))

    def start(self, state: State, seeds: Sequence[int], world: World | None) -> None:
        self._conduct = Conduct(self.spec, state, self.period) if self.reverses else None
        self.resume(state, seeds, world)

    def resume(self, state: State, seeds: Sequence[int], world: World | None) -> None:
        self._pilot, self._decide = Pilot(self.spec, self.manifest, len(seeds)), self._weights.start(len(seeds))
        self._pilot.restart(np.arange(len(seeds)), state)
        if self._conduct:
            self._conduct.resume(state, asked_anew=not np.any(self.asked))
            self._pilot.memory.trail = self._conduct.trail
        self._planned: list[Command] = []
        if isinstance(action := self.manifest.action, HierarchyActions):
            self._turns, self._choose = Turns(self.spec, action, self._pilot.memory), self._master.start(len(seeds))
            self._before, self.driving = state, self._pilot.memory.sub_policy

    def _through_master(self, observations: Array, state: State) -> Array:
        """What the sub-policies see, once the master has had its say."""
        turns = self._turns
        turns.count(self._before, state)
        self._before = state
        if turns.due.all():
            turns.obey(self._choose(turns.for_master(observations))[:, 0])
        return turns.for_sub_policies(observations)

    def _reverse_if_stuck(self, conduct: Conduct, state: State) -> None:
        memory = self._pilot.memory
        memory.asked[:, 0], memory.arm[:] = conduct.directions(state, memory.asked[:, 0]) * self.full_speed, self.arm
        self.status, self.gave_up = conduct.status()

    def command(self, state: State) -> Command:
        if not self._planned:
            self._pilot.ask(self.asked)
            if self._conduct:
                self._reverse_if_stuck(self._conduct, state)
            observations = self._pilot.observe(state)
            if self.sub_policies:
                observations = self._through_master(observations, state)
            commands = self._pilot.plan(self._decide(observations))
            if self._conduct:
                commands = self._conduct.obeyed(commands)
            commands[:, ~np.isfinite(observations).all(axis=1)] = np.nan  # a choice among NaNs would hide them
            self._planned = list(commands)
        return self._planned.pop(0)
