"""How good the maps of `plant` courses are, over the courses that the policy passes.

maps.py [EPISODES [SEED [POLICY]]]
"""

import sys

import numpy as np
from onboard_runs import drive

from crawlers_core.description import load_spec
from pirate_description.fittings import fittings
from pirate_description.survey import survey

NEAR = 0.15
"""Metres, and 5% of the distance more, within which a fitting of the right kind counts as found."""


def compare(true, mapped):
    """Each true fitting with the mapped one of its kind that is nearest, or None; and those that are left over."""
    left, pairs = fittings(mapped), []
    for each in fittings(true):
        near = [m for m in left if m.kind == each.kind and abs(m.distance - each.distance) < NEAR + 0.05 * m.distance]
        pairs.append((each, match := min(near, key=lambda m: abs(m.distance - each.distance), default=None)))
        left = [m for m in left if m is not match]
    return pairs, left


def summarise(runs):
    errors, pairs, left = [], [], []
    for scene, states, _, passed in runs:
        if passed:
            mapped = survey(load_spec("pirate"), states)
            errors.append(abs(mapped.length / scene.pipe.length - 1))
            found, spurious = compare(scene.pipe, mapped)
            pairs, left = pairs + found, left + spurious
    print(f"  {len(errors)} maps. Length is out by {np.median(errors):.1%} (median), at most {max(errors):.1%}")
    for kind in sorted({each.kind for each, _ in pairs}):
        own = [(each, match) for each, match in pairs if each.kind == kind]
        found = [(each, match) for each, match in own if match]
        angle, diameter = (
            np.mean([abs(getattr(a, n) - getattr(b, n)) for a, b in found]) for n in ("angle", "diameter")
        )
        spurious = sum(each.kind == kind for each in left)
        print(
            f"  {kind}: {len(found)} of {len(own)}, {spurious} spurious; out by {angle:.1f}°, {1000 * diameter:.1f} mm"
        )


if __name__ == "__main__":
    episodes, seed, policy = [*sys.argv[1:], *["100", "0", "pirate-onboard"][len(sys.argv) - 1 :]]
    for perturb in (False, True):
        print("Perturbed" if perturb else "As described")
        summarise(drive(policy, "plant", int(seed) + np.arange(int(episodes)), perturb, 400))
