"""A MuJoCo model from a robot's URDF."""

import itertools
import xml.etree.ElementTree as ET

import mujoco
import numpy as np

from crawlers_core.spec import DEFAULT_FRICTION, RobotSpec
from crawlers_core.state import Array
from crawlers_core.world import Scene
from sim_drivers.mujoco import hooks

TIMESTEP = 0.01
CONTACT = {"solref": [0.02, 1.0], "solimp": [0.98, 0.98, 0.001, 0.5, 2.0]}
"""A clamped tyre sinks 0.3 mm. Any stiffer, and contacts chatter at this time step and a robot rattles down a riser."""
CORNER_RADIUS = 0.002


def free_robot(spec: RobotSpec, visuals: bool = False, timestep: float = TIMESTEP) -> mujoco.MjSpec:
    """The robot, free or on its rail, with its servos and nothing to touch. Collision geoms are in group 0."""
    urdf = ET.fromstring(spec.urdf)
    options = ET.SubElement(urdf, "mujoco")
    ET.SubElement(options, "compiler", discardvisual=str(not visuals).lower(), fusestatic="true")
    model = mujoco.MjSpec.from_string(ET.tostring(urdf, encoding="unicode"))
    base = model.body("base_link")
    if spec.rail_height:
        base.pos[2] = spec.rail_height
        base.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=[1, 0, 0])
    else:
        base.add_freejoint()
    if spec.camera:
        model.body(spec.camera.link).add_site(name="eye")

    model.option.timestep = timestep
    model.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    # With a lower impratio or a pyramidal cone, numerical creep screws a clamped robot through bends for free.
    model.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    model.option.impratio = 100
    model.option.iterations, model.option.tolerance = 20, 1e-6
    model.option.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    model.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ISLAND)

    for joint in spec.joints:
        hinge = model.joint(joint.name)
        hinge.armature, hinge.springref = joint.rotor_inertia, joint.spring_rest
        hinge.stiffness[0], hinge.frictionloss = joint.spring_stiffness, joint.friction
        hinge.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        servo = model.add_actuator(
            name=joint.name,
            target=joint.name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            dyntype=mujoco.mjtDyn.mjDYN_USER,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            actdim=hooks.ACTIVATIONS,
            actearly=True,
            forcerange=[-joint.effort, joint.effort],
        )
        parameters = hooks.servo_parameters(joint, timestep)
        servo.dynprm[: len(parameters)] = parameters
        servo.biasprm[2] = -joint.velocity_gain
    for spring in spec.springs:
        slide = model.joint(spring.name)
        slide.stiffness[0], slide.damping[0], slide.armature = spring.stiffness, spring.damping, spring.armature
    _round_off(model)
    return model


def _round_off(model: mujoco.MjSpec) -> None:
    """Leave only spheres and capsules: a cylinder gets round ends, and a box becomes its eight corners."""
    for geom in [geom for geom in model.geoms if geom.contype]:
        if geom.type == mujoco.mjtGeom.mjGEOM_CYLINDER:
            geom.type = mujoco.mjtGeom.mjGEOM_CAPSULE
        elif geom.type == mujoco.mjtGeom.mjGEOM_BOX:
            for signs in itertools.product((-1, 1), repeat=3):
                offset = np.zeros(3)
                mujoco.mju_rotVecQuat(offset, signs * (geom.size - CORNER_RADIUS), geom.quat)
                geom.parent.add_geom(size=[CORNER_RADIUS, 0, 0], pos=geom.pos + offset)
            model.delete(geom)


def robot_on_surface(spec: RobotSpec, timestep: float = TIMESTEP) -> mujoco.MjModel:
    """The robot, able to touch whichever surface its userdata names, and itself where its spec says so."""
    model = free_robot(spec, timestep=timestep)
    for number, geom in enumerate(model.geoms):
        geom.name, geom.contype, geom.conaffinity = f"collision_{number}", 0, 0
        friction = spec.friction.get(geom.parent.name, DEFAULT_FRICTION)
        # Explicit pairs skip the broad phase.
        model.add_pair(geomname1=geom.name, geomname2="surface", friction=[friction, friction, 0, 0, 0], **CONTACT)
    for first, second in spec.collisions:
        friction = min(spec.friction.get(link, DEFAULT_FRICTION) for link in (first, second))
        for one, other in itertools.product(model.body(first).geoms, model.body(second).geoms):
            model.add_pair(geomname1=one.name, geomname2=other.name, friction=[friction, friction, 0, 0, 0], **CONTACT)
    model.worldbody.add_geom(
        name="surface", type=mujoco.mjtGeom.mjGEOM_ELLIPSOID, size=[hooks.SURFACE_SIZE] * 3, contype=0, conaffinity=0
    )
    model.nuserdata = hooks.HINTS + len(model.geoms)
    return model.compile()


def put_in_pose(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    spec: RobotSpec,
    position: Array,
    orientation: Array,
    joint_positions: Array,
) -> None:
    """Place one robot's links, for drawing. The arguments are one row of a `State`."""
    data.qpos[:3], data.qpos[3:7] = position, np.roll(orientation, 1)
    data.qpos[[model.joint(name).qposadr[0] for name in spec.joint_names]] = joint_positions
    mujoco.mj_kinematics(model, data)


def robot_to_look_at(spec: RobotSpec, scene: Scene) -> mujoco.MjModel:
    """The robot's visuals and the scene's mesh. Only faces towards the eye are drawn, so a pipe is cut open."""
    model, (vertices, triangles) = free_robot(spec, visuals=True), scene.mesh()
    shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    model.add_mesh(name="surface", uservert=vertices.ravel(), userface=triangles.ravel(), inertia=shell)
    look = {"rgba": [0.55, 0.62, 0.7, 1], "group": 1, "contype": 0, "conaffinity": 0}
    model.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="surface", **look)
    model.visual.headlight.ambient = [0.4, 0.4, 0.4]
    model.stat.extent = 1.0
    return model.compile()
