"""A depth camera inside a pipe, computed from the pipe's table with no renderer.

Neighbouring rays meet the same pieces, so a square tile of them is traced in step. The loops over a tile are in
float32 and select rather than branch, which lets the compiler vectorise them. Lengths in them are measured from the
eye, so they stay precise far from the origin.
"""

import numpy as np
from numba import njit

from crawlers_core.errors import InputError
from crawlers_core.spec import Camera
from crawlers_core.state import Array
from crawlers_core.world import Scene
from pirate_description.centreline import Followers
from pirate_description.pipe import BEND_RADIUS, DEAD_END, LENGTH, RADIUS, START, TANGENT, TURN, WIDTH
from pirate_description.worlds import PipeScene

Vector = tuple[float, float, float]
SIDE = 8
TILE = SIDE * SIDE
MAX_HOPS = 60

# A plain literal would turn a loop's arithmetic into float64.
ZERO, ONE, TINY, NEVER, INFINITY = np.array([0, 1, 1e-15, 1e9, np.inf], dtype=np.float32)
LAST_HOP = np.float32(1e-6)  # m
SEAM = np.float32(1e-5)
"""Metres by which walls overlap, so that rounding lets no ray between them."""

# A tile's state is one flat array: constant offsets show the compiler that its fields do not overlap.
RAY, LOCAL_RAY = 0, 3 * TILE
"""Three fields each: the unit ray in the optical frame, and in the axes of `_axes`."""
HEADING, RANGE, LEAVE, EXIT, HOPPING = range(6 * TILE, 11 * TILE, TILE)
"""The way a ray is going along the pipe (1 or -1; 0 once it has ended) and how far it has come; the range and heading
at which it would leave this piece; and whether it has yet to find this piece's wall."""
STATE_SIZE = 11 * TILE

_compiled = njit(cache=True, fastmath={"contract"}, error_model="numpy", forceinline=True)


@_compiled
def _column(table: Array, start: int) -> Vector:
    return table[start], table[start + 1], table[start + 2]


@_compiled
def _ray(tile: Array, start: int) -> Vector:
    return tile[start], tile[start + TILE], tile[start + 2 * TILE]


@_compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_compiled
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_compiled
def _mix(p: float, a: Vector, q: float, b: Vector) -> Vector:
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]


@_compiled
def _single(value: float) -> float:
    return np.float32(value)  # type: ignore[return-value]


@_compiled
def _in_optical(rotation: Array, direction: Vector) -> Vector:
    x, y, z = direction
    return (
        _single(x * rotation[0] + y * rotation[3] + z * rotation[6]),
        _single(x * rotation[1] + y * rotation[4] + z * rotation[7]),
        _single(x * rotation[2] + y * rotation[5] + z * rotation[8]),
    )


@_compiled
def _plane(table: Array, row: int, eye: Vector, rotation: Array) -> tuple[Vector, float]:
    """A piece's first plane: its normal in the optical frame, and how far along that it is from the eye."""
    tangent, to_start = _column(table, row + TANGENT), _mix(1.0, _column(table, row + START), -1.0, eye)
    return _in_optical(rotation, tangent), _single(_dot(to_start, tangent))


@_compiled
def _axes(table: Array, row: int, eye: Vector) -> tuple[Vector, Vector, Vector, float, float]:
    """Ahead, outward and up where a piece's line or circle passes nearest the eye, and the eye's last two offsets."""
    tangent, turn, bend_radius = _column(table, row + TANGENT), _column(table, row + TURN), table[row + BEND_RADIUS]
    offset, up = _mix(1.0, eye, -1.0, _column(table, row + START)), _cross(tangent, turn)
    x, y = _dot(offset, tangent), bend_radius - _dot(offset, turn)
    from_axis = np.sqrt(x * x + y * y)
    sin, cos = (x / from_axis, y / from_axis) if bend_radius > 0 and from_axis > 0 else (0.0, 1.0)
    ahead, outward = _mix(cos, tangent, sin, turn), _mix(sin, tangent, -cos, turn)
    return ahead, outward, up, _single(sin * x + cos * y - bend_radius), _single(_dot(offset, up))


@_compiled
def _to_cylinder(tile: Array, eye_out: float, eye_up: float, radius: float) -> None:
    c = eye_out * eye_out + eye_up * eye_up - radius * radius
    for j in range(TILE):
        _, ray_out, ray_up = _ray(tile, LOCAL_RAY + j)
        a, b = max(ray_out * ray_out + ray_up * ray_up, TINY), eye_out * ray_out + eye_up * ray_up
        hit = (np.sqrt(max(b * b - a * c, ZERO)) - b) / a
        tile[RANGE + j] = hit if tile[HOPPING + j] else tile[RANGE + j]


@_compiled
def _leaving(a: float, b: float, c: float, entry: float) -> float:
    """The range beyond `entry` at which a t² + 2 b t + c turns positive, if there is one."""
    square = b * b - a * c
    root = np.sqrt(max(square, ZERO))
    hit = -c / (b + root) if b > ZERO else (root - b) / a
    return hit if (square >= ZERO) & (hit > entry - SEAM) else INFINITY


@_compiled
def _to_cone(tile: Array, eye_out: float, eye_up: float, radius: float, slope: float) -> None:
    """`radius` is the cone's where the eye is."""
    c = eye_out * eye_out + eye_up * eye_up - radius * radius
    for j in range(TILE):
        ray_ahead, ray_out, ray_up = _ray(tile, LOCAL_RAY + j)
        flare = slope * ray_ahead
        a, b = ray_out * ray_out + ray_up * ray_up - flare * flare, eye_out * ray_out + eye_up * ray_up - radius * flare
        hit = _leaving(a, b, c, tile[RANGE + j])
        tile[RANGE + j] = hit if tile[HOPPING + j] else tile[RANGE + j]


@_compiled
def _to_tee(tile: Array, table: Array, row: int, eye: Vector, rotation: Array) -> None:
    """With the run along x and the branch along y, the run's wall is where y ≤ |x|, and the branch's is the rest."""
    run, branch, radius = _column(table, row + TANGENT), _column(table, row + TURN), _single(table[row + RADIUS])
    side, offset = _cross(run, branch), _mix(1.0, eye, -1.0, _column(table, row + START))
    x, y, z = _single(_dot(offset, run) - 2 * radius), _single(_dot(offset, branch)), _single(_dot(offset, side))
    run, branch, side = _in_optical(rotation, run), _in_optical(rotation, branch), _in_optical(rotation, side)
    turns, common = table[row + BEND_RADIUS] > 0, z * z - radius * radius
    to_cap = _single(table[row + DEAD_END]) - (x if turns else y)
    for j in range(TILE):
        ray, entry = _ray(tile, RAY + j), tile[RANGE + j]
        dx, dy, dz = _dot(ray, run), _dot(ray, branch), _dot(ray, side)
        on_run = _leaving(dy * dy + dz * dz, y * dy + z * dz, y * y + common, entry)
        on_branch = _leaving(dx * dx + dz * dz, x * dx + z * dz, x * x + common, entry)
        on_run = on_run if y + on_run * dy <= abs(x + on_run * dx) + SEAM else INFINITY
        on_branch = on_branch if y + on_branch * dy >= abs(x + on_branch * dx) - SEAM else INFINITY
        closing = dx if turns else dy
        hit = min(on_run, on_branch, to_cap / closing if closing > ZERO else INFINITY)
        tile[RANGE + j] = hit if tile[HOPPING + j] else entry


@_compiled
def _to_torus(tile: Array, eye_out: float, eye_up: float, radius: float, curvature: float) -> None:
    """Hop to the far side of the inscribed ball: that never overshoots, and converges quadratically."""
    for _ in range(MAX_HOPS):
        any_hopping = False
        for j in range(TILE):
            ray_ahead, ray_out, ray_up = _ray(tile, LOCAL_RAY + j)
            hit, hopping = tile[RANGE + j], tile[HOPPING + j] != ZERO
            x, y, z = hit * ray_ahead, eye_out + hit * ray_out, eye_up + hit * ray_up
            u, v = curvature * x, ONE + curvature * y  # from the bend's axis, in bend radii
            from_axis = np.sqrt(u * u + v * v)
            # (from_axis - 1) / curvature, without the cancellation that would spoil gentle bends
            out = (u * x + v * y + y) / (from_axis + ONE)
            b = out * ((u * ray_ahead + v * ray_out) / from_axis) + z * ray_up
            hop = np.sqrt(max(b * b + (radius * radius - out * out - z * z), ZERO)) - b
            tile[RANGE + j] = hit + hop if hopping else hit
            hopping &= (hop > LAST_HOP) & (hit + hop <= tile[LEAVE + j])
            tile[HOPPING + j] = ONE if hopping else ZERO
            any_hopping |= hopping
        if not any_hopping:
            break


@_compiled
def _trace_piece(tile: Array, heading: float, table: Array, row: int, eye: Vector, rotation: Array, far: float) -> None:
    """Take the rays with this heading to a piece's wall, or else to one of its ends."""
    first, to_first = _plane(table, row, eye, rotation)
    last, to_last = _plane(table, row + WIDTH, eye, rotation)
    ahead, out, up, eye_out, eye_up = _axes(table, row, eye)
    ahead, out, up = _in_optical(rotation, ahead), _in_optical(rotation, out), _in_optical(rotation, up)
    for j in range(TILE):
        ray = _ray(tile, RAY + j)
        tile[LOCAL_RAY + j] = _dot(ray, ahead)
        tile[LOCAL_RAY + TILE + j] = _dot(ray, out)
        tile[LOCAL_RAY + 2 * TILE + j] = _dot(ray, up)
        through_first, through_last = _dot(ray, first), _dot(ray, last)
        back = to_first / through_first if through_first < ZERO else NEVER
        onward = to_last / through_last if through_last > ZERO else NEVER
        tile[LEAVE + j], tile[EXIT + j] = min(onward, back), ONE if onward < back else -ONE
        tile[HOPPING + j] = ONE if tile[HEADING + j] == heading else ZERO

    radius, bend_radius = _single(table[row + RADIUS]), table[row + BEND_RADIUS]
    slope = _single((table[row + WIDTH + RADIUS] - table[row + RADIUS]) / table[row + LENGTH])
    if table[row + DEAD_END] > 0:
        _to_tee(tile, table, row, eye, rotation)
    elif slope != 0:
        _to_cone(tile, eye_out, eye_up, radius - slope * to_first, slope)
    elif bend_radius == 0:
        _to_cylinder(tile, eye_out, eye_up, radius)
    else:
        _to_torus(tile, eye_out, eye_up, radius, _single(1 / bend_radius))

    for j in range(TILE):
        hit, leave, way, way_out = tile[RANGE + j], tile[LEAVE + j], tile[HEADING + j], tile[EXIT + j]
        here, in_sight = way == heading, leave * tile[RAY + 2 * TILE + j] <= far
        passes = here & (not hit <= leave)  # NaN passes too, and so sees nothing
        tile[RANGE + j] = (leave if in_sight else INFINITY) if passes else hit
        tile[HEADING + j] = way_out if passes & in_sight else ZERO if here else way


@_compiled
def _any_heading(tile: Array, heading: float) -> bool:
    found = False
    for j in range(TILE):
        found |= tile[HEADING + j] == heading
    return found


@_compiled
def _trace(tile: Array, table: Array, eye_row: int, eye: Vector, rotation: Array, far: float) -> None:
    """Sweep onward from the eye's piece, then back. A ray crosses a plane only once, so none turns round."""
    for j in range(TILE):
        tile[RANGE + j], tile[HEADING + j] = ZERO, ONE
    for heading, row, step in ((ONE, eye_row, WIDTH), (-ONE, eye_row - WIDTH, -WIDTH)):
        while row >= 0 and table[row + LENGTH] > 0 and _any_heading(tile, heading):
            _trace_piece(tile, heading, table, row, eye, rotation, far)
            row += step


@njit(cache=True, error_model="numpy")
def _render(
    tables: Array, rows: Array, ids: Array, eyes: Array, rotations: Array, rays: Array, near: float, far: float
) -> Array:
    """(len(ids), tiles * SIDE, tiles * SIDE) depths, from (tiles, tiles, 3 * TILE) rays."""
    tiles = len(rays)
    depths = np.empty((len(ids), tiles * SIDE, tiles * SIDE), dtype=np.float32)
    tile = np.empty(STATE_SIZE, dtype=np.float32)
    for image, i in enumerate(ids):
        table, eye, rotation = tables[i], _column(eyes[i], 0), rotations[i]
        for down, right in np.ndindex(tiles, tiles):
            for j in range(3 * TILE):
                tile[RAY + j] = rays[down, right, j]
            _trace(tile, table, rows[i], eye, rotation, far)
            for j in range(TILE):
                depth = tile[RANGE + j] * tile[RAY + 2 * TILE + j]
                missed = (tile[HEADING + j] != ZERO) | (depth > far)  # a ray that is still going left by an open end
                tile[RANGE + j] = INFINITY if missed else -INFINITY if depth < near else depth
            for v in range(SIDE):
                for u in range(SIDE):
                    depths[image, down * SIDE + v, right * SIDE + u] = tile[RANGE + v * SIDE + u]
    return depths


def _tiled_rays(camera: Camera) -> Array:
    """(tiles, tiles, 3 * TILE) unit rays. The last row and column repeat to fill their tiles."""
    rays, spare = camera.rays().reshape(camera.pixels, camera.pixels, 3), -camera.pixels % SIDE
    rays = np.pad(rays / np.linalg.norm(rays, axis=-1, keepdims=True), ((0, spare), (0, spare), (0, 0)), mode="edge")
    tiles = len(rays) // SIDE
    rays = rays.reshape(tiles, SIDE, tiles, SIDE, 3).transpose(0, 2, 4, 1, 3)
    return np.ascontiguousarray(rays.reshape(tiles, tiles, 3 * TILE), dtype=np.float32)


class PipeCamera:
    """One camera in each of N pipes. It sees the wall, and not the robot."""

    def __init__(self, camera: Camera, count: int) -> None:
        self._pixels, self._limits = camera.pixels, (np.float32(camera.near), np.float32(camera.far))
        self._eyes, self._ids, self._rays = Followers(count), np.arange(count), _tiled_rays(camera)

    def restart(self, index: int, scene: Scene) -> None:
        if not isinstance(scene, PipeScene):
            raise InputError("the mujoco backend has a depth camera for pipes only. Use backend gazebo.")
        self._eyes.restart(index, scene.pipe)

    def render(self, positions: Array, rotations: Array, ids: Array | slice = slice(None)) -> Array:
        """Images for robots `ids`, from every optical frame's (N, 3) position and (N, 9) rotation matrix."""
        eyes, poses = self._eyes, (np.array(positions), np.array(rotations))
        eyes.follow(positions)
        depths = _render(eyes.tables, eyes.rows, self._ids[ids], *poses, self._rays, *self._limits)
        return np.ascontiguousarray(depths[:, : self._pixels, : self._pixels])
