"""A trained actor as an ONNX file."""

import copy
import logging
import warnings
from typing import Any

import torch
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from rl_agents.learners.networks import Policy
from rl_agents.learners.sb3_env import IMAGE, NUMBERS, ROUTE
from rl_agents.weights import INPUTS, OUTPUTS


class _Actor(nn.Module):
    """From raw observations to clipped actions, so that no user of the file can forget either step."""

    def __init__(self, policy: Any, normaliser: VecNormalize) -> None:
        super().__init__()
        self._layout, self._largest, self._distribution = policy.layout, normaliser.clip_obs, policy.action_dist
        statistics: Any = normaliser.obs_rms[NUMBERS]
        width = len(self._layout.numbers)
        self.columns = nn.Buffer(torch.tensor(self._layout.numbers, dtype=torch.long))
        self.mean = nn.Buffer(torch.tensor(statistics.mean[:width], dtype=torch.float32))
        self.deviation = nn.Buffer(torch.tensor((statistics.var[:width] + normaliser.epsilon) ** 0.5).float())
        parts = policy.features_extractor, policy.mlp_extractor, policy.action_net
        self.features, self.towers, self.head = copy.deepcopy(parts)
        if policy.settings.lstm:
            self.cell = nn.LSTMCell(policy.features_dim, policy.settings.lstm)
            self.cell.load_state_dict({k.removesuffix("_l0"): v for k, v in policy.lstm_actor.state_dict().items()})

    def forward(self, observations: Tensor, memory: Tensor | None = None) -> tuple[Tensor, ...]:
        layout, numbers = self._layout, observations.index_select(1, self.columns)
        parts = {NUMBERS: ((numbers - self.mean) / self.deviation).clamp(-self._largest, self._largest)}
        parts |= {IMAGE: observations[:, layout.image.start : layout.image.stop]} if layout.image else {}
        parts |= {ROUTE: observations[:, -layout.routes :]} if layout.routes else {}
        features, kept = self.features(parts), []
        if memory is not None:
            features, cell = self.cell(features, memory.chunk(2, dim=1))
            kept = [torch.cat([features, cell], dim=1)]
        return self._distribution.likeliest(self.head(self.towers.forward_actor(features))), *kept


def actor_file(policy: Policy, normaliser: VecNormalize) -> bytes:
    widths = [policy.layout.width, *([2 * policy.settings.lstm] if policy.settings.lstm else [])]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Actor(policy, normaliser).cpu().eval(),
            tuple(torch.zeros(2, width) for width in widths),
            input_names=INPUTS[: len(widths)],
            output_names=OUTPUTS[: len(widths)],
            dynamic_shapes=({0: torch.export.Dim("robots")},) * len(widths),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for part in (model.graph, *model.graph.node):  # stack traces, with the trainer's own paths in them
        part.ClearField("metadata_props")
    return model.SerializeToString()
