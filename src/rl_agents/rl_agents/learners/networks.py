"""PPO's networks: fully connected, with or without convolutions or an LSTM before, and one for each sub-policy."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import gymnasium as gym
import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from rl_agents.learners.distribution import MixedDistribution
from rl_agents.learners.sb3_env import ADVICE, IMAGE, NUMBERS, ROUTE, Layout
from rl_agents.recipe import PpoSettings

TYPICAL_LOG_DEPTH = -2.3


def _layers(widths: Sequence[int], activation: type[nn.Module]) -> nn.Sequential:
    return nn.Sequential(*(part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())))


def _routed(parts: Sequence[Callable[[Tensor], Tensor]], route: Tensor, inputs: Tensor) -> Tensor:
    """Each row through the part that its one-hot `route` names."""
    if torch.compiler.is_exporting():  # a file's shapes must not depend on its data
        return torch.stack([part(inputs) * route[:, i, None] for i, part in enumerate(parts)]).sum(dim=0)
    rows = [column.nonzero()[:, 0] for column in route.T]
    outputs = torch.cat([part(inputs[own]) for part, own in zip(parts, rows, strict=True)])
    return outputs[torch.cat(rows).argsort()]


def _eye(side: int, features: int) -> nn.Module:
    """Two convolutions and a dense layer. Kernels that do not overlap keep it cheaper than the physics."""
    return nn.Sequential(
        nn.Unflatten(1, (1, side, side)),
        *(nn.Conv2d(1, 16, side // 8, side // 8), nn.ReLU(), nn.Conv2d(16, 32, 2, 2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(32 * 4 * 4, features), nn.ReLU()),
    )


class _Features(BaseFeaturesExtractor):
    """The route, what the eye makes of the image, and the numbers."""

    def __init__(self, space: gym.spaces.Dict, layout: Layout, features: int) -> None:
        super().__init__(space, layout.routes + features + math.prod(space[NUMBERS].shape or ()))
        side = math.isqrt(len(layout.image))
        self.eyes = nn.ModuleList(_eye(side, features) for _ in range(max(layout.routes, 1) if features else 0))

    def forward(self, parts: dict[str, Tensor]) -> Tensor:
        route, seen = parts.get(ROUTE), []
        if self.eyes:
            images = parts[IMAGE] - TYPICAL_LOG_DEPTH
            seen = [self.eyes[0](images) if route is None else _routed([*self.eyes], route, images)]
        return torch.cat([*([] if route is None else [route]), *seen, parts[NUMBERS]], dim=1)


class _Towers(nn.Module):
    """The actor sees the first `policy_width` features, and the critic sees all."""

    def __init__(self, policy_width: int, width: int, settings: PpoSettings) -> None:
        super().__init__()
        self._policy_width, layers, shared = policy_width, settings.layers, settings.shared_layer
        self.shared = _layers([width, shared], nn.ReLU) if shared else nn.Identity()
        self.actor = _layers([shared or policy_width, *layers], nn.Tanh if shared else nn.ELU)
        self.critic = _layers([shared or width, *layers], nn.Tanh if shared else nn.ELU)
        self.latent_dim_pi = self.latent_dim_vf = layers[-1]

    def forward_actor(self, features: Tensor) -> Tensor:
        return self.actor(self.shared(features[:, : self._policy_width]))

    def forward_critic(self, features: Tensor) -> Tensor:
        return self.critic(self.shared(features))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)


class _TowersByRoute(nn.Module):
    """Each route fills its own block of the output and leaves the others 0, so the heads' weights are its own too."""

    def __init__(self, towers: list[_Towers]) -> None:
        super().__init__()
        self.towers, self._towers = nn.ModuleList(towers), towers
        self.latent_dim_pi = self.latent_dim_vf = len(towers) * towers[0].latent_dim_pi

    def _in_blocks(self, parts: list[Callable[[Tensor], Tensor]], features: Tensor) -> Tensor:
        route = features[:, : len(parts)]
        return (route[:, :, None] * _routed(parts, route, features[:, len(parts) :])[:, None]).flatten(1)

    def forward_actor(self, features: Tensor) -> Tensor:
        return self._in_blocks([towers.forward_actor for towers in self._towers], features)

    def forward_critic(self, features: Tensor) -> Tensor:
        return self._in_blocks([towers.forward_critic for towers in self._towers], features)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)


class Policy(ActorCriticPolicy):
    def __init__(
        self, *arguments: Any, settings: PpoSettings, layout: Layout, branches: list[int], **options: Any
    ) -> None:
        self.settings, self.layout, self._branches = settings, layout, branches
        eye = {"layout": layout, "features": settings.image_features or 0}
        options |= {"features_extractor_class": _Features, "features_extractor_kwargs": eye}
        super().__init__(*arguments, **options)
        for head in (self.action_net, self.value_net) if layout.routes else ():
            head.bias.requires_grad_(False)  # it would be common to all routes

    def _build_mlp_extractor(self) -> None:
        settings, routes = self.settings, self.layout.routes
        seen = (settings.image_features or 0) + len(self.layout.numbers)
        widths = settings.lstm or seen, settings.lstm or self.features_dim - routes
        towers = [_Towers(*widths, settings) for _ in range(max(routes, 1))]
        self.mlp_extractor = _TowersByRoute(towers) if routes else towers[0]  # type: ignore[assignment]
        self.action_dist = MixedDistribution(self._branches, settings.persistence)


class TaughtPolicy(Policy):
    """Agreement with a teacher takes the entropy's place in Stable-Baselines3's loss."""

    only_imitates = True

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        values, log_chances, _ = super().evaluate_actions(obs, actions)
        # Where the teacher knows more than the policy can, it is far off. That must not outweigh the rest.
        misses = nn.functional.smooth_l1_loss(self.action_dist.mode(), obs[ADVICE], reduction="none", beta=0.2)
        return values, log_chances.detach() if self.only_imitates else log_chances, -misses.sum(dim=1)


class RecurrentPolicy(Policy, RecurrentActorCriticPolicy):
    """The LSTM comes between the features and the fully connected layers."""

    def __init__(self, *arguments: Any, settings: PpoSettings, **options: Any) -> None:
        options |= {"lstm_hidden_size": settings.lstm, "shared_lstm": True, "enable_critic_lstm": False}
        super().__init__(*arguments, settings=settings, **options)
