"""The rows of `crawl bench`. Each is the median of its runs, and each run measures both sides."""

import statistics
from functools import partial

import latency
import racing
import stepping

RUNS = 3
ROWS = {
    # By name: the target, and what gives a run's ratio and a remark
    "pirate-steps-vs-bare": (0.8, partial(stepping.against_bare, "pirate")),
    "slar-steps-vs-bare": (0.8, partial(stepping.against_bare, "slar")),
    "pirate-steps-vs-plain": (4, partial(stepping.against_plain, "pirate")),
    "pirate-depth-steps-vs-plain": (12, partial(stepping.against_plain, "pirate-depth")),
    "slar-steps-vs-plain": (2, partial(stepping.against_plain, "slar")),
    "pirate-steps-vs-gazebo": (100, partial(stepping.against_gazebo, "pirate")),
    "slar-steps-vs-gazebo": (100, partial(stepping.against_gazebo, "slar")),
    "two-threads-vs-one": (1.8, stepping.against_one_thread),
    "agent-latency-vs-echo": (1, latency.against_echo),
    "pirate-learning-vs-plain": (4, racing.pirate),
    "slar-learning-vs-plain": (2, racing.slar),
}


def measure(name, say):
    (target, work), ratios = ROWS[name], []
    for run in range(RUNS):
        ratio, remark = work(target, run) if "learning" in name else work()
        say(f"{name}, run {run + 1}: {ratio:.2f} ({remark})")
        ratios.append(ratio)
    ratio = float(statistics.median(ratios))
    return {"name": name, "ratio": round(ratio, 3), "target": target, "met": ratio >= target}
