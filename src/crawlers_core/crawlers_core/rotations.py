"""Batched quaternion arithmetic (x, y, z, w), for loops where building a SciPy Rotation costs too much."""

import numpy as np

from crawlers_core.state import Array


def to_matrices(quaternions: Array) -> Array:
    """(N, 3, 3) from (N, 4). Columns are the body's axes in the world; row 2 is "up" in the body."""
    x, y, z, w = quaternions.T
    halves = [
        [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
    ]
    return 2 * np.array(halves).transpose(2, 0, 1)


def to_euler(matrices: Array) -> Array:
    """(..., 3) rad about the fixed x, y and z axes, in that order, from (..., 3, 3)."""
    (xx, _, _), (yx, _, _), (zx, zy, zz) = np.moveaxis(matrices, (-2, -1), (0, 1))
    return np.stack([np.arctan2(zy, zz), np.arctan2(-zx, np.hypot(xx, yx)), np.arctan2(yx, xx)], axis=-1)


def headings(quaternions: Array) -> Array:
    """(N,) rad from the world's x to the body's, about the vertical."""
    x, y, z, w = quaternions.T
    return np.arctan2(x * y + z * w, 0.5 - y * y - z * z)


def tipped_over(quaternions: Array) -> Array:
    """(N,) bool: more than 45° from upright."""
    x, y, _, _ = quaternions.T
    return 1 - 2 * (x * x + y * y) < np.cos(np.pi / 4)


def wrapped(angles: Array) -> Array:
    """The same angles, within ±π."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def into_body(matrices: Array, vectors_in_world: Array) -> Array:
    """(N, ..., 3) the same vectors in each body's frame."""
    return np.einsum("nji,n...j->n...i", matrices, vectors_in_world)


def multiply(first: Array, second: Array) -> Array:
    """(N, 4) the rotation `second` followed by `first`."""
    a, u, b, v = first[:, 3:], first[:, :3], second[:, 3:], second[:, :3]
    return np.hstack([a * v + b * u + np.cross(u, v), a * b - (u * v).sum(axis=1, keepdims=True)])


def from_euler(roll: float, pitch: float, yaw: float) -> Array:
    """(1, 4) from rad about the fixed x, y and z axes, in that order."""
    x, y, z = (
        np.append(axis * np.sin(angle / 2), np.cos(angle / 2))[None]
        for axis, angle in zip(np.eye(3), (roll, pitch, yaw), strict=True)
    )
    return multiply(z, multiply(y, x))


def unit(vectors: Array) -> Array:
    """(..., 3) of length 1, or 0 where they had none."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
