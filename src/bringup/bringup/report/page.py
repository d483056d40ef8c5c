"""The report: a section for each trial or run."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from bringup.report import comparison, pipe_map
from bringup.report.animation import animation
from bringup.report.charts import chart, timeline
from bringup.scores import describe_scores
from bringup.trials import trial
from bringup.trials.recording import Recording, read_recording
from crawlers_core.errors import InputError
from crawlers_core.files import write_text
from rl_agents import bundle, run

MOST_EVENTS = 40
SIGNATURE = '<meta name="generator" content="crawlers">'
OPTIONAL_PARTS = dict.fromkeys(("folder", "table", "notes", "animation", "events"), "")


def _run_section(folder: Path) -> dict[str, Any]:
    record, checkpoint = run.read_record(folder), run.read_checkpoint(folder)
    facts = {
        "Decisions": f"{checkpoint.last('steps'):,.0f}",
        "Training time": f"{checkpoint.last('seconds'):.0f} s",
        "Seed": record.seed,
    }
    if (folder / bundle.MANIFEST).exists():
        facts |= describe_scores(bundle.read_manifest(folder).scores)
    curves = {name: np.array(values) for name, values in checkpoint.curves.items()}
    rewards = {name.removeprefix("reward/"): values for name, values in curves.items() if name.startswith("reward/")}
    charts = {}
    if curves:
        charts["Learning curve"] = chart(
            curves["steps"], {"speed": 1000 * curves["speed"]}, "decisions", "speed (mm/s)"
        )
        charts["Reward, exploration included"] = chart(curves["steps"], rewards, "decisions", "mean reward")
    return {"title": f"Training {record.name}", "facts": facts, "charts": charts}


def _turns(recording: Recording) -> dict[str, list[tuple[float, float]]]:
    """The start and the length of each stretch in which a sub-policy drove."""
    spans, end = defaultdict(list), float(recording.times[-1])
    for (start, name), (stop, _) in pairwise([*recording.sub_policies, (end, "")]):
        if name and stop > start:
            spans[name].append((start, stop - start))
    return dict(sorted(spans.items()))


def _trial_section(recording: Recording) -> dict[str, Any]:
    spec, arguments, times = recording.spec, recording.trial.arguments, recording.times
    # Sampled about once a second, so that the body's sway is not counted as travel.
    marks = np.unique(np.searchsorted(times, np.linspace(0, times[-1], int(times[-1]) + 2)))
    travelled = np.append(0, np.linalg.norm(np.diff(recording.base_positions[marks], axis=0), axis=1).cumsum())
    facts = {
        "Backend": arguments["backend"],
        "World": f"{arguments['world'] or 'default'}, seed {arguments['seed']}",
        "Duration": f"{times[-1]:.1f} s",
        "Path length": f"{travelled[-1]:.2f} m"
        + (" by dead reckoning" if recording.values.get("odom") == "dead reckoning" else ""),
    }
    if not recording.outline.size:
        del facts["World"]
    if "positions" in recording.values:
        facts["Joint angles"] = recording.values["positions"]
    hinges = np.flatnonzero(np.isfinite(spec.position_range[0]))
    angles = {spec.joint_names[i]: np.degrees(recording.joint_positions[:, i]) for i in hinges}
    charts = {
        "Travel": chart(times[marks], {"path": travelled}, "time (s)", "path length (m)"),
        "Joint angles": chart(times, angles, "time (s)", "degrees"),
    }
    if turns := _turns(recording):
        charts["Active sub-policy"] = timeline(turns, times[-1])
        facts |= {name: f"{sum(length for _, length in spans):.1f} s" for name, spans in turns.items()}
    return {
        "title": f"{spec.name.upper()} driven by {Path(arguments['policy'] or 'no policy').name}",
        "facts": facts,
        "charts": charts,
        "animation": animation(recording),
        "events": recording.events,
    }


def _sections(folder: Path, page: Path) -> list[dict[str, Any]]:
    if (folder / trial.RECORD).is_file():
        recording = read_recording(folder)
        return [
            {"folder": folder.resolve().name, **_trial_section(recording)},
            *pipe_map.sections(folder, recording, page),
        ]
    if (folder / run.RECORD).is_file():
        return [{"folder": folder.resolve().name, **_run_section(folder)}]
    raise InputError(f"{folder} is neither a trial nor a run: it holds no {trial.RECORD} and no {run.RECORD}.")


def _check_replaceable(path: Path) -> None:
    """An earlier report can be made again, and no other file can."""
    if path.exists():
        with path.open("rb") as existing:
            if SIGNATURE.encode() not in existing.read(1000):
                raise InputError(
                    f"{path} exists and is not a report, so it will not be overwritten. Choose another --out."
                )


def write_page(sections: Sequence[dict[str, Any]], path: Path) -> None:
    _check_replaceable(path)
    templates = Environment(loader=PackageLoader("bringup.report", "."), autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html").render(
        sections=[OPTIONAL_PARTS | section for section in sections], most_events=MOST_EVENTS
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, page)


def _members(folder: Path) -> list[Path]:
    """The runs that `crawl train --seeds` left in a folder, or else the folder itself."""
    return sorted(path.parent for path in folder.glob(f"seed-*/{run.RECORD}")) or [folder]


def _comparisons(folders: Sequence[Path], world: str | None, episodes: int) -> list[dict[str, Any]]:
    """One for each robot that has two or more recipes with exported runs."""
    by_robot: dict[str, dict[str, list[Path]]] = defaultdict(dict)
    names = [folder.resolve().name for folder in folders]
    for number, (folder, name) in enumerate(zip(folders, names, strict=True), 1):
        if runs := [each for each in _members(folder) if (each / bundle.MANIFEST).exists()]:
            label = name if names.count(name) == 1 else f"{name} ({number})"
            by_robot[bundle.read_manifest(runs[0]).robot][label] = runs
    return [comparison.section(groups, robot, world, episodes) for robot, groups in by_robot.items() if len(groups) > 1]


def write_report(folders: Sequence[Path], path: Path, world: str | None = None, episodes: int = 50) -> None:
    """`world` and `episodes` are what recipes are compared on."""
    try:
        _check_replaceable(path)  # before a map's course is written beside it
        sections = [each for folder in folders for member in _members(folder) for each in _sections(member, path)]
        write_page([*_comparisons(folders, world, episodes), *sections], path)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
