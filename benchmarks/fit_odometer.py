"""Fit PIRATE's odometer to simulated runs, and write its weights into the package.

fit_odometer.py [POLICY]
"""

import sys

import numpy as np
import torch
from onboard_runs import drive
from torch import nn

from crawlers_core.description import load_spec
from crawlers_core.world import FIRST_TRAINING_SEED
from pirate_description import odometer
from pirate_description.reversal import end_for_end
from rl_agents.learners.muon import Muon

POLICY = [*sys.argv, "pirate-onboard"][1]
RUNS = [
    # The policy, the world, how many, whether perturbed, seconds in all, and before turning back
    (POLICY, "tees", 640, True, 35, 30),
    (POLICY, "tees", 128, False, 35, 30),
    (POLICY, "plant", 256, True, 30, 20),
    (POLICY, "plant", 64, False, 40, 30),
    (POLICY, "tight", 64, False, 25, 15),
    ("pirate-scripted", "plant", 32, False, 30, 99),
    ("pirate-drive", "plant", 64, True, 20, 99),
    ("pirate-dither", "wide", 32, False, 20, 99),
]
spec, inputs, shares = load_spec("pirate"), [], []
for number, (name, world, count, *rest) in enumerate(RUNS):
    for _, states, truth, _ in drive(name, world, FIRST_TRAINING_SEED + 1000 * number + np.arange(count), *rest):
        for sign, seen in ((1, states), (-1, end_for_end(states, np.ones(len(truth), dtype=bool)))):
            readings, metres = odometer.readings(spec, seen.rows(slice(-1)), seen.rows(slice(1, None)))
            inputs.append(readings)
            shares.append(np.column_stack([sign * np.diff(truth) / metres, metres / 0.01]))

torch.manual_seed(0)
torch.set_num_threads(1)
inputs, (shares, weights) = torch.tensor(np.vstack(inputs)).float(), torch.tensor(np.vstack(shares)).float().T
network = nn.Sequential(nn.Linear(inputs.shape[1], 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1))
optimiser, steps = Muon(network.parameters()), 6000
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps, pct_start=0.05)
for _ in range(steps):
    rows = torch.randint(len(inputs), (2048,))
    loss = (weights[rows] * (network(inputs[rows])[:, 0] - shares[rows].clamp(-3, 3)).square()).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    schedule.step()
layers = [torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in network[::2]]
np.savez(odometer.WEIGHTS, *layers)
print(f"{len(inputs):,} samples; the last batch's RMS error is {loss.item() ** 0.5:.2f} of the wheels' way")
