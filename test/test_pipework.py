"""Reducers and tees: the analytic wall and camera against the mesh that Gazebo gets."""

import ctypes

import mujoco
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from crawlers_core.description import load_spec, load_world
from crawlers_core.errors import InputError
from pirate_description import wall
from pirate_description.pipe import DEAD_END, DISTANCE, RADIUS, tee_axes
from pirate_description.worlds import place
from rl_agents.catalogue import load_policy
from rl_agents.evaluation import evaluate
from sim_drivers.mujoco.backend import MujocoBackend
from sim_drivers.mujoco.pipe_camera import PipeCamera
from support import make_pipe, ray_caster, start

REDUCER = {"reducer": {"diameter": 0.08, "length": 0.1}}
PIPES = {
    "branch": (0.5, {"tee": {"direction": 37, "take": "branch"}}, 0.3),
    "through": (0.5, {"tee": {"direction": -110, "take": "through"}}, 0.3),
    "reducers": (0.5, REDUCER, 0.1, {"reducer": {"diameter": 0.12, "length": 0.15}}, 0.2),
    "all": (
        0.5,
        REDUCER,
        {"tee": {"take": "through"}},
        {"tee": {"direction": 200, "take": "branch"}},
        (45, 0.1, 0),
        0.2,
    ),
}
COURSE = """\
diameter: 0.10
segments:
  - straight: 0.8
  - reducer: {diameter: 0.08, length: 0.15}
  - straight: 0.5
  - tee: {direction: 90, take: branch}
  - straight: 0.8
"""


def inside(pipe, rng, count):
    """Points near the axes, dead ends included, each with its distance along the centreline."""
    distances = rng.uniform(0.4, pipe.length - 0.08, count)
    points = pipe.frames(distances)[0]
    for i, row in zip(range(count // 2), np.resize(pipe.table[pipe.table[:, DEAD_END] > 0], (count, 14)), strict=False):
        if row[DEAD_END]:
            centre, _, _, dead = tee_axes(row)
            points[i], distances[i] = (
                centre + dead * rng.choice([0.05, 0.9]) * rng.random() * row[DEAD_END],
                row[DISTANCE],
            )
    directions = Rotation.random(count, rng).apply([1, 0, 0])
    return points + directions * rng.uniform(0, 0.5, (count, 1)) * pipe.table[:, RADIUS].min(), distances


def to_mesh(triangles, point):
    """The way from a point to the nearest of all the triangles' nearest points."""
    near = triangles[np.linalg.norm(triangles.mean(axis=1) - point, axis=1) < 0.2]
    ways = trimesh.triangles.closest_point(near, np.tile(point, (len(near), 1))) - point
    return ways[np.linalg.norm(ways, axis=1).argmin()]


@pytest.mark.parametrize("name", PIPES)
def test_the_mesh_is_open_only_at_the_two_ends_and_faces_inward(name):
    pipe = make_pipe(*PIPES[name])
    mesh = trimesh.Trimesh(*wall.mesh(pipe))
    assert len(trimesh.grouping.group_rows(mesh.edges_sorted, require_count=1)) == 2 * wall.SIDES
    assert mesh.is_winding_consistent
    assert mesh.area_faces.min() > 1e-8
    assert mesh.face_normals[0, 1:] @ mesh.triangles_center[0, 1:] < 0


@pytest.mark.parametrize("name", PIPES)
def test_the_clearance_is_the_distance_to_the_mesh(pirate, name):
    scene, doubles = place(pirate, make_pipe(*PIPES[name]), 0), ctypes.POINTER(ctypes.c_double)
    triangles, normal, hint = trimesh.Trimesh(*scene.mesh()).triangles, np.zeros(3), np.zeros(1)
    table, kept, towards = (array.ctypes.data_as(doubles) for array in (scene.table, hint, normal))
    for point in inside(scene.pipe, np.random.default_rng(0), 80)[0]:
        clearance = scene.clearance().ctypes(table, kept, *point, towards)
        assert clearance == pytest.approx(np.linalg.norm(to_mesh(triangles, point)), abs=8e-4)
        assert np.linalg.norm(to_mesh(triangles, point + clearance * normal)) < 8e-4


def test_a_link_that_lies_over_a_tees_edge_touches_it_where_the_mesh_says(pirate):
    scene = place(pirate, make_pipe(0.5, {"tee": {"direction": 180, "take": "branch"}}, 0.6), roll=0)
    backend, triangles = MujocoBackend(pirate), trimesh.Trimesh(*scene.mesh()).triangles
    start(backend, scene)
    model, data, rng = backend.model, backend.batch.get_data(0), np.random.default_rng(0)
    [geom] = np.flatnonzero(model.geom_bodyid == model.body("front_inner").id)
    radius, half_length, _ = model.geom_size[geom]
    triangles = triangles[np.linalg.norm(triangles - [0.55, 0, -0.05], axis=2).min(axis=1) < 0.03]
    for _ in range(12):
        pitch, turn = rng.uniform(0.3, 1.2), rng.uniform(-0.3, 0.3)
        rotation = Rotation.from_euler("yz", [pitch, turn])
        data.qpos[:3], data.qpos[3:7], data.qpos[7:] = 0, rotation.as_quat(scalar_first=True), 0
        mujoco.mj_kinematics(model, data)
        axis, up = rotation.apply([[1, 0, 0], [0, 0, 1]])
        middle = [0.55, 0, -0.05] + up * (radius - 0.002) + axis * half_length * rng.uniform(-0.9, 0.9)
        data.qpos[:3] = middle - data.geom_xpos[geom]
        mujoco.mj_fwdPosition(model, data)
        [gap] = [contact.dist for contact in data.contact if geom in contact.geom]
        along = middle + np.linspace(-half_length, half_length, 29)[:, None] * axis
        assert gap == pytest.approx(min(np.linalg.norm(to_mesh(triangles, p)) for p in along) - radius, abs=4e-4)


@pytest.mark.parametrize("name", PIPES)
def test_the_camera_agrees_with_ray_casts(name):
    spec, pipe = load_spec("pirate", base={"depth_field_of_view": 90}), make_pipe(*PIPES[name])
    cast, camera, rng = ray_caster(*wall.mesh(pipe)), PipeCamera(spec.camera, 1), np.random.default_rng(1)
    camera.restart(0, place(spec, pipe, 0))
    ours, theirs = [], []
    for eye, facing in zip(inside(pipe, rng, 100)[0], Rotation.random(100, rng).as_matrix(), strict=True):
        ours += camera.render(eye[None], facing.reshape(1, 9)).ravel().tolist()
        theirs += [cast(eye, facing @ ray) for ray in spec.camera.rays()]
    ours, theirs = np.array(ours), np.array(theirs)
    assert (np.isposinf(ours) != (theirs < 0)).sum() <= 3
    errors = np.abs(ours / theirs - 1)[np.isfinite(ours) & (theirs > 0)]
    assert np.median(errors) < 0.003
    assert (errors > 0.03).mean() < 0.005  # rays that graze an edge


def test_the_clamps_follow_a_reducer(pirate):
    scene = place(pirate, make_pipe(0.5, REDUCER, 0.8), roll=0)
    backend, policy = MujocoBackend(pirate), load_policy("pirate-drive", pirate)
    policy.start(state := start(backend, scene), [0], None)
    for _ in range(90):
        state = backend.step(policy.command(state), 0.1)
    assert 0.046 + 0.09 * np.sin(state.joint_positions[0, [0, 4]] / 2) == pytest.approx([0.08, 0.08], abs=0.002)


def test_the_wrong_arm_is_a_dead_end_and_no_pass(pirate):
    def passed(take):
        scene = place(pirate, make_pipe(0.5, {"tee": {"direction": 90, "take": take}}, 0.4), roll=0)
        return evaluate(load_policy("pirate-drive", pirate), lambda seed: scene, 1)["passed"]

    assert (passed("through"), passed("branch")) == (1, 0)


def test_the_plant_keeps_to_its_definition(pirate):
    courses = [load_world(pirate, "plant")(seed).pipe for seed in range(30)]
    features = [segment for pipe in courses for segment in pipe.course.segments[1::2]]
    assert len(features) == 300
    assert {segment.tee.take for segment in features if segment.tee} == {"branch", "through"}
    assert sum(bool(segment.reducer) for segment in features) > 30
    assert all(22.5 <= segment.bend.angle <= 90 for segment in features if segment.bend)
    assert all(0.5 <= pipe.course.friction <= 1 for pipe in courses)
    assert all(0.04 <= radius <= 0.06 for pipe in courses for radius in pipe.table[:, RADIUS])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("diameter: 0.08", "diameter: 80", "segment 2, reducer, diameter.*The unit is metres"),
        ("diameter: 0.08", "diameter: 0.05", "segment 2, reducer: this robot clamps in"),
        ("length: 0.15", "length: 0.02", "segment 2: this reducer is too steep.*0.04 m"),
        (", take: branch", "", "segment 4, tee, take: this is missing"),
        ("straight: 0.5", "bend: {angle: 90, radius: 0.04}", "segment 3: bend radius.*0.04 m"),
        ("  - straight: 0.8\n  - red", "  - red", "segment 1: the robot starts here"),
        (
            "tee: {direction: 90, take: branch}",
            "bend: {angle: 180, radius: 0.1}\n  - straight: 0.3\n  - tee: {take: through}",
            "segment 6: the pipe runs into segment 3",
        ),
    ],
)
def test_bad_pipework_is_explained(pirate, tmp_path, old, new, message):
    (tmp_path / "plant.yaml").write_text(COURSE.upper())
    assert load_world(pirate, str(tmp_path / "plant.yaml"))(0).pipe.length == pytest.approx(2.25 + np.pi * 0.04)
    (tmp_path / "plant.yaml").write_text(COURSE.replace(old, new))
    with pytest.raises(InputError, match=f"plant.yaml.*{message}"):
        load_world(pirate, str(tmp_path / "plant.yaml"))(0)
