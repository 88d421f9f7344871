"""Exports tiny modules in the ways that users do, beside PyTorch's own gradients.

For each NAME it writes NAME.WAY.onnx, and NAME.safetensors with `x`, `target`, and `grad.PARAMETER` for the mean
squared error. It needs torch, onnx, onnxscript and safetensors.
"""

from pathlib import Path

import onnx
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

DYNAMO = {"external_data": False, "verbose": False}
WAYS = {
    "optimised": DYNAMO,
    "unoptimised": {**DYNAMO, "optimize": False},
    "folded": {"dynamo": False},
    "unfolded": {"dynamo": False, "do_constant_folding": False},
    "opset14": {"dynamo": False, "do_constant_folding": False, "opset_version": 14},
}


class Net(nn.Module):
    """Calls `function` with itself and the input. Parts that are plain tensors become buffers."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            if isinstance(part, (nn.Module, nn.Parameter)):
                setattr(self, name, part)
            else:
                self.register_buffer(name, part)

    def forward(self, x):
        return self.function(self, x)


def tied(net, first, second):
    getattr(net, second).weight = getattr(net, first).weight
    return net


def distances(net, x):
    h = net.fc(x)
    many = h.repeat(1, 7, 1)[:, :, :1].round()  # over 25 points, for which cdist uses a matrix product
    parts = F.normalize(h, dim=-1), h.norm(dim=-1), h.norm(p=3, dim=-1), F.cosine_similarity(h, h.flip(1), dim=-1)
    parts += torch.linalg.norm(h, dim=(1, 2))[:, None], torch.cdist(h, h)
    far = torch.cdist(many * net.step, many * net.step)[:, 0]
    return torch.cat([part.flatten(1) for part in (*parts, far)], 1)


def record(name, net, x, *ways):
    stem = Path(__file__).with_name(name)
    y = net.eval()(x)
    target = torch.randn(y.shape)
    F.mse_loss(y, target).backward()
    # A tied parameter is recorded under each of its names.
    named = net.named_parameters(remove_duplicate=False)
    grads = {f"grad.{key}": p.grad.clone() for key, p in named if p.grad is not None}
    save_file({"x": x, "target": target, **grads}, f"{stem}.safetensors")
    for way in ways:
        path = Path(f"{stem}.{way}.onnx")
        torch.onnx.export(net, (x,), path, input_names=["x"], output_names=["y"], **WAYS[way])
        model = onnx.load(path)
        for node in model.graph.node:
            node.ClearField("metadata_props")  # its place in the source
        path.write_bytes(model.SerializeToString())


torch.manual_seed(0)
BOTH = "optimised", "unoptimised"
rows, sequences, images = torch.randn(3, 4), torch.randn(2, 3, 4), torch.randn(2, 2, 3, 3)

layer = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)
record("encoder", nn.TransformerEncoder(layer, 2, enable_nested_tensor=False), sequences, *BOTH, "folded", "opset14")
record("linear", nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 3)), sequences, "optimised")
record("lstm", Net(lambda n, x: n.rnn(x)[0], rnn=nn.LSTM(4, 2, batch_first=True)), sequences, *BOTH, "unfolded")
record("conv_norm", nn.Sequential(nn.Conv2d(2, 2, 2), nn.BatchNorm2d(2)), images, *BOTH, "unfolded")
record("late_norm", nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.BatchNorm1d(3)), rows, *BOTH)
record("group_norm", nn.Sequential(nn.Conv2d(2, 4, 2), nn.GroupNorm(2, 4), nn.PReLU()), images, *BOTH, "unfolded")

words = Net(lambda n, x: n.head(n.table(x).tanh()), table=nn.Embedding(5, 4), head=nn.Linear(4, 5, bias=False))
record("words", tied(words, "table", "head"), torch.tensor([[1, 4, 1], [0, 2, 3]]), *BOTH, "unfolded")
plain = Net(lambda n, x: n.b(n.a(x).tanh()), a=nn.Linear(4, 4), b=nn.Linear(4, 4), unused=nn.Linear(2, 2))
record("plain", tied(plain, "a", "b"), rows, "unoptimised")
gain = Net(lambda n, x: n.fc(x) * n.gain, fc=nn.Linear(4, 2), gain=nn.Parameter(torch.ones(())))
record("gain", gain, rows, *BOTH)
heat = Net(lambda n, x: n.fc(x) @ n.mix.exp(), fc=nn.Linear(4, 2), mix=nn.Parameter(torch.randn(2, 2)))
record("exp", heat, rows, *BOTH)

with_zeros = torch.randn(2, 4, 4) * torch.tensor([[0.0], [1], [1], [1]])
norms = Net(distances, fc=nn.Linear(4, 3, bias=False), step=nn.Parameter(torch.tensor(2.0)))
record("norms", norms, with_zeros, "unfolded")


def restarted(net, x):
    """Reads every kind of tensor that must not start at zero."""
    wide = F.pad(net.batch_norm(net.conv(x / net.spread)).repeat(1, 1, 75), (1, 1), "reflect")
    return net.fc(net.layer_norm(wide[:, :, 150:154]).masked_fill(net.mask == 0, 0).flatten(1)) * net.gain


layers = {"conv": nn.Conv1d(1, 2, 1), "batch_norm": nn.BatchNorm1d(2), "layer_norm": nn.LayerNorm(4)}
others = {"spread": torch.rand(4) + 1, "mask": torch.ones(2, 4).triu(), "gain": nn.Parameter(torch.tensor([1.0, 2]))}
record("restart", Net(restarted, **layers, fc=nn.Linear(8, 2), **others), torch.randn(3, 1, 4), "unoptimised")
record("bare", Net(lambda n, x: (1 - x.sigmoid()).log()), torch.zeros(1, requires_grad=True), "optimised")
