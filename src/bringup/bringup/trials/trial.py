"""trial.json: what a trial's bag does not say about itself."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from bringup.settings import PATHS, Settings
from crawlers_core.files import Model, read_stored
from crawlers_core.spec import RobotSpec
from crawlers_core.world import Scene
from rl_agents.bundle import read_manifest
from rl_agents.catalogue import bundle_folder

RECORD = "trial.json"


class Trial(Model):
    format: Literal[1]
    started: datetime
    robot: str
    arguments: dict[str, Any]
    policy_sha256: str | None
    """Of a bundle's weights."""
    master_sha256: str | None = None
    """Of a hierarchy's master."""
    scene: dict[str, Any]
    """For PIRATE, the `course` as a course file has it."""


def describe_trial(settings: Settings, spec: RobotSpec, scene: Scene) -> Trial:
    bundle = bundle_folder(settings.policy) if settings.policy else None
    manifest = read_manifest(bundle) if bundle else None
    arguments = settings.model_dump()
    for name in PATHS:  # trials get shared, and where someone's files lie is no part of one
        if arguments[name] and Path(arguments[name]).is_absolute():
            arguments[name] = Path(arguments[name]).name
    return Trial(
        format=1,
        started=datetime.now(UTC),
        robot=spec.name,
        arguments=arguments,
        policy_sha256=manifest.sha256 if manifest else None,
        master_sha256=manifest.master_sha256 if manifest else None,
        scene=scene.record() if settings.simulated or settings.world else {},
    )


def read_trial(folder: Path) -> Trial:
    return read_stored(Trial, folder / RECORD)
