"""PPO from Stable-Baselines3, and from sb3-contrib when there is an LSTM."""

import math
import warnings
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize

from crawlers_core.state import Array
from rl_agents.learners.base import Learner, scheduled
from rl_agents.learners.muon import Muon
from rl_agents.learners.networks import Policy, RecurrentPolicy, TaughtPolicy
from rl_agents.learners.onnx_actor import actor_file
from rl_agents.learners.problem import Problem
from rl_agents.learners.sb3_env import NUMBERS, ProblemVecEnv
from rl_agents.recipe import PpoSettings
from rl_agents.weights import NETWORK

# A last minibatch that is smaller does no harm, and the thesis's settings have one.
warnings.filterwarnings("ignore", "You have specified a mini-batch size")

IMITATION_RATES = {"adam": 2e-3, "muon": 1.5e-2}
"""The first learning rate of a policy that imitates."""
ANCHOR = 0.3
"""The weight of imitation when learning by reward begins."""


class Ppo(Learner):
    def __init__(self, settings: PpoSettings, problem: Problem) -> None:
        # Idle torch threads spin and starve the physics, and one thread gives a seed one result.
        torch.set_num_threads(1)
        self._settings, self._problem, self._rate = settings, problem, settings.learning_rate[0]
        robots = ProblemVecEnv(problem, bool(settings.image_features), settings.privileged, bool(settings.imitation))
        self._robots = robots
        self._batch = settings.rollout * robots.num_envs
        self.normaliser = VecNormalize(robots, gamma=settings.discount, norm_obs_keys=[NUMBERS])
        self.model = (RecurrentPPO if settings.lstm else PPO)(
            RecurrentPolicy if settings.lstm else TaughtPolicy if settings.imitation else Policy,  # type: ignore[arg-type]
            self.normaliser,
            learning_rate=lambda _: self._rate,
            n_steps=settings.rollout,
            batch_size=min(settings.minibatch, self._batch),
            n_epochs=settings.epochs,
            gamma=settings.discount,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip,
            ent_coef=settings.entropy,
            policy_kwargs={
                "settings": settings,
                "layout": robots.layout,
                "branches": problem.branches,
                "log_std_init": math.log(settings.exploration[0]),
                "optimizer_class": Muon if settings.optimiser == "muon" else torch.optim.Adam,
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
            seed=int(problem.environment.rng.integers(2**31)),
            device=settings.device,
        )
        self.model.set_logger(Logger(None, []))
        self._policy: Any = self.model.policy
        self._policy.log_std.requires_grad_(settings.learn_exploration)

    def _imitate(self, progress: float, until: float, ceased: float) -> None:
        """The policy drives throughout, so it is taught in the states that its own mistakes lead to."""
        self._policy.only_imitates, self._robots.advised = progress < until, progress < max(until, ceased)
        if progress < until:
            first = IMITATION_RATES[self._settings.optimiser]
            self._rate, self.model.ent_coef = scheduled((first, self._rate), progress / until), 1.0
        else:
            self.model.ent_coef = ANCHOR * (ceased - progress) / (ceased - until) if progress < ceased else 0.0

    def learn(self, progress: float) -> dict[str, float]:
        self._rate = scheduled(self._settings.learning_rate, progress)
        if self._settings.imitation:
            self._imitate(progress, *self._settings.imitation)
        if not self._settings.learn_exploration:
            self._policy.log_std.fill_(math.log(scheduled(self._settings.exploration, progress)))
        self.model.learn(self._batch, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        logged = self.model.logger.name_to_value
        names = "approx_kl", "explained_variance", "entropy_loss", *["std"] * (0 in self._problem.branches)
        figures = {f"ppo/{name}": float(logged[f"train/{name}"]) for name in names}
        if self._settings.imitation:
            missed = figures.pop("ppo/entropy_loss")
            figures |= {"imitation_loss": missed} if self._robots.advised else {}
        return self._problem.take_means() | figures

    def _statistics(self) -> dict[str, Any]:
        return {"observations": self.normaliser.obs_rms[NUMBERS], "returns": self.normaliser.ret_rms}

    def checkpoint(self) -> dict[str, Array]:
        arrays = {f"network/{name}": value.cpu().numpy() for name, value in self._policy.state_dict().items()}
        for name, parameter in self._policy.named_parameters():
            moments = self._policy.optimizer.state.get(parameter, {})
            arrays |= {f"optimiser/{name}/{moment}": value.cpu().numpy() for moment, value in moments.items()}
        for name, statistics in self._statistics().items():
            arrays |= {f"{name}/{field}": np.asarray(getattr(statistics, field)) for field in ("mean", "var", "count")}
        return arrays

    def restore(self, checkpoint: dict[str, Array]) -> None:
        network, optimiser = {}, self._policy.optimizer.state_dict()
        places = {name: place for place, (name, _) in enumerate(self._policy.named_parameters())}
        for key, array in checkpoint.items():
            group, *names = key.split("/")
            if group == "network":
                network[names[0]] = torch.tensor(array)
            elif group == "optimiser":
                optimiser["state"].setdefault(places[names[0]], {})[names[1]] = torch.tensor(array)
            else:
                setattr(self._statistics()[group], names[0], array)
        self._policy.load_state_dict(network)
        self._policy.optimizer.load_state_dict(optimiser)

    def export(self) -> dict[str, bytes]:
        return {NETWORK: actor_file(self._policy, self.normaliser)}
