"""`crawl reproduce`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bringup.cli.learning import MOST_SEEDS, Ray
from crawlers_core.errors import InputError, unknown_name

Findings = tuple[dict[str, Any], list[dict[str, Any]], list[str]]
"""For results.json, for the page, and for the terminal."""


def _slar(out: Path, bar: Any, machines: Any, runs: int = 10, steps: int | None = None) -> Findings:
    from bringup.report import slar_thesis
    from crawlers_core.files import make_new_folder
    from rl_agents.experiments import slar

    if runs < 2:
        raise InputError("--runs must be 2 or more, for the learners to be compared.")
    make_new_folder(out)
    task = bar.add_task("runs", total=runs * (len(slar.RIVALS) + 1), note="")
    results = slar.reproduce(out, runs, steps, lambda: bar.advance(task), machines)
    return asdict(results), slar_thesis.sections(results, out), slar_thesis.verdicts(results)


def _pirate(out: Path, bar: Any, machines: Any, resume: bool = False, **wanted: Any) -> Findings:
    from bringup.console import console
    from bringup.report import pirate_thesis
    from crawlers_core.files import write_text
    from rl_agents.experiments import pirate

    plan = pirate.open_plan(out, wanted, resume)
    task = bar.add_task("runs", total=plan.runs * len(plan.conditions), note="")

    def finished(name: str) -> None:
        bar.advance(task)
        console.print(f"{bar.tasks[0].completed} of {bar.tasks[0].total}: {name}")

    try:
        results = pirate.reproduce(out, plan, finished, machines)
    except KeyboardInterrupt:
        console.print(f"Stopped. To go on: crawl reproduce pirate --out {out} --resume")
        raise
    write_text(out / "curves.svg", pirate_thesis.all_curves(results, out))
    sections = pirate_thesis.sections(results, out)
    verdicts = [f"{section['title']}. {section['notes'][0]}" for section in sections[1:]]
    return asdict(results) | {"plan": plan.model_dump()}, sections, verdicts


def reproduce(
    thesis: Annotated[str, Argument(help="slar or pirate")],
    out: Annotated[Path | None, Option(help="A new folder; such as slar-thesis, if not given.")] = None,
    runs: Annotated[
        int | None, Option(min=1, max=MOST_SEEDS, help="Seeds of each: 10 for slar and 3 for pirate, if not given.")
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Of the longest runs: 400,000 for slar and 1,000,000 for pirate, if not given.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="For pirate: go on with what is in OUT.")] = False,
    quick: Annotated[bool, Option("--quick", help="For pirate: only see that it all runs, in a minute.")] = False,
    ray: Ray = None,
) -> None:
    """Repeat a thesis's experiments, and write a page that compares."""
    from bringup.console import progress_bar
    from bringup.report.page import write_page
    from crawlers_core.files import unused_folder, write_text
    from rl_agents.machines import open_machines

    theses: dict[str, Any] = {"slar": _slar, "pirate": _pirate}
    if (thesis := thesis.lower()) not in theses:
        raise unknown_name("thesis", thesis, theses)
    if (resume or quick) and thesis == "slar":
        raise InputError("--resume and --quick are for pirate. SLAR's takes minutes; shorten it with --runs 2.")
    if resume and not out:
        raise InputError("--resume needs the folder to go on with. Add --out.")
    out = out or unused_folder(f"{thesis}-thesis")
    given = {"runs": runs, "steps": steps, "resume": resume, "quick": quick}
    given = {key: value for key, value in given.items() if value}
    with open_machines(ray) as machines, progress_bar() as bar:
        results, sections, verdicts = theses[thesis](out, bar, machines, **given)
    write_text(out / "results.json", json.dumps(results) + "\n")
    write_page(sections, out / "report.html")
    print(*verdicts, f"Open {out / 'report.html'}", sep="\n")
