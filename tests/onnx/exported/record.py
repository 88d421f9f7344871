"""Exports a tiny model of each family with both of PyTorch's exporters, beside PyTorch's own results.

For each NAME it writes NAME.script.onnx, NAME.dynamo.onnx, and NAME.safetensors with an input `x` and its
output `y`. It needs torch, onnx, onnxscript and safetensors.
"""

import math
from pathlib import Path

import onnx
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

WIDTH, HEADS, TOKENS, WORDS = 8, 2, 5, 11


def convolution(inputs, outputs, size, stride=1, groups=1):
    norm = nn.BatchNorm2d(outputs)
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups), norm)


def mlp():
    return nn.Sequential(nn.Flatten(), nn.Linear(6, 8), nn.ReLU(), nn.Dropout(), nn.Linear(8, 3), nn.LogSoftmax(1))


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(convolution(3, 4, 3, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(convolution(4, 6, 3, 2), nn.ReLU(), convolution(6, 6, 3))
        self.shortcut = convolution(4, 6, 1, 2)
        self.head = nn.Linear(6, 3)

    def forward(self, x):
        x = self.stem(x)
        x = F.relu(self.block(x) + self.shortcut(x))
        return self.head(F.adaptive_avg_pool2d(x, 1).flatten(1))


class MobileNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(convolution(3, 4, 3, 2), nn.Hardswish())
        self.widen = nn.Sequential(convolution(4, 8, 1), nn.ReLU6(), convolution(8, 8, 3, groups=8), nn.SiLU())
        self.excite = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
        self.narrow = convolution(8, 4, 1)
        self.head = nn.Linear(4, 3)

    def forward(self, x):
        x = self.stem(x)
        wide = self.widen(x)
        return self.head((x + self.narrow(wide * self.excite(wide))).mean((2, 3)))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(3, 4, 3, 2, 1), nn.GroupNorm(2, 4), nn.LeakyReLU())
        self.up = nn.ConvTranspose2d(4, 2, 4, 2, 1)
        self.head = nn.Conv2d(9, 2, 1)

    def forward(self, x):
        low = self.down(x)
        return self.head(torch.cat([x, self.up(low), F.interpolate(low, scale_factor=2, mode="bilinear")], 1))


class Bert(nn.Module):
    """Word 0 is padding."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.places = nn.Embedding(TOKENS, WIDTH)
        self.layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, activation="gelu", batch_first=True)
        self.pooler = nn.Linear(WIDTH, 3)

    def forward(self, x):
        embedded = self.words(x) + self.places(torch.arange(x.size(1)).expand_as(x))
        return self.pooler(self.layer(embedded, src_key_padding_mask=x == 0)[:, 0]).tanh()


class Gpt(nn.Module):
    """One layer of attention is written out, and one is PyTorch's."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU("tanh"))
        self.register_buffer("mask", torch.ones(TOKENS, TOKENS).tril())

    def heads(self, x):
        return [part.view(*x.shape[:2], HEADS, -1).transpose(1, 2) for part in self.qkv(self.norm(x)).split(WIDTH, 2)]

    def forward(self, x):
        x = self.words(x)
        q, k, v = self.heads(x)
        scores = (q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))).masked_fill(self.mask == 0, -math.inf)
        x = x + torch.einsum("bhqk,bhkd->bqhd", scores.softmax(-1), v).reshape(x.shape)
        x = x + F.scaled_dot_product_attention(*self.heads(x), is_causal=True).transpose(1, 2).reshape(x.shape)
        return F.linear(x + self.mlp(x), self.words.weight)


class Recurrent(nn.Module):
    def __init__(self, kind, **options):
        super().__init__()
        self.layers = kind(3, 4, batch_first=True, **options)

    def forward(self, x):
        return self.layers(x)[0]


class Picker(nn.Module):
    """Rolls each example, and picks a row of it, as a classifier picks a sentence's last token."""

    def forward(self, x):
        return x.roll(2, 1)[torch.arange(x.size(0)), x.sum(2).argmax(1)]


def decoder():
    return nn.Sequential(
        nn.ConvTranspose2d(4, 4, (4, 3), (2, 3), (3, 1), output_padding=(1, 2), groups=2),
        nn.ConvTranspose2d(4, 2, (3, 2), 2, (1, 0), output_padding=1),
        nn.Flatten(2),
        nn.ConvTranspose1d(2, 1, 2, 2, 5, dilation=2),
    )


def without_notes(path):
    """The newer exporter notes each node's place in the source, and each value's type."""
    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    path.write_bytes(model.SerializeToString())


def record(name, model, x):
    stem = Path(__file__).with_name(name)
    save_file({"x": x, "y": model.eval()(x).detach().contiguous()}, f"{stem}.safetensors")
    # Traced with a smaller batch than the recorded one, which shows any size that was taken for fixed.
    common = {"model": model, "args": (x[:2],), "input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(**common, f=f"{stem}.script.onnx", dynamo=False, dynamic_axes={"x": {0: "batch"}})
    batch = ({0: torch.export.Dim("batch")},)
    torch.onnx.export(**common, f=f"{stem}.dynamo.onnx", dynamic_shapes=batch, external_data=False, verbose=False)
    without_notes(Path(f"{stem}.dynamo.onnx"))


torch.manual_seed(0)
sentences = torch.tensor([[3, 1, 4, 1, 5], [9, 2, 6, 0, 0], [10, 7, 0, 0, 0]])
record("mlp", mlp(), torch.randn(3, 2, 3))
record("resnet", ResNet(), torch.randn(3, 3, 12, 12))
record("mobilenet", MobileNet(), torch.randn(3, 3, 6, 6))
record("unet", UNet(), torch.randn(3, 3, 4, 4))
record("bert", Bert(), sentences)
record("gpt", Gpt(), sentences)
record("lstm", Recurrent(nn.LSTM, num_layers=2), torch.randn(3, 4, 3))
record("gru", Recurrent(nn.GRU, bidirectional=True), torch.randn(3, 4, 3))
record("picker", Picker(), torch.randn(3, 5, 4))
record("decoder", decoder(), torch.randn(3, 4, 3, 2))
