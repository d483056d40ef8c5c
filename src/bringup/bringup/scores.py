"""Scores in words, for the terminal and for reports."""

from collections.abc import Mapping
from typing import Any

FORMS = {
    "pace": ("Pace", "{:.2f}", 1),
    "speed": ("Speed", "{:.1f} mm/s", 1000),
    "veer": ("Veer", "{:.1f}°", 1),
    "forward": ("Forward", "{:.1f} mm/s", 1000),
    "turn": ("Turn", "{:.2f} rad/s", 1),
    "jitter": ("Jitter", "{:.3f}", 1),
    "load": ("Servo load", "{:.0f}% of holding torque", 100),
    "energy": ("Energy", "{:.1f} J/m", 1),
}


def describe_scores(scores: Mapping[str, Any]) -> dict[str, str]:
    if not scores:
        return {}
    passed = {
        "Passed": f"{scores['passed']} of {scores['episodes']} on {scores['world']}"
        + ", perturbed" * ("perturb" in scores)
        + ", there and back" * ("there_and_back" in scores)
    }
    passed |= {"Faults": "; ".join(dict.fromkeys(scores["faults"]))} if scores.get("faults") else {}
    hidden = ("speed", "veer", "energy") if "cmd_vel" in scores and "forward" in scores else ("forward", "turn")
    turns = {
        place.capitalize(): ", ".join(f"{share:.0%} {name}" for name, share in shares.items())
        for place, shares in scores.get("sub_policies", {}).items()
    }
    figures = {
        label: form.format(scale * scores[key])
        for key, (label, form, scale) in FORMS.items()
        if scores.get(key) is not None and key not in hidden
    }
    return passed | figures | turns
