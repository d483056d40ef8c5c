"""Stable-Baselines3 on the plain environments."""

import os
import time

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

VECTORS = {DummyVecEnv: 16, SubprocVecEnv: 4}
"""Each with its best number of environments for a core."""


def vector(kind, make):
    return kind([make] * VECTORS[kind] * len(os.sched_getaffinity(0)))


def steps_a_second(robots, spread, seconds):
    rng, steps = np.random.default_rng(0), 0
    robots.reset()
    started = time.perf_counter()
    while (took := time.perf_counter() - started) < seconds:
        robots.step(rng.normal(0, spread, (robots.num_envs, 12)).clip(-1, 1))
        steps += robots.num_envs
    return steps / took


def fastest_vector(make):
    """Whichever kind steps faster here."""
    vectors = sorted((vector(kind, make) for kind in VECTORS), key=lambda each: steps_a_second(each, 0.3, 1.5))
    vectors[0].close()
    return vectors[1]


class Learner:
    """With a recipe's own tuned settings and schedules, as far as stock PPO has them."""

    def __init__(self, robots, make, recipe, seed):
        torch.set_num_threads(1)
        self._make, self._settings, self._batch = make, recipe.learner, recipe.robots * recipe.learner.rollout
        settings, self._rate = recipe.learner, recipe.learner.learning_rate[0]
        self._model = PPO(
            "MlpPolicy",
            VecNormalize(robots, gamma=settings.discount),
            learning_rate=lambda _: self._rate,
            n_steps=self._batch // robots.num_envs,
            batch_size=settings.minibatch,
            n_epochs=settings.epochs,
            gamma=settings.discount,
            gae_lambda=settings.gae_lambda,
            policy_kwargs={"net_arch": settings.layers, "activation_fn": torch.nn.ELU},
            seed=seed,
            device="cpu",
        )
        self._model.policy.log_std.requires_grad_(False)

    def learn(self, progress):
        """One round. Gives the decisions so far."""
        self._rate = np.interp(progress, (0, 1), self._settings.learning_rate)
        self._model.policy.log_std.fill_(np.log(np.interp(progress, (0, 1), self._settings.exploration)))
        self._model.learn(self._batch, reset_num_timesteps=False, log_interval=None)
        return self._model.num_timesteps

    def scores(self, seeds):
        """With no exploration, in its own simulator."""
        robot, ends, normalised = self._make(), [], self._model.get_env().normalize_obs
        for seed in seeds:
            observation, info = robot.reset(options={"scene": seed})
            while not info:
                observation, *_, info = robot.step(self._model.predict(normalised(observation), deterministic=True)[0])
            ends.append(info)
        return {name: np.mean([end[name] for end in ends]) for name in ends[0]}
