"""The map of the pipe that a PIRATE went through: a section of the report, and a course file."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bringup.report.charts import image
from bringup.trials.onboard import read_onboard
from bringup.trials.recording import Recording
from crawlers_core.files import to_yaml, write_text
from pirate_description.course import MAX_SEGMENTS
from pirate_description.fittings import Fitting, fittings
from pirate_description.pipe import DEAD_END, DISTANCE, RADIUS, Pipe, tee_axes
from pirate_description.survey import survey

HEADER = "# Surveyed by crawl report from a trial's onboard sensors. The friction was not measured.\n"
MOST_LABELS = 30
TITLE = "The pipe, from the robot's own sensors"


def _mark(axes: Any, listed: list[Fitting], points: Any) -> None:
    for number, (fitting, point) in enumerate(zip(listed, points, strict=True), 1):
        axes.plot(*point[:, None], {"bend": "oC0", "reducer": "DC2"}.get(fitting.kind, "sC3"), markersize=5)
        if len(listed) <= MOST_LABELS:
            axes.text(*point, f"  {number}", verticalalignment="bottom")


def _draw_centreline(figure: Figure, pipe: Pipe, listed: list[Fitting]) -> None:
    axes: Any = figure.add_subplot(projection="3d")
    points = pipe.frames(pipe.stations(pipe.length, 0.2))[0]
    axes.plot(*points.T, color="0.25", linewidth=2.5)
    for row in pipe.table[pipe.table[:, DEAD_END] > 0]:
        centre, _, _, dead = tee_axes(row)
        axes.plot(*np.column_stack([centre, centre + row[DEAD_END] * dead]), ":C3", linewidth=2)
    axes.text(*points[0], " entry")
    _mark(axes, listed, pipe.frames(np.array([each.distance for each in listed]))[0])
    # A cube, so that angles look right.
    middle, half = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0).max() / 2
    axes.set(**{f"{name}lim": (at - half, at + half) for name, at in zip("xyz", middle, strict=True)})
    axes.set(xlabel="x (m)", ylabel="y (m)", zlabel="height (m)")
    axes.set_box_aspect((1, 1, 1), zoom=0.85)


def _draw_diameter(figure: Figure, pipe: Pipe, listed: list[Fitting]) -> None:
    axes, diameters = figure.subplots(), 2000 * pipe.table[:, RADIUS]
    axes.plot(pipe.table[:, DISTANCE], diameters, color="0.25")
    distances = np.array([each.distance for each in listed])
    _mark(axes, listed, np.column_stack([distances, 2000 * pipe.radii(distances)]))
    axes.set(xlabel="distance (m)", ylabel="diameter (mm)", ylim=(diameters.min() - 10, diameters.max() + 10))


def _in_words(fitting: Fitting) -> list[str]:
    angles = ["" if fitting.direction is None else f"{angle:g}°" for angle in (fitting.angle, fitting.direction)]
    return [f"{fitting.distance:.2f} m", fitting.kind, f"{1000 * fitting.diameter:.0f} mm", *angles]


def _write_course(pipe: Pipe, stem: Path) -> Path:
    """Under a name that is free or holds the same, since users edit these."""
    text = HEADER + to_yaml(pipe.course.as_file())
    names = (Path(f"{stem}{f'-{number}' * (number > 1)}.course.yaml") for number in itertools.count(1))
    path = next(path for path in names if not path.exists() or path.read_bytes() == text.encode())
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, text)
    return path


def sections(folder: Path, recording: Recording, page: Path) -> list[dict[str, Any]]:
    """One for a PIRATE. Its course is written beside the page."""
    spec, namespace = recording.spec, recording.trial.arguments.get("namespace") or ""
    if spec.name != "pirate":
        return []
    states, name = read_onboard(folder, namespace, spec), folder.resolve().name
    if not (states and (pipe := survey(spec, states))):
        why = "the robot did not drive 0.2 m ahead while clamped" if states else "it needs the IMU and the depth camera"
        return [{"title": TITLE, "folder": name, "facts": {}, "charts": {}, "notes": [f"There is no map: {why}."]}]
    listed, notes = fittings(pipe), []
    if crossing := pipe.crossing():
        notes.append(
            "Segments {} and {} run into each other as mapped. Edit the course to rehearse it.".format(*crossing)
        )
    if len(pipe.course.segments) == MAX_SEGMENTS:
        notes.append(f"The map ends at a course's limit of {MAX_SEGMENTS} segments.")
    rows = [[number, *_in_words(each)] for number, each in enumerate(listed, 1)]
    size = 5.2, 4.2
    section = {
        "title": TITLE,
        "notes": notes,
        "folder": name,
        "facts": {"Length": f"{pipe.length:.2f} m", "Course file": _write_course(pipe, page.parent / name).name},
        "table": rows and [["", "Distance", "Fitting", "Diameter after", "Turn", "Direction"], *rows],
        "charts": {
            "Centreline": image(lambda figure: _draw_centreline(figure, pipe, listed), size),
            "Diameter": image(lambda figure: _draw_diameter(figure, pipe, listed), size),
        },
    }
    return [section]
