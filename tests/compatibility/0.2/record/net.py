"""How the files in ../stored that are not Ingot's own were made, and PyTorch's answer for the resumed run."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import torch
from safetensors.numpy import save_file

STORED = Path(__file__).parent.parent / "stored"
x, target = np.float32([[1, 2], [3, 5]]), np.float32([[1], [-1]])
np.save(STORED / "x.npy", x)
np.save(STORED / "target.npy", target)
save_file({"gain": np.array(2, np.float32)}, STORED / "gain.safetensors")

shards = {
    "shard-1.safetensors": {
        "line.w": np.float16([[2], [-1]]),
        "line.b": np.float64([0]),
        "table": np.arange(12, dtype=np.float32).reshape(3, 4) / 2,
        "0.half": np.float16([0.25, -3]),
    },
    "shard-2.safetensors": {
        "norm.weight": np.float32([1, 1]),
        "norm.bias": np.float32([0, 0]),
        "norm.running_mean": np.float32([1, 2]),
        "norm.running_var": np.float32([4, 16]),
        "norm.num_batches_tracked": np.array(9),
    },
}
for file, tensors in shards.items():
    save_file(tensors, STORED / file)
weight_map = {name: file for file, tensors in shards.items() for name in tensors}
(STORED / "shards.index.json").write_text(json.dumps({"weight_map": weight_map}, indent=2) + "\n")

model = """
<ir_version: 8, opset_import: ["": 17]>
model (float[N, frames, 2] x, float gain, float[N, 2] h) => (float[N, 2] y, float[N, 2] h_next)
<float[2, 2] body = {1, 2, 3, 4}, float[2, 2] head = {1, 0.5, -1, 0}, int64[1] axis = {1}, int64 one = {1}> {
  pooled = ReduceSum<keepdims = 0>(x, axis)
  hidden = MatMul(pooled, body)
  h_next = Add(h, hidden)
  scaled = Mul(h_next, gain)
  y = MatMul(scaled, head)
  totals = CumSum(x, one)
}"""
onnx.save(onnx.parser.parse_model(model), STORED / "model.onnx")

# Six rounds, in each of which four optimisers take a step. The checkpoint is from after the third.
w, b = torch.tensor([[2.0], [-1]], requires_grad=True), torch.zeros(1, requires_grad=True)
table = torch.tensor(shards["shard-1.safetensors"]["table"], requires_grad=True)
moments = {"weight_decay": 0.1, "betas": (0.8, 0.9), "eps": 0.01}
optimisers = [
    torch.optim.SGD([w, b], 0.01, weight_decay=0.1, momentum=0.5, nesterov=True),
    torch.optim.AdamW([w, b], 0.02, **moments),
    torch.optim.RAdam([w, b], 0.03, **moments, decoupled_weight_decay=True),
]
ranger, slow = torch.optim.RAdam([table], 0.04, **moments, decoupled_weight_decay=True), table.detach().clone()
for round in range(1, 7):
    for optimiser in optimisers:
        optimiser.zero_grad()
        ((torch.tensor(x) @ w + b - torch.tensor(target)) ** 2).mean().backward()
        optimiser.step()
    ranger.zero_grad()
    (table**2).sum().backward()
    ranger.step()
    if round % 2 == 0:
        slow += 0.4 * (table.detach() - slow)
        table.data.copy_(slow)
    print(round, w.flatten().tolist(), b.item(), table[2, 3].item())
