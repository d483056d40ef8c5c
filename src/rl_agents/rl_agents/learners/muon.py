"""Muon (Jordan and others, 2024): momentum whose directions are all made equally long.

A robot's readings are much alike from pixel to pixel and from one moment to the next. Adam learns slowly from the small
differences between them, which is where a tee shows. PyTorch's own Muon computes in bfloat16, which most CPUs emulate.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM, NARROWEST = 0.9, 32
"""A matrix with a side shorter than `NARROWEST`, such as a head, is left to Adam."""
QUINTIC, ITERATIONS = (3.4445, -4.775, 2.0315), 5
ADAM_STEP = 0.2
"""The RMS of a typical step of Adam's, in learning rates."""


def orthogonalised(matrix: Tensor) -> Tensor:
    """With every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    (a, b, c), matrix = QUINTIC, matrix / (matrix.norm() + 1e-12)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Adam):
    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is not None and weights.ndim == 2 and min(weights.shape) >= NARROWEST:
                # Adam's own names, so that it can load this state.
                state = self.state[weights] = self.state[weights] or {"step": torch.zeros(())}
                mean = state.setdefault("exp_avg", torch.zeros_like(weights)).lerp_(weights.grad, 1 - MOMENTUM)
                direction = orthogonalised(weights.grad.lerp(mean, MOMENTUM))
                weights.sub_(direction, alpha=group["lr"] * ADAM_STEP * max(weights.shape) ** 0.5)
                weights.grad = None
        return super().step(closure)
