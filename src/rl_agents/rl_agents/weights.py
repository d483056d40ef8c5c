"""The two forms of a learned policy, as files: an ONNX network and a plain table. Neither can run code."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np

from crawlers_core.errors import InputError
from crawlers_core.state import Array

NETWORK, TABLE = "policy.onnx", "policy.csv"
INPUT, OUTPUT = "observation", "action"

Decide = Callable[[Array], Array]
"""From (N, k) observations to N actions."""


def write_table(path: Path, table: Array) -> None:
    """A row for each observation. It scores each choice, and the highest is taken; or it is a continuous action."""
    np.savetxt(path, table, fmt="%.17g", delimiter=",")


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


def table_decider(table: Array, chooses: bool) -> Decide:
    best = table.argmax(axis=1) if chooses else table
    return lambda observations: best[observations[:, 0].astype(int)]


def network_decider(content: bytes, shape: tuple[int, int], source: Path) -> Decide:
    """`shape` is the number of observations and of actions."""
    import onnxruntime  # a table needs none of its 40 MB

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base
        raise InputError(f"{source}: this is not a network that ONNX Runtime can run: {error}") from None
    found = session.get_inputs()[0].shape[-1], session.get_outputs()[0].shape[-1]
    if found != shape:
        raise InputError(
            f"{source}: the network maps {found[0]} observations to {found[1]} actions, "
            f"but the terms in policy.json give {shape[0]} and the robot takes {shape[1]}. Export it again."
        )
    return lambda observations: session.run([OUTPUT], {INPUT: observations})[0]
