"""Everything that reaches into MuJoCo's C structures: the collider for a scene's surface, and the servo law.

Both are process-wide and depend on the layout of one release, so the version is pinned and checked on import.
Models that are not ours behave as before.
"""

import ctypes
from pathlib import Path
from typing import Any

import llvmlite.binding
import mujoco
import numpy as np
from llvmlite import ir
from numba import cfunc, float64, int32, njit, types, uint64
from numba.extending import intrinsic

from crawlers_core.errors import InputError
from crawlers_core.spec import Joint

VERSION = "4.2.0"

SURFACE_SIZE = 54_321.0
"""An ellipsoid of this radius stands in for the surface: it passes every bounding test, and marks the model as ours."""

CLEARANCE, TABLE, HINTS = range(3)
"""userdata: the addresses of the scene's clearance function and of its table, then one hint for each geom."""

SLIDES, NEAR, ABREAST = 4, 0.005, 0.1
"""For a capsule within `NEAR` metres of the wall: slides, until the sine of the normal's lean is below `ABREAST`."""

INTEGRAL, ENCODER, DRIVE, ACTIVATIONS = range(4)
"""A servo's activations. The last, the torque at standstill, is the one that MuJoCo turns into force."""

if mujoco.__version__ != VERSION:
    raise InputError(f"crawlers needs MuJoCo {VERSION}, not {mujoco.__version__}: pip install mujoco=={VERSION}")


def _slot(struct: Any, field: str) -> int:
    """Which word of a C struct points to an array, found by value."""
    words = ctypes.cast(struct._address, ctypes.POINTER(ctypes.c_uint64))
    slot = next(i for i in range(50_000) if words[i] == getattr(struct, field).ctypes.data)
    while words[slot + 1] == words[slot]:  # empty arrays before it share its address
        slot += 1
    return slot


_probe = mujoco.MjModel.from_xml_string(f"""
<mujoco>
  <size nuserdata="{HINTS + 2}"/>
  <worldbody>
    <geom type="ellipsoid" size="{SURFACE_SIZE} {SURFACE_SIZE} {SURFACE_SIZE}"/>
    <body pos="1 2 3"><joint name="hinge"/><geom size="0.5"/></body>
  </worldbody>
  <actuator><general joint="hinge" dyntype="user" actdim="{ACTIVATIONS}"/></actuator>
</mujoco>""")
_probe_data = mujoco.MjData(_probe)
_SIZE, _PARAMETERS = (_slot(_probe, field) for field in ("geom_size", "actuator_dynprm"))
_POSITION, _ROTATION, _USERDATA, _CTRL, _ACT, _ACT_DOT, _ANGLE, _VELOCITY = (
    _slot(_probe_data, field)
    for field in (
        "geom_xpos",
        "geom_xmat",
        "userdata",
        "ctrl",
        "act",
        "act_dot",
        "actuator_length",
        "actuator_velocity",
    )
)
_PARAMETER_COUNT = int(mujoco.mjNDYN)

_DOUBLES, _STRUCT = types.CPointer(float64), types.CPointer(uint64)
_COLLIDER = int32(_STRUCT, _STRUCT, _DOUBLES, int32, int32, float64)
_stock_collider = types.ExternalFunction("crawlers_stock_collider", _COLLIDER)


@intrinsic
def _doubles(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(_DOUBLES))

    return _DOUBLES(uint64), emit


@intrinsic
def _call(_: Any, function: Any, table: Any, hint: Any, x: Any, y: Any, z: Any, normal: Any) -> Any:
    """Call a `Scene.clearance` function by its address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [argument.type for argument in arguments[1:]])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return float64(uint64, _DOUBLES, _DOUBLES, float64, float64, float64, _DOUBLES), emit


@intrinsic
def _from(_: Any, pointer: Any, index: Any) -> Any:
    return _DOUBLES(_DOUBLES, types.int64), lambda context, builder, signature, given: builder.gep(given[0], given[1:])


_library = ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("libmujoco.so*"))))
_GEOM_TYPES = int(mujoco.mjtGeom.mjNGEOMTYPES)
_colliders = (ctypes.c_void_p * _GEOM_TYPES * _GEOM_TYPES).in_dll(_library, "mjCOLLISIONFUNC")
_SPHERE, _CAPSULE, _ELLIPSOID = (
    int(getattr(mujoco.mjtGeom, f"mjGEOM_{n}")) for n in ("SPHERE", "CAPSULE", "ELLIPSOID")
)
llvmlite.binding.add_symbol("crawlers_stock_collider", _colliders[_ELLIPSOID][_ELLIPSOID])


@cfunc(_COLLIDER, cache=True, error_model="numpy")
def _collide(model: Any, data: Any, contact: Any, geom: int, other: int, margin: float) -> int:
    """A sphere or a capsule against the surface. `contact` is an mjPreContact: gap, position, normal, tangent."""
    size = _doubles(model[_SIZE])
    if size[3 * other] != SURFACE_SIZE:
        return _stock_collider(model, data, contact, geom, other, margin)
    user, position, rotation = _doubles(data[_USERDATA]), _doubles(data[_POSITION]), _doubles(data[_ROTATION])
    clearance, table = uint64(user[CLEARANCE]), _doubles(uint64(user[TABLE]))
    if clearance == 0:  # MuJoCo clears userdata when it resets a simulation that blew up
        return 0
    hint, normal = _from(user, HINTS + geom), _from(contact, 4)
    x, y, z = position[3 * geom], position[3 * geom + 1], position[3 * geom + 2]
    radius, half_length = size[3 * geom], size[3 * geom + 1]
    distance = _call(clearance, table, hint, x, y, z, normal)
    if half_length > 0:
        # A capsule touches at the lowest point of the parabola through the clearances of its ends and its middle.
        dx, dy, dz = (
            half_length * rotation[9 * geom + 2],
            half_length * rotation[9 * geom + 5],
            half_length * rotation[9 * geom + 8],
        )
        back = _call(clearance, table, hint, x - dx, y - dy, z - dz, normal)
        front = _call(clearance, table, hint, x + dx, y + dy, z + dz, normal)
        curve = back + front - 2 * distance
        along = min(1.0, max(-1.0, (back - front) / (2 * curve))) if curve > 1e-9 else (1.0 if front < back else -1.0)
        distance = _call(clearance, table, hint, x + along * dx, y + along * dy, z + along * dz, normal)
        # Over a sharp edge the parabola misses. Then slide along the axis to be abreast of the wall's nearest point.
        for _ in range(SLIDES if distance < radius + NEAR else 0):
            lean = (normal[0] * dx + normal[1] * dy + normal[2] * dz) / half_length
            if abs(lean) < ABREAST or along * np.sign(lean) == 1:
                break
            along = min(1.0, max(-1.0, along + lean * distance / half_length))
            distance = _call(clearance, table, hint, x + along * dx, y + along * dy, z + along * dz, normal)
        x, y, z = x + along * dx, y + along * dy, z + along * dz
    gap = distance - radius
    if not gap <= margin:
        return 0
    reach = radius + gap / 2
    contact[0], contact[1], contact[2], contact[3] = (
        gap,
        x + reach * normal[0],
        y + reach * normal[1],
        z + reach * normal[2],
    )
    contact[7] = contact[8] = contact[9] = 0.0
    return 1


DRIVE_GAIN, BACKLASH = 6, 7
"""Their places among `servo_parameters`."""


def servo_parameters(joint: Joint, timestep: float) -> list[float]:
    """An actuator's `dynprm`, as `_servo` reads it."""
    position_gain = joint.position_gain if joint.mode == "position" else 0.0
    law = [position_gain, joint.speed, joint.velocity_gain, joint.integral_rate, joint.effort]
    return [*law, timestep, joint.drive_gain, joint.backlash]


@njit(cache=True, inline="always")
def _within(value: float, bound: float) -> float:
    return min(bound, max(-bound, value))


@cfunc(float64(_STRUCT, _STRUCT, int32), cache=True, error_model="numpy")
def _servo(model: Any, data: Any, i: int) -> float:
    """The law of `crawlers_core.spec.Joint`, at the physics rate.

    MuJoCo subtracts the velocity term itself, so that it can integrate it implicitly.
    """
    given = _from(_doubles(model[_PARAMETERS]), _PARAMETER_COUNT * i)
    position_gain, speed, gain, integral_rate, effort, dt = given[0], given[1], given[2], given[3], given[4], given[5]
    drive_gain, backlash = given[DRIVE_GAIN], given[BACKLASH]
    act, act_dot = _from(_doubles(data[_ACT]), ACTIVATIONS * i), _from(_doubles(data[_ACT_DOT]), ACTIVATIONS * i)
    demand, angle = _doubles(data[_CTRL])[i], _doubles(data[_ANGLE])[i]
    encoder = angle + _within(act[ENCODER] - angle, backlash / 2)
    if position_gain > 0:
        demand = _within(position_gain * (demand - encoder), speed)
    integral = _within(
        act[INTEGRAL] + dt * integral_rate * gain * (demand - _doubles(data[_VELOCITY])[i]),
        effort / min(drive_gain, 1.0),
    )
    act_dot[INTEGRAL] = (integral - act[INTEGRAL]) / dt
    act_dot[ENCODER] = (encoder - act[ENCODER]) / dt
    act_dot[DRIVE] = (drive_gain * (gain * demand + integral) - act[DRIVE]) / dt
    return 0.0


@cfunc(float64(_DOUBLES, _DOUBLES, float64, float64, float64, _DOUBLES), cache=True)
def _ceiling(table: Any, hint: Any, x: float, y: float, z: float, normal: Any) -> float:
    normal[0], normal[1], normal[2] = 0.0, 0.0, 1.0
    return 3.4 - z


def _install() -> None:
    _colliders[_SPHERE][_ELLIPSOID] = _colliders[_CAPSULE][_ELLIPSOID] = _collide.address
    mujoco.set_mjcb_act_dyn(_servo.ctypes)
    _probe_data.userdata[CLEARANCE], _probe_data.ctrl[0] = _ceiling.address, 2.0
    _probe.actuator_dynprm[0, :7] = 0, 1, 3, 0, 9, 1, 1
    mujoco.mj_forward(_probe, _probe_data)
    contact = _probe_data.contact
    found = [*contact.dist, *contact.pos.ravel(), *contact.frame[:, :3].ravel(), *_probe_data.act_dot]
    if len(found) != 10 or not np.allclose(found, [-0.1, 1, 2, 3.45, 0, 0, 1, 0, 0, 6]):
        raise RuntimeError(f"this build of MuJoCo {VERSION} lays out its structures in a way that crawlers cannot read")


_install()
