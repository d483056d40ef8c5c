"""One search's trials on Ray Tune, under asynchronous Hyperband. Import this only inside `private_ray`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ray import tune
from ray.tune.progress_reporter import TrialProgressCallback
from ray.tune.schedulers import ASHAScheduler

from crawlers_core.errors import InputError
from crawlers_core.signals import StopRequest
from rl_agents.tuning.trial import Mailbox, Trial


def _result(rung: float, speed: float) -> dict[str, float]:
    return {"decisions": rung, "speed": speed}


class Hyperband(ASHAScheduler):
    """Ray's ASHA, but a slow trial is asked to stop, and so leaves a whole run's folder."""

    def __init__(self, trials: Sequence[Trial], mailbox: Mailbox) -> None:
        first, steps = trials[0], trials[0].recipe["steps"]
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


def _why_broken(trial: Any) -> Exception:
    error = trial.get_pickled_error() or trial.get_error()
    if isinstance(cause := getattr(error, "cause", error), InputError | OSError):
        return cause
    reason = f"{type(cause).__name__}: {cause}".splitlines()[0][:200]
    return InputError(f"the trial {trial.config['trial']} broke off ({reason}). Add --resume to try it again.")


def run_trials(
    trials: Sequence[Trial], scratch: Path, mailbox: Mailbox, stop: StopRequest, ended: Callable[[Trial], None]
) -> None:
    """Run those that have no outcome yet."""
    waiting = {trial.name: trial for trial in trials if not trial.outcome()}

    def work(config: dict[str, Any], waiting: dict[str, Trial]) -> None:
        waiting[config["trial"]].run(mailbox, lambda rung, speed: tune.report(_result(rung, speed)))

    supervisor = _Supervisor(mailbox, stop, lambda name: ended(waiting[name]))
    tune.Tuner(
        tune.with_parameters(work, waiting=waiting),
        param_space={"trial": tune.grid_search(list(waiting))},
        tune_config=tune.TuneConfig(scheduler=Hyperband(trials, mailbox), reuse_actors=True),
        run_config=tune.RunConfig(
            name=trials[0].name,
            storage_path=str(scratch),
            stop=supervisor,
            callbacks=[supervisor, _Silence()],
            verbose=0,
        ),
    ).fit()
    if supervisor.broken and not stop.asked:
        raise _why_broken(supervisor.broken)
