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

POLICY = [*sys.argv, "pirate-onboard"][1]
RUNS = [
    # The policy, the world, how many, whether perturbed, seconds in all, and before turning back
    (POLICY, "plant", 160, True, 60, 45),
    (POLICY, "plant", 64, False, 60, 45),
    (POLICY, "tees", 96, True, 40, 99),
    (POLICY, "sharp", 48, False, 70, 30),
    (POLICY, "tight", 48, False, 30, 20),
    ("pirate-scripted", "plant", 32, False, 40, 99),
    ("pirate-drive", "plant", 32, True, 25, 99),
    ("pirate-dither", "wide", 32, False, 25, 99),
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
network = nn.Sequential(nn.Linear(inputs.shape[1], 96), nn.ReLU(), nn.Linear(96, 48), nn.ReLU(), nn.Linear(48, 1))
optimiser, steps = torch.optim.Adam(network.parameters()), 15_000
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
for _ in range(steps):
    rows = torch.randint(len(inputs), (512,))
    loss = (weights[rows] * (network(inputs[rows])[:, 0] - shares[rows].clamp(-3, 3)).square()).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    schedule.step()
layers = [torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in network[::2]]
np.savez(odometer.WEIGHTS, *layers)
print(f"{len(inputs):,} samples; the last batch's RMS error is {loss.item() ** 0.5:.2f} of the wheels' way")
