"""Writes model.onnx: a small network, trained to tell whether a point lies in the unit circle."""

from pathlib import Path

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(2, 16), nn.GELU(), nn.Linear(16, 2))
optimiser = torch.optim.Adam(model.parameters(), lr=0.03)
for _ in range(300):
    points = torch.randn(256, 2)
    optimiser.zero_grad()
    nn.functional.cross_entropy(model(points), (points.norm(dim=1) < 1).long()).backward()
    optimiser.step()

torch.onnx.export(
    model.eval(),
    (points,),
    Path(__file__).with_name("model.onnx"),
    input_names=["points"],
    output_names=["logits"],
    dynamic_axes={"points": {0: "batch"}},
    dynamo=False,
)
print(model(torch.tensor([[0.5, 0.5], [1.0, 1.0]])).softmax(1)[:, 1].tolist())
