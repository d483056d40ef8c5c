"""A distribution over actions of which some numbers are continuous and others are choices."""

import math
from collections.abc import Sequence
from typing import Any, Self

import torch
from stable_baselines3.common.distributions import DiagGaussianDistribution
from torch import Tensor, nn


class MixedDistribution(DiagGaussianDistribution):
    """Independent Gaussians and categoricals. A network gives the means, and then each choice's logits.

    It extends the Gaussian because Stable-Baselines3 builds a policy's head by its distribution's class.
    """

    def __init__(self, branches: Sequence[int], persistence: float = 0.0) -> None:
        super().__init__(len(branches))
        self._persistence, self._noise = persistence, torch.zeros(0)
        self._continuous = [place for place, choices in enumerate(branches) if not choices]
        self._discrete = [place for place, choices in enumerate(branches) if choices]
        self._order = [(self._continuous + self._discrete).index(place) for place in range(len(branches))]
        self._most = max(branches)
        self._absent = [[0.0] * branches[i] + [-1e9] * (self._most - branches[i]) for i in self._discrete]

    def proba_distribution_net(self, latent_dim: int, log_std_init: float = 0.0) -> tuple[nn.Module, nn.Parameter]:
        head = nn.Linear(latent_dim, len(self._continuous) + len(self._discrete) * self._most)
        return head, nn.Parameter(torch.full((len(self._continuous),), float(log_std_init)))

    def _split(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """(N, continuous) means and (N, discrete, most choices) logits."""
        shape = len(self._discrete), self._most
        logits = outputs[:, len(self._continuous) :].reshape(outputs.shape[0], *shape)
        return outputs[:, : len(self._continuous)], logits + outputs.new_tensor(self._absent).reshape(shape)

    def _joined(self, numbers: Tensor, scores: Tensor) -> Tensor:
        if not self._discrete:
            return numbers
        choices = scores.argmax(dim=2).to(numbers.dtype)
        return torch.cat([numbers, choices], dim=1)[:, self._order] if self._continuous else choices

    def likeliest(self, outputs: Tensor) -> Tensor:
        """The action of an exported policy."""
        means, logits = self._split(outputs) if self._discrete else (outputs, outputs)
        return self._joined(means.clamp(-1, 1), logits)

    def proba_distribution(self, mean_actions: Tensor, log_std: Tensor) -> Self:
        self._means, logits = self._split(mean_actions)
        self._log_std, self._log_chances = log_std, logits.log_softmax(dim=2)
        return self

    def sample(self) -> Tensor:
        kept, noise = self._persistence, torch.randn_like(self._means)
        self._noise = kept * self._noise + math.sqrt(1 - kept**2) * noise if self._noise.shape == noise.shape else noise
        numbers = self._means + self._log_std.exp() * self._noise
        return self._joined(numbers, self._log_chances - torch.empty_like(self._log_chances).exponential_().log())

    def mode(self) -> Tensor:
        return self._joined(self._means, self._log_chances)

    def log_prob(self, actions: Tensor) -> Tensor:
        errors = (actions[:, self._continuous] - self._means) / self._log_std.exp()
        densities = -errors.square() / 2 - self._log_std - math.log(2 * math.pi) / 2
        chances = self._log_chances.gather(2, actions[:, self._discrete, None].long())
        return densities.sum(dim=1) + chances.sum(dim=(1, 2))

    def entropy(self) -> Any:
        gaussian = (self._log_std + math.log(2 * math.pi * math.e) / 2).sum()
        return gaussian - (self._log_chances.exp() * self._log_chances).sum(dim=(1, 2))
