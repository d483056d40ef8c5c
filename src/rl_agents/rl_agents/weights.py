"""The two forms of a learned policy, as files: an ONNX network and a plain table. Neither can run code."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np

from crawlers_core.errors import InputError
from crawlers_core.state import Array

NETWORK, MASTER, TABLE = "policy.onnx", "master.onnx", "policy.csv"
INPUTS, OUTPUTS = ["observation", "memory"], ["action", "next_memory"]

Decide = Callable[[Array], Array]
"""From (N, k) observations to N actions."""


def table_file(table: Array) -> dict[str, bytes]:
    """A row for each observation. It scores each choice, and the highest is taken; or it is a continuous action."""
    np.savetxt(content := io.BytesIO(), table, fmt="%.17g", delimiter=",")
    return {TABLE: content.getvalue()}


def read_table(content: bytes, shape: tuple[int | None, int | None], source: Path) -> Array:
    try:
        table = np.loadtxt(io.StringIO(content.decode("utf-8-sig")), delimiter=",", ndmin=2)
    except ValueError as error:
        raise InputError(f"{source}: this is not a table of numbers: {error}") from None
    if table.shape != shape or not np.isfinite(table).all():
        raise InputError(
            f"{source}: policy.json describes {shape[0]} rows of {shape[1]} finite numbers, and this differs."
        )
    return table


class Table:
    def __init__(self, table: Array, chooses: bool) -> None:
        self._best = table.argmax(axis=1) if chooses else table

    def start(self, count: int) -> Decide:
        return lambda observations: self._best[observations[:, 0].astype(int)]


class Network:
    """One with an LSTM has a second input and output: its memory, which starts at 0."""

    def __init__(self, content: bytes, source: Path) -> None:
        import onnxruntime  # a table needs none of its 40 MB

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise InputError(f"{source}: this is not a network that ONNX Runtime can run: {error}") from None
        self._source, self._widths = source, [each.shape[-1] for each in self._session.get_inputs()]

    def check(self, observations: int, actions: int) -> Self:
        found = self._widths[0], self._session.get_outputs()[0].shape[-1]
        if found != (observations, actions):
            raise InputError(
                f"{self._source}: the network maps {found[0]} observations to {found[1]} actions, "
                f"but the terms in policy.json give {observations} and the robot takes {actions}. Export it again."
            )
        return self

    def start(self, count: int) -> Decide:
        """For the episodes of `count` robots."""
        memory = [np.zeros((count, width), dtype=np.float32) for width in self._widths[1:]]

        def decide(observations: Array) -> Array:
            given = dict(zip(INPUTS, [observations, *memory], strict=False))
            actions, *memory[:] = self._session.run(OUTPUTS[: len(given)], given)
            return actions

        return decide
