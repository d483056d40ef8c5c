"""From a learner's files to a scored bundle."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from crawlers_core.description import load_world
from crawlers_core.files import replacing
from crawlers_core.spec import RobotSpec
from rl_agents import bundle
from rl_agents.calibration import measure_response
from rl_agents.evaluation import evaluate
from rl_agents.recipe import Recipe
from rl_agents.response import Response
from rl_agents.weights import MASTER

SCORED_EPISODES, SCORED_SEED = 20, 1_000_000
SLOWEST = 0.01
"""m/s: the full speed of a policy that gets nowhere, so that a `cmd_vel` still has a scale."""


def _commit() -> str | None:
    """The checkout's commit, if crawlers runs from one."""
    root = Path(__file__).resolve().parents[3]
    if not (root / ".git").exists() or not (root / "crawl").exists():
        return None
    described = subprocess.run("git describe --always --dirty", shell=True, cwd=root, capture_output=True, text=True)
    return described.stdout.strip() or None


def _with_response(manifest: bundle.Manifest, spec: RobotSpec, folder: Path) -> bundle.Manifest:
    def responding(response: Response) -> bundle.Manifest:
        return manifest.model_copy(update={"action": manifest.action.model_copy(update={"response": response})})

    return responding(measure_response(lambda response: bundle.BundlePolicy(spec, folder, responding(response))))


def export(
    files: Mapping[str, bytes], recipe: Recipe, folder: Path, seed: int, steps: int, backend: str = "mujoco"
) -> bundle.Manifest:
    """Write the bundle, then score it as exported on scenes that training never draws."""
    spec = recipe.spec()
    # A gait's full speed is whatever it turns out to be.
    known_speed = spec.top_cmd_vel[0] if recipe.told_cmd_vel else spec.measures.get("rim_speed")
    for name, content in files.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
    weights = next(iter(files))
    manifest = bundle.Manifest.model_validate(
        {
            "observations": recipe.observations,
            "action": recipe.action,
            "format": 1,
            "robot": spec.name,
            "build": spec.build,
            "joints": spec.joint_names,
            "sensors": recipe.needed_sensors,
            "absolute_pose": "odom" in recipe.needed_sensors,
            "control_rate": 1 / recipe.action.period,
            "full_speed": known_speed or SLOWEST,
            "weights": weights,
            "sha256": bundle.digest(files[weights]),
            "master_sha256": bundle.digest(files[MASTER]) if MASTER in files else None,
            "recipe": recipe.stored(),
            "backend": backend,
            "seed": seed,
            "steps": steps,
            "commit": _commit(),
            "scores": {},
        }
    )
    manifest.write(folder)
    if recipe.steers:
        manifest = _with_response(manifest, spec, folder)
    world = recipe.worlds[0]
    scores = evaluate(
        bundle.BundlePolicy(spec, folder, manifest), load_world(spec, world), SCORED_EPISODES, SCORED_SEED
    )
    scored = {"world": Path(world).name, "backend": "mujoco", "seed": SCORED_SEED, **scores}
    full_speed = known_speed or max(scores["speed"], SLOWEST)
    manifest = manifest.model_copy(update={"scores": scored, "full_speed": full_speed})
    manifest.write(folder)
    return manifest
