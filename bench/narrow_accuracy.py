"""Measures what each encoding of --weights does to MiniLM's sentence embeddings.

    python bench/narrow_accuracy.py [--ingot PATH] [--sentences FILE] [--count N]

FILE has a sentence on each line. By default they are from Python's language reference, which comes with Python.
It needs numpy, onnx, safetensors, tokenizers and huggingface_hub, and downloads the model.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from typing import TypeAlias

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

Floats: TypeAlias = NDArray[np.float32]
Inputs = dict[str, NDArray[np.int64]]

ENCODINGS = ["f16", "bf16", "i8", "i4"]
TOKENS = 48


def reference_sentences() -> list[str]:
    text = " ".join(" ".join(topics.values()).split())
    return sorted(set(re.findall(r"(?<=\. )[A-Z][a-z][A-Za-z ,'-]{20,200}\.", text)))


def tokenised(sentences: list[str]) -> Inputs:
    tokenizer = Tokenizer.from_file(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding(length=TOKENS)
    encoded = tokenizer.encode_batch(sentences)
    ids = np.array([sentence.ids for sentence in encoded], np.int64)
    mask = np.array([sentence.attention_mask for sentence in encoded], np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def through_q4_0(rows: Floats) -> Floats:
    """The values that llama.cpp's Q4_0 gives these rows."""
    groups = rows.reshape(-1, 32)
    scale = np.take_along_axis(groups, abs(groups).argmax(1, keepdims=True), 1) / -8
    levels = np.minimum(15, np.trunc(groups / np.where(scale == 0, 1, scale) + 8.5)) - 8
    return (levels * scale.astype(np.float16)).reshape(rows.shape)


def write_q4_0_model(source: Path, target: Path) -> None:
    """Writes a float model whose matrices have been through Q4_0, with groups as --weights has them."""
    model = onnx.load(source)
    tables = {node.input[0] for node in model.graph.node if node.op_type == "Gather"}
    for tensor in model.graph.initializer:
        weights = onnx.numpy_helper.to_array(tensor)
        if weights.ndim == 2 and weights.size >= 4096:
            rounded = through_q4_0(weights) if tensor.name in tables else through_q4_0(weights.T).T
            tensor.CopyFrom(onnx.numpy_helper.from_array(rounded, tensor.name))
    onnx.save(model, target)


def embeddings(ingot: str, model: Path, options: list[str], inputs: Inputs, folder: Path) -> Floats:
    """Each sentence's mean over its tokens, of length 1."""
    data, results = folder / "data.safetensors", folder / "results.safetensors"
    save_file(inputs, data)
    batch = str(len(inputs["input_ids"]))
    subprocess.run([ingot, "run", model, *options, "--max-batch", batch, "--data", data, "-o", results], check=True)
    sums = (load_file(results)["last_hidden_state"] * inputs["attention_mask"][..., None]).sum(1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def nearest_neighbours(vectors: Floats) -> NDArray[np.intp]:
    return (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ingot", default="build/release/bin/ingot")
    parser.add_argument("--sentences", type=Path)
    parser.add_argument("--count", type=int, default=256, help="at most this many sentences, evenly spread")
    args = parser.parse_args()

    lines = args.sentences.read_text().splitlines() if args.sentences else reference_sentences()
    sentences = [line for line in lines if line.strip()]
    count = min(args.count, len(sentences))
    inputs = tokenised([sentences[i * len(sentences) // count] for i in range(count)])
    model = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))

    print(f"{count} sentences\n\n| Weights | Mean cosine | Least cosine | Same nearest sentence |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_q4_0_model(model, folder / model.name)
        runs = {encoding: (model, ["--weights", encoding]) for encoding in ENCODINGS}
        runs["Q4_0"] = (folder / model.name, [])
        plain = embeddings(args.ingot, model, [], inputs, folder)
        for title, (file, options) in runs.items():
            narrow = embeddings(args.ingot, file, options, inputs, folder)
            cosines = (plain * narrow).sum(1)
            same = np.mean(nearest_neighbours(plain) == nearest_neighbours(narrow))
            print(f"| {title} | {cosines.mean():.6f} | {cosines.min():.6f} | {same:.1%} |", flush=True)


if __name__ == "__main__":
    main()
