import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from pirate_description import wall
from pirate_description.centreline import Followers
from pirate_description.course import read_course
from support import make_pipe

COURSE = """\
diameter: 0.10
start: up
segments:
  - straight: 0.8
  - bend: {angle: 45, radius: 0.10, direction: 90}
  - straight: 0.6
"""

bends = st.tuples(st.floats(1, 270), st.floats(0.07, 0.5), st.floats(-180, 180))
segments = st.lists(st.floats(0.005, 1) | bends, min_size=1, max_size=7)


def heading_at_end(pipe):
    return pipe.frames(np.array([pipe.length]))[1][0]


@pytest.mark.parametrize(
    ("start", "directions", "expected"),
    [
        ("horizontal", [0], [0, 0, 1]),
        ("horizontal", [90], [0, 1, 0]),
        ("horizontal", [90, 0], [0, 0, 1]),  # a level turn leaves "up" alone
        ("horizontal", [0, 0], [-1, 0, 0]),
        ("horizontal", [0, 90], [0, 1, 0]),
        ("up", [0], [-1, 0, 0]),
        ("up", [90], [0, 1, 0]),
        ("down", [0], [-1, 0, 0]),
        ("down", [90], [0, -1, 0]),
    ],
)
def test_direction_turns_from_up_towards_left(start, directions, expected):
    pipe = make_pipe(0.8, *[(90, 0.2, direction) for direction in directions], start=start)
    assert heading_at_end(pipe) == pytest.approx(expected, abs=1e-12)


@given(segments)
def test_the_centreline_is_smooth_and_as_long_as_its_segments(segments):
    pipe = make_pipe(*segments)
    assert pipe.length == pytest.approx(sum(np.radians(s[0]) * s[1] if isinstance(s, tuple) else s for s in segments))
    distances, step = np.linspace(0, pipe.length, int(pipe.length / 1e-3) + 2, retstep=True)
    points, tangents, ups = pipe.frames(distances)
    assert np.abs(np.diff(points, axis=0) / step - tangents[:-1]).max() < 0.01
    twist = (np.diff(ups, axis=0) * np.cross(tangents, ups)[:-1]).sum(axis=1)
    assert np.abs(twist).max() < 2e-4


@given(segments, st.floats(0, 0.045), st.floats(0, 6.3))
def test_a_follower_finds_its_distance(segments, offset, angle):
    pipe = make_pipe(*segments)
    assume(not pipe.crossing())
    distances = np.arange(0, pipe.length, 0.02)
    points, tangents, ups = pipe.frames(distances)
    aside = offset * (np.cos(angle) * ups + np.sin(angle) * np.cross(tangents, ups))
    follower = Followers(1)
    follower.restart(0, pipe)
    assert follower.centreline(distances[None])[0] == pytest.approx(points, abs=1e-9)
    there_and_back = [follower.follow(point[None])[0] for point in (*(points + aside), *(points + aside)[::-1])]
    assert there_and_back == pytest.approx([*distances, *distances[::-1]], abs=1e-9)


def test_the_mesh_faces_inward():
    vertices, triangles = wall.mesh(make_pipe(0.5))
    a, b, c = vertices[triangles].swapaxes(0, 1)
    assert ((np.cross(b - a, c - a) * a)[:, 1:].sum(axis=1) < 0).all()


@pytest.mark.parametrize(
    ("tier", "radii", "straights"),
    [("wide", (0.3, 0.3), (0.5, 0.8)), ("sharp", (0.1, 0.1), (0.5, 0.8)), ("tight", (0.1, 0.3), (0.05, 0.2))],
)
def test_tiers_keep_to_their_definitions(pirate, tier, radii, straights):
    world = load_world(pirate, tier)
    courses = [world(seed).pipe.course for seed in range(30)]
    assert {course.start for course in courses} == {"horizontal", "up", "down"}
    assert world(7).pipe.course == courses[7] != courses[8]
    for course in courses:
        assert [segment.bend.angle for segment in course.segments[1::2]] == [90] * 5
        assert all(radii[0] - 1e-9 <= s.bend.radius <= radii[1] + 1e-9 for s in course.segments[1::2])
        assert all(straights[0] <= s.straight <= straights[1] for s in course.segments[2:-1:2])


def test_static_is_one_course_at_many_rolls(pirate):
    first, second = map(load_world(pirate, "static"), (0, 1))
    assert first.pipe.course == second.pipe.course
    assert heading_at_end(first.pipe) == pytest.approx([0, 1, 0], abs=1e-12)
    assert not np.allclose(first.base_orientation, second.base_orientation)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + COURSE.replace("\n", "\r\n"),
        COURSE.upper(),
        COURSE.replace("0.10", "1e-1"),
        COURSE.replace("0.8", '"0.8"'),
        "---\n" + COURSE + "\n\n# the end",
    ],
)
def test_a_course_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "clean.yaml").write_text(COURSE)
    (tmp_path / "saved.yaml").write_bytes(saved.encode())
    assert read_course(tmp_path / "saved.yaml") == read_course(tmp_path / "clean.yaml")


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (COURSE.replace("diameter: 0.10", "diameter: 100"), "diameter.*The unit is metres"),
        (COURSE.replace("diameter: 0.10", "diameter: 0.05"), "clamps in pipes of"),
        (COURSE.replace("diameter: 0.10", "diameter: .nan"), "diameter"),
        (COURSE.replace("radius: 0.10", "radius: 0.04"), "segment 2: bend radius"),
        (COURSE.replace("angle", "angel"), "segment 2, bend.*Did you mean angle"),
        (COURSE.replace("0.8", "0.2"), "segment 1: the robot starts here"),
        (COURSE.replace("angle: 45", "angle: 270"), "segment 3: the pipe runs into segment 1"),
        (COURSE + "start: down\n", "line 7.*duplicate key"),
        (COURSE + "Start: down\n", "given twice"),
        (COURSE.replace("  - straight: 0.6", "\t- straight: 0.6"), "line 6"),
        ("", "key: value"),
        pytest.param(BOMB, "over the limit", id="aliases"),
        pytest.param("[" * 5000, "over the limit", id="nesting"),
        pytest.param("#" * 300_000, "over the limit", id="size"),
    ],
)
def test_a_bad_course_is_explained(pirate, tmp_path, text, message):
    (tmp_path / "plant.yaml").write_text(text)
    with pytest.raises(InputError, match=f"plant.yaml.*{message}"):
        load_world(pirate, str(tmp_path / "plant.yaml"))(0)
