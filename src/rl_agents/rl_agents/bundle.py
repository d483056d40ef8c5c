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
from rl_agents.pilot import Interface, Pilot
from rl_agents.policy import Policy
from rl_agents.weights import TABLE, network_decider, read_table, table_decider

MANIFEST = "policy.json"
MAX_WEIGHT_BYTES = 256 * 2**20


class Manifest(Interface):
    format: Literal[1]
    robot: str
    build: Build
    joints: list[str]
    sensors: list[str]
    control_rate: float
    """Decisions a second."""
    full_speed: float = Field(gt=0)
    weights: Literal["policy.onnx", "policy.csv"]
    sha256: str
    """Of the weights."""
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


def _read_weights(folder: Path, manifest: Manifest) -> bytes:
    path = folder / manifest.weights
    if not path.is_file():
        raise InputError(f"{path} is missing. Copy the bundle's whole folder.")
    if path.stat().st_size > MAX_WEIGHT_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_WEIGHT_BYTES >> 20} MiB.")
    content = path.read_bytes()
    if manifest.weights == TABLE:
        content = content.replace(b"\r\n", b"\n")  # git on Windows does this to text
    if digest(content) != manifest.sha256:
        raise InputError(
            f"{path} is not the file that {MANIFEST} was written for: it is cut short or changed. Copy it again."
        )
    return content


def read_q_table(folder: Path) -> Array:
    """The values of a bundle that was learned on SLAR's grid, for a learner to start from."""
    manifest = read_manifest(folder)
    if manifest.weights != TABLE or manifest.recipe.get("learner", {}).get("kind") not in ("qtable", "model"):
        raise InputError(f"the policy {folder.resolve().name} is not a Q-table. Start from one such as slar-qtable.")
    return read_table(_read_weights(folder, manifest), (manifest.table_rows, manifest.action.choices), folder / TABLE)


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
        self.steers = manifest.steers
        content, source = _read_weights(folder, manifest), folder / manifest.weights
        outputs = manifest.action.width(spec)
        if manifest.weights == TABLE:
            table = read_table(content, (manifest.table_rows, outputs), source)
            self._decide = table_decider(table, chooses=bool(manifest.action.choices))
        else:
            width = Pilot(spec, manifest, 1).observe(blank_state(spec)).shape[1]
            self._decide = network_decider(content, (width, outputs), source)

    def start(self, state: State, seeds: Sequence[int], world: World | None) -> None:
        self._pilot = Pilot(self.spec, self.manifest, len(seeds))
        self._pilot.restart(np.arange(len(seeds)), state)
        self._planned: list[Command] = []

    def command(self, state: State) -> Command:
        if not self._planned:
            self._pilot.ask(self.asked)
            self._planned = list(self._pilot.plan(self._decide(self._pilot.observe(state))))
        return self._planned.pop(0)
