"""One search's trials on Ray Tune, under asynchronous Hyperband. Import this only once Ray is running."""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ray import tune
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.schedulers import ASHAScheduler

from crawlers_core.signals import StopRequest
from rl_agents.machines.cluster import explained
from rl_agents.machines.local import Machines
from rl_agents.tuning.trial import Mailbox, Trial


def _result(rung: float, speed: float) -> dict[str, float]:
    return {"decisions": rung, "speed": speed}


class Hyperband(ASHAScheduler):
    """Ray's ASHA, but a slow trial is asked to stop, and so leaves a whole run's folder."""

    def __init__(self, trials: Sequence[Trial], mailbox: Mailbox) -> None:
        first, steps = trials[0], trials[0].portable.recipe.steps
        super().__init__(
            time_attr="decisions",
            metric="speed",
            mode="max",
            max_t=steps,
            grace_period=min(first.rungs, default=steps),  # type: ignore[arg-type]
            reduction_factor=2,
            stop_last_trials=False,
        )
        self._mailbox = mailbox
        # The rungs of a resumed search are filled from its checkpoints.
        for trial in trials:
            earlier: Any = SimpleNamespace(trial_id=trial.name)
            self.on_trial_add(earlier, earlier)
            for rung, speed in trial.saved_speeds().items():
                super().on_trial_result(earlier, earlier, _result(rung, speed))

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        if super().on_trial_result(tune_controller, trial, result) == self.STOP:
            self._mailbox.stop(trial.config["trial"])
        return self.CONTINUE


class _Silence(TrialProgressCallback):
    """Without one of its kind, Tune adds one that prints whatever the verbosity."""

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        pass


class _Supervisor(tune.Callback, tune.Stopper):
    """After a stop request or an error, it waits for the running trials to save, and drops the others."""

    def __init__(self, mailbox: Mailbox, stop: StopRequest, ended: Callable[[str], None]) -> None:
        self._mailbox, self._stop, self._ended = mailbox, stop, ended
        self._saving: list[Any] | None = None
        self.broken: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its stopper

    def on_step_begin(self, iteration: int, trials: list[Any], **info: Any) -> None:
        if self._saving is None and (self._stop.asked or self.broken):
            self._mailbox.stop()
            self._saving = [trial for trial in trials if trial.status == trial.RUNNING]

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._ended(trial.config["trial"])

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self.broken = self.broken or trial

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._saving is not None and all(trial.is_finished() for trial in self._saving)


def run_trials(
    trials: Sequence[Trial], machines: Machines, scratch: Path, stop: StopRequest, ended: Callable[[Trial], None]
) -> None:
    """Run those that have no outcome yet."""
    waiting, mailbox = {trial.name: trial for trial in trials if not trial.outcome()}, Mailbox(scratch)

    def work(config: dict[str, Any], waiting: dict[str, Trial], machines: Machines) -> None:
        with machines.desk() as desk:
            waiting[config["trial"]].run(desk, mailbox, lambda rung, speed: tune.report(_result(rung, speed)))

    supervisor = _Supervisor(mailbox, stop, lambda name: ended(waiting[name]))
    tune.Tuner(
        tune.with_parameters(work, waiting=waiting, machines=machines),
        param_space={"trial": tune.grid_search(list(waiting))},
        tune_config=tune.TuneConfig(scheduler=Hyperband(trials, mailbox), reuse_actors=True),
        run_config=tune.RunConfig(
            name=trials[0].name,
            storage_path=str(scratch),
            stop=supervisor,
            failure_config=tune.FailureConfig(max_failures=machines.retries),
            callbacks=[supervisor, _Silence()],
            verbose=0,
        ),
    ).fit()
    if (broken := supervisor.broken) and not stop.asked:
        raise explained(broken.get_pickled_error() or broken.get_error(), f"the trial {broken.config['trial']}")
