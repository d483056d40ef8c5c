"""Policies by the names that users give: a baseline, a shipped bundle, or a folder."""

from pathlib import Path

from crawlers_core import plugins
from crawlers_core.description import describe, load_spec
from crawlers_core.errors import InputError, unknown_name
from crawlers_core.spec import RobotSpec
from rl_agents.bundle import MANIFEST, BundlePolicy, read_manifest
from rl_agents.policy import Policy

SHIPPED = Path(__file__).parent / "policies"


def bundle_folder(name: str) -> Path | None:
    """Where a policy's files are; None for a baseline."""
    shipped = {path.parent.name: path.parent for path in SHIPPED.glob(f"*/{MANIFEST}")}
    names = [*shipped, *plugins.available("baseline")]
    folder = Path(name).parent if Path(name).name == MANIFEST else Path(name)
    if name.lower() in names:
        if (folder / MANIFEST).exists() and folder.resolve() != (SHIPPED / name).resolve():
            raise InputError(f"{name} is both a shipped policy and a folder here. Write ./{name} for the folder.")
        return shipped.get(name.lower())
    if (folder / MANIFEST).exists():
        return folder
    if folder.is_dir():
        raise InputError(f"{folder} holds no {MANIFEST}. If it is a run that was killed, finish it with --resume.")
    raise InputError(f"{unknown_name('policy', name, names)} Or give a run's or a bundle's folder.")


def robot_of(name: str) -> str:
    folder = bundle_folder(name)
    return read_manifest(folder).robot if folder else plugins.load("baseline", name.lower()).robot


def spec_to_drive(name: str, robot: str, build_file: str | Path | None) -> RobotSpec:
    """The given build. Images are resampled from any camera, so unless it says, their size is the policy's."""
    manifest = read_manifest(folder) if (folder := bundle_folder(name)) else None
    trained_on = manifest.build if manifest and manifest.robot == robot else {}
    return load_spec(robot, build_file, {key: value for key, value in trained_on.items() if key == "depth_pixels"})


def spec_for(name: str, build_file: Path | None = None) -> RobotSpec:
    """The robot to score a policy on: the given build, or else the one that it was trained on."""
    folder = bundle_folder(name)
    if build_file or not folder:
        return spec_to_drive(name, robot_of(name), build_file)
    manifest = read_manifest(folder)
    return describe(manifest.robot).spec(manifest.build, folder / MANIFEST)


def load_policy(name: str, spec: RobotSpec) -> Policy:
    """The policy, or an InputError that says why it does not fit `spec`."""
    if folder := bundle_folder(name):
        return BundlePolicy(spec, folder)
    if (robot := robot_of(name)) != spec.name:
        raise InputError(f"the policy {name} is for the robot {robot}, not {spec.name}.")
    return plugins.load("baseline", name.lower())(spec)
