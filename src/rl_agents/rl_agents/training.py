"""The training loop: rounds of a learner, with checkpoints and curves, and a bundle at the end."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from crawlers_core.backend import Backend, Interrupted
from crawlers_core.errors import InputError
from crawlers_core.files import check_new_folder, make_new_folder
from crawlers_core.signals import StopRequest
from crawlers_core.state import Array
from rl_agents import bundle, run
from rl_agents.catalogue import bundle_folder
from rl_agents.environment import Environment
from rl_agents.export import export
from rl_agents.learners import make_learner
from rl_agents.recipe import PpoSettings, Recipe

CHECKPOINT_SECONDS = 10.0

Watch = Callable[[float, dict[str, float]], None]
"""Told the share of the run that is done, and the last round's figures."""


def _head_start(recipe: Recipe, policy: str) -> Array:
    """Another policy's Q-table, or the bytes of its sub-policies."""
    if recipe.learner.kind not in ("qtable", "model") and not recipe.hierarchy:
        raise InputError(
            f"--from is for a hierarchy and the learners qtable and model, and this recipe's is {recipe.learner.kind}."
        )
    if not (folder := bundle_folder(policy)):
        example = "pirate-hrl" if recipe.hierarchy else "slar-qtable"
        raise InputError(f"--from {policy}: a baseline has learned nothing. Start from a policy such as {example}.")
    manifest = bundle.read_manifest(folder)
    theirs, ours = (each.action.model_dump(exclude={"turn", "stuck"}) for each in (manifest, recipe))
    if recipe.hierarchy and (theirs, manifest.build) != (ours, recipe.spec().build):
        raise InputError(f"--from {policy}: its sub-policies, their limits or its build are not this recipe's.")
    start = (
        np.frombuffer(bundle.read_weights(folder, manifest), np.uint8)
        if recipe.hierarchy
        else bundle.read_q_table(folder)
    )
    if manifest.observations != recipe.observations:
        raise InputError(f"--from {policy}: its observations are not this recipe's.")
    return start


def _check_device(recipe: Recipe) -> None:
    if isinstance(recipe.learner, PpoSettings) and (device := recipe.learner.device) != "cpu":
        import torch

        if (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise InputError(f"device: PyTorch finds no {device} here. Set CRAWL_CUDA=1 for ./crawl, or use cpu.")


class _Curves:
    """Each round's figures, for the checkpoint and for TensorBoard."""

    def __init__(self, folder: Path, checkpoint: run.Checkpoint) -> None:
        self._curves, self._board = checkpoint.curves, EventFileWriter(str(folder / "tensorboard"), flush_secs=5)
        # TensorBoard then forgets what a killed run logged after its last checkpoint.
        start = SessionLog(status=SessionLog.START)
        self._board.add_event(Event(wall_time=time.time(), step=int(checkpoint.last("steps")) + 1, session_log=start))

    def add(self, figures: dict[str, float], steps: int, seconds: float) -> dict[str, float]:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in figures.items()]
        self._board.add_event(Event(wall_time=time.time(), step=steps, summary=Summary(value=values)))
        rounds, figures = len(self._curves.get("steps", ())), figures | {"steps": steps, "seconds": seconds}
        for figure in self._curves | figures:
            self._curves.setdefault(figure, [float("nan")] * rounds).append(figures.get(figure, float("nan")))
        return figures

    def close(self) -> None:
        self._board.close()


def train(
    recipe: Recipe,
    folder: Path,
    *,
    name: str = "recipe",
    seed: int = 0,
    minutes: float | None = None,
    resume: bool = False,
    backend: str = "mujoco",
    connect: Callable[[], AbstractContextManager[Backend]] | None = None,
    start_from: str | None = None,
    stop: StopRequest | None = None,
    watch: Watch = lambda progress, figures: None,
) -> bundle.Manifest:
    """Learn until the recipe's steps or the `minutes` are used up, or until `stop`, then export into `folder`.

    `connect` gives a live robot on `backend`, in place of simulated ones of the trainer's own.
    """
    started = time.monotonic()
    recipe.check_backend(backend)
    _check_device(recipe)
    record = run.new_record(recipe, name, seed, backend)
    if resume and (folder / run.RECORD).exists():
        run.check_same_run(folder, record)
        checkpoint, origin = run.read_checkpoint(folder), run.read_record(folder).started_from
    else:
        check_new_folder(folder, run.CURE)
        resume, checkpoint, origin = False, run.Checkpoint(), start_from and Path(start_from).resolve().name
    if start_from and origin != Path(start_from).resolve().name:
        raise InputError(f"{folder} did not start from {start_from}. Resume it without --from.")
    start = _head_start(recipe, start_from) if start_from else None
    steps_before, seconds_before = int(checkpoint.last("steps")), checkpoint.last("seconds")

    with ExitStack() as stack:
        if resume:
            stack.enter_context(run.held(folder))
        robots = stack.enter_context(ExitStack())
        # A resumed run must not meet the same scenes again.
        robot, own_seed = robots.enter_context(connect()) if connect else backend, seed + (steps_before << 32)
        environment = robots.enter_context(closing(Environment(recipe, backend=robot, seed=own_seed)))
        if not connect:  # so that a recipe that cannot run leaves no folder
            environment.restart()
        learner = make_learner(environment, start)
        if not resume:
            make_new_folder(folder, run.CURE)
            stack.enter_context(run.held(folder))
        record.model_copy(update={"started_from": origin}).write(folder)
        if checkpoint.learner:
            learner.restore(checkpoint.learner)
        curves = stack.enter_context(closing(_Curves(folder, checkpoint)))

        def progress() -> float:
            # A live robot's pauses do not count.
            used = environment.steps * recipe.action.period if connect else time.monotonic() - started
            by_time = used / (60 * minutes) if minutes else 0.0
            return min(1.0, max((steps_before + environment.steps) / recipe.steps, by_time))

        def save() -> float:
            run.Checkpoint(learner.checkpoint(), checkpoint.curves).write(folder)
            return time.monotonic()

        saved_at = save() if start_from else time.monotonic()
        while not (stop and stop.asked) and (progress() < 1 or not checkpoint.curves or learner.unfinished):
            with suppress(Interrupted):
                figures = learner.learn(progress())
                seconds = seconds_before + time.monotonic() - started
                watch(progress(), curves.add(figures, steps_before + environment.steps, seconds))
            # A real robot's steps are too dear to lose any.
            if connect or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                saved_at = save()
        save()
        files = learner.export()
        robots.close()
        return export(files, recipe, folder, seed, steps_before + environment.steps, backend)
