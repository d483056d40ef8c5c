"""The theses' experiments, as many runs of recipes."""

from pathlib import Path


def run_folder(folder: Path, name: str, seed: int) -> Path:
    return folder / name / f"seed-{seed}"
