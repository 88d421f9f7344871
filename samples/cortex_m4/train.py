"""Writes pitch.json and pitch.safetensors: a net that tells the pitch of 32 samples at 8 kHz."""

from pathlib import Path

import numpy as np

import ingot
from ingot import ops

window, target = ingot.input("window", ["batch", 32]), ingot.input("target", ["batch"])
hidden = ops.relu(ops.dense(ops.relu(ops.dense(window, 64, name="first")), 32, name="second"))
hertz = ops.dense(hidden, 1, name="last")[:, 0] * 1000
graph = ingot.Graph({"hertz": hertz}, ops.mean(abs(hertz - target)), name="pitch")

model, random = ingot.compile(graph), np.random.default_rng(0)
optimiser = model.optimiser(ingot.AdamW(lambda step: 3e-3 * (1 - step / 20_000)))
for _ in range(20_000):
    tones, phases = random.uniform(200, 2000, 64), random.uniform(0, 1, (64, 1))
    windows = np.sin(2 * np.pi * (tones[:, None] * np.arange(32) / 8000 + phases)) + random.normal(0, 0.05, (64, 32))
    model.zero_grads()
    model.forward_backward(window=windows.astype(np.float32), target=tones.astype(np.float32))
    optimiser.step()

model.save_weights(Path(__file__).with_name("pitch.safetensors"))
Path(__file__).with_name("pitch.json").write_text(graph.to_json(weights="pitch.safetensors"))
