"""The analytic surfaces and camera, against MuJoCo's own collisions and ray casts."""

import ctypes
from itertools import pairwise

import mujoco
import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from crawlers_core.description import load_spec, load_world
from crawlers_core.limits import limit
from pirate_description import wall
from pirate_description.worlds import place
from rl_agents.baselines.cruise import CRUISE
from sim_drivers.mujoco.backend import MujocoBackend
from sim_drivers.mujoco.model import CONTACT, free_robot, put_in_pose
from sim_drivers.mujoco.pipe_camera import PipeCamera
from support import make_pipe, ray_caster, start


def with_staves(spec, scene, around=48, thickness=0.004):
    """The plain way to make a pipe: a barrel of boxes, with MuJoCo's own collider."""
    model, pipe = free_robot(spec), scene.pipe
    for geom in model.geoms:
        geom.contype, geom.conaffinity, geom.priority = 1, 0, 1
        geom.friction[0] = min(spec.friction[geom.parent.name], scene.friction)
        geom.solref, geom.solimp = CONTACT["solref"], CONTACT["solimp"]
    stations = pipe.stations(10, np.radians(4))
    centres = pipe.frames(stations)[0]
    for (first, second), middle in zip(
        pairwise(wall.rings(pipe, stations, around)), (centres[1:] + centres[:-1]) / 2, strict=True
    ):
        for a, b in zip(first, second, strict=True):
            along, outward = (b - a) / np.linalg.norm(b - a), (a + b) / 2 - middle
            outward -= (outward @ along) * along
            outward /= np.linalg.norm(outward)
            model.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=(a + b) / 2 + thickness * outward,
                quat=np.roll(Rotation.from_matrix(np.array([along, outward, np.cross(along, outward)]).T).as_quat(), 1),
                size=[np.linalg.norm(b - a) / 2, thickness, 0.55 * pipe.course.diameter * np.tan(np.pi / around)],
                contype=0,
                conaffinity=1,
            )
    return model.compile()


def cruise(spec, scene):
    command = CRUISE * spec.full_scale
    command[5] = scene.joint_positions[5]
    return command[None]


def test_the_robot_drives_through_the_wall_as_through_staves(pirate):
    scene = place(pirate, make_pipe(0.5, (60, 0.3, 0), 0.6), roll=0)
    backend, model = MujocoBackend(pirate), with_staves(pirate, scene)
    data, state = mujoco.MjData(model), start(backend, scene)
    put_in_pose(model, data, pirate, scene.base_position, scene.base_orientation, scene.joint_positions)
    angles = [model.joint(name).qposadr[0] for name in pirate.joint_names[:6]]
    for _ in range(90):
        data.ctrl[:] = command = limit(pirate, cruise(pirate, scene), state.joint_positions)
        mujoco.mj_step(model, data, 10)
        state = backend.step(command, 0.1)
        assert np.linalg.norm(state.base_position[0] - data.qpos[:3]) < 0.015
    assert state.base_position[0, 2] > 0.25  # it did go round the bend
    assert state.joint_positions[0, [0, 4]] == pytest.approx(data.qpos[angles][[0, 4]], abs=0.03)


def deepest_contacts(model, data):
    """For each body that touches anything, the gap and the direction towards the wall."""
    deepest = {}
    for contact in sorted(data.contact, key=lambda contact: -contact.dist):
        first, second = model.geom_bodyid[contact.geom]
        deepest[model.body(first or second).name] = contact.dist, contact.frame[:3] * (1 if first else -1)
    return deepest


def test_wheels_and_links_touch_the_wall_where_they_touch_staves(pirate):
    scene = place(pirate, make_pipe(0.5, (90, 0.15, 30), 0.6), roll=0.5)
    backend, staves = MujocoBackend(pirate), with_staves(pirate, scene)
    start(backend, scene)
    plain, rng, compared = mujoco.MjData(staves), np.random.default_rng(0), set()
    for _ in range(80):
        backend.step(cruise(pirate, scene), 0.1)
        data = backend.batch.get_data(0)
        data.qpos[:3] += rng.uniform(-0.002, 0.002, 3)
        data.qpos[7:] += rng.uniform(-0.01, 0.01, 12)
        plain.qpos[:] = data.qpos
        mujoco.mj_fwdPosition(backend.model, data)
        mujoco.mj_fwdPosition(staves, plain)
        ours, theirs = deepest_contacts(backend.model, data), deepest_contacts(staves, plain)
        for body in ours.keys() | theirs.keys():
            gaps = [found.get(body, (0.0,))[0] for found in (ours, theirs)]
            assert gaps[0] == pytest.approx(gaps[1], abs=3e-4)
            if max(gaps) < -1e-3:
                assert ours[body][1] @ theirs[body][1] > 0.98
                compared.add(body)
    assert any(body.startswith("wheel") for body in compared)
    assert any(not body.startswith("wheel") for body in compared)


def test_the_camera_agrees_with_ray_casts():
    spec = load_spec("pirate", base={"depth_pixels": 12, "depth_field_of_view": 90})
    pipe = make_pipe(0.5, (90, 0.1, 20), 0.05, (30, 0.2, -100), (150, 0.15, 200), 0.3)
    cast, camera, rng = ray_caster(*wall.mesh(pipe)), PipeCamera(spec.camera, 1), np.random.default_rng(1)
    camera.restart(0, place(spec, pipe, 0))
    ours, theirs = [], []
    for point, tangent, _ in zip(*pipe.frames(np.arange(0.02, pipe.length, 0.03)), strict=True):
        eye = point + rng.uniform(-0.012, 0.012, 3)
        facing = Rotation.align_vectors([tangent * rng.choice([1, 1, -1]) + rng.normal(0, 0.3, 3)], [[0, 0, 1]])[
            0
        ].as_matrix()
        ours += camera.render(eye[None], facing.reshape(1, 9)).ravel().tolist()
        theirs += [cast(eye, facing @ ray) for ray in spec.camera.rays()]  # a ray with z = 1 gives depth, not range
    ours, theirs = np.array(ours), np.array(theirs)
    assert 50 < np.isposinf(ours).sum() == pytest.approx((theirs < 0).sum(), abs=3)
    errors = np.abs(ours / theirs - 1)[np.isfinite(ours) & (theirs > 0)]
    assert np.median(errors) < 0.003
    assert (errors > 0.03).mean() < 0.005  # rays that graze a bend's inner wall, where the mesh has corners


@pytest.mark.parametrize("bend_radius", [0.1, 5.0])
def test_every_pixel_lies_on_the_wall_far_from_the_origin(bend_radius):
    spec = load_spec("pirate", base={"depth_pixels": 21})  # not a whole number of tiles
    pipe, camera = make_pipe(50.0, (60, bend_radius, 30), 3.0), PipeCamera(spec.camera, 1)
    camera.restart(0, place(spec, pipe, 0))
    centreline = cKDTree(pipe.frames(np.arange(47, pipe.length, 1e-4))[0])
    for point, tangent, up in zip(*pipe.frames(np.array([49.9, 50.05, 50.2])), strict=True):
        for forward in (tangent, -tangent):
            eye, facing = point + 0.03 * up, np.array([np.cross(up, forward), up, forward]).T
            depths = camera.render(eye[None], facing.reshape(1, 9)).ravel()
            seen = np.isfinite(depths)
            assert seen.mean() > 0.98
            hits = eye + depths[seen, None] * spec.camera.rays()[seen] @ facing.T
            assert centreline.query(hits)[0] == pytest.approx(0.05, abs=2e-6)
    assert np.isposinf(camera.render(np.full((1, 3), np.nan), facing.reshape(1, 9))).all()


def test_the_image_is_upright_and_not_mirrored(pirate):
    for direction, brighter in ((90, np.s_[:, :4]), (-90, np.s_[:, 4:])):
        image = start(MujocoBackend(pirate), place(pirate, make_pipe(0.46, (90, 0.3, direction), 0.6), 0)).depth[0]
        assert image[brighter].sum() > 0.53 * image.sum()
        assert image[0].mean() > 1.5 * image[-1].mean()  # the head lies on the floor


@pytest.mark.parametrize("world", ["flat", "rough", "slope"])
def test_the_ground_is_its_mesh(slar, world):
    scene = load_world(slar, world)(4)
    cast, doubles = ray_caster(*scene.mesh()), ctypes.POINTER(ctypes.c_double)
    normal, hint = np.zeros(3), np.zeros(1)
    for x, y in np.random.default_rng(0).uniform([-2.9, -4], [14, 4], (200, 2)):
        table, kept, towards = (array.ctypes.data_as(doubles) for array in (scene.table, hint, normal))
        clearance = scene.clearance().ctypes(table, kept, x, y, 5.0, towards)
        assert clearance / -normal[2] == pytest.approx(cast([x, y, 5.0], [0, 0, -1.0]), abs=1e-4)


def test_other_peoples_ellipsoids_still_collide():
    model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody><geom type="ellipsoid" size="1 1 0.5"/>
        <body pos="0 0 0.59"><freejoint/><geom size="0.1"/></body></worldbody></mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert data.contact.dist == pytest.approx([-0.01], abs=1e-4)
