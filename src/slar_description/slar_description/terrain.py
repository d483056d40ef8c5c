"""The ground: a square grid of heights that repeats without end, on a slope that rises along x."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from crawlers_core.errors import InputError, unknown_name
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array
from crawlers_core.world import Scene, World
from slar_description.legs import is_knee

# A terrain's table: these three numbers, then the heights row by row.
CELL, SIDE, GRADIENT, HEIGHTS = range(4)

TERRAINS = {"flat": (0.0, 0.0), "rough": (0.03, 0.0), "slope": (0.0, 10.0)}
"""The height of the bumps in metres, and the slope in degrees."""

BUMP_SPACING, BUMPS_A_SIDE, SMOOTH_SPACING = 0.15, 48, 0.6
MESH_EXTENT = (-3.0, 15.0), (-4.5, 4.5)
"""The part of the endless ground that a mesh covers, in x and in y. Smooth ground reaches twice as far."""


@dataclass(frozen=True)
class TerrainScene(Scene):
    @staticmethod
    def clearance() -> Any:
        from slar_description.ground import ground_clearance

        return ground_clearance

    def _grid(self) -> Array:
        """(X, Y, 3) the corners of the cells within the mesh's extent."""
        cell, side = self.table[CELL], int(self.table[SIDE])
        ends = np.round(np.multiply(MESH_EXTENT, 1 if side > 1 else 2) / cell).astype(int)
        i, j = np.meshgrid(*(np.arange(first, last + 1) for first, last in ends), indexing="ij")
        bumps = self.table[HEIGHTS:].reshape(side, side)[i % side, j % side]
        return np.stack([i * cell, j * cell, bumps + i * cell * self.table[GRADIENT]], axis=-1)

    def mesh(self) -> tuple[Array, Array]:
        grid = self._grid()
        index = np.arange(grid.size // 3).reshape(grid.shape[:2])
        first, along_x, along_y, last = index[:-1, :-1], index[1:, :-1], index[:-1, 1:], index[1:, 1:]
        triangles = [np.stack(corners, axis=-1) for corners in ((first, along_x, last), (first, last, along_y))]
        return grid.reshape(-1, 3), np.concatenate(triangles).reshape(-1, 3)

    def outline(self) -> list[Array]:
        grid = self._grid()
        return [*grid, *grid.swapaxes(0, 1)]


def terrain_world(spec: RobotSpec, name: str) -> World:
    """The bumps, and a few degrees of error in the first pose, are drawn from the seed."""
    if name.lower() not in TERRAINS:
        raise unknown_name("world", name, TERRAINS)
    bump_height, degrees = TERRAINS[name.lower()]
    slope = math.radians(degrees)
    cell, side = (BUMP_SPACING, BUMPS_A_SIDE) if bump_height else (SMOOTH_SPACING, 1)
    if spec.rail_height and (bump_height or slope):
        raise InputError(f"the rig's base cannot rise, so it needs the world flat, not {name}.")
    standing = is_knee(spec) * spec.measures["standing_knee"]
    height = spec.rail_height or spec.measures["standing_height"] + bump_height + 0.003

    def draw(seed: int) -> Scene:
        rng = np.random.default_rng(seed)
        return TerrainScene(
            base_position=height * np.array([-math.sin(slope), 0.0, math.cos(slope)]),
            base_orientation=np.array([0.0, -math.sin(slope / 2), 0.0, math.cos(slope / 2)]),
            joint_positions=standing + np.radians(rng.uniform(-2, 2, len(standing))),
            friction=0.8,
            table=np.concatenate([[cell, side, math.tan(slope)], rng.uniform(0, bump_height, side * side)]),
        )

    return draw
