#!/usr/bin/env bash
# commands.sh INGOT: the command line of release 0.1, which every later release must still take.
set -euo pipefail
ingot=$1 here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# has TEXT WORD...
has() {
  local word
  for word in "${@:2}"; do
    grep -qwF -e "$word" <<<"$1" || { echo "FAILED: '$word' is not in: $1" >&2 && exit 1; }
  done
}

onnx=(--dim --max-batch --loss --freeze)
model=(-I -D "${onnx[@]}")
passes=(-O --disable-pass --print-passes)
job=(--data --entry --mode --threads --seed "${passes[@]}" "${model[@]}")
has "$("$ingot" --help)" init compile check run bench explain import ops --version
has "$("$ingot" compile --help)" -o --output --name --depfile --inference-only --embed-weights --portable --verify \
  "${passes[@]}" "${model[@]}"
has "$("$ingot" check --help)" "${model[@]}"
has "$("$ingot" run --help)" -o --output --interpret "${job[@]}"
has "$("$ingot" bench --help)" --batch --seconds --profile --json "${job[@]}"
has "$("$ingot" explain --help)" --entry --json --dot --html "${passes[@]}" "${model[@]}"
has "$("$ingot" import --help)" -o --output "${onnx[@]}"
has "$("$ingot" ops --help)" --markdown --schema

"$ingot" compile "$here/graph.json" -o "$scratch" -O0 --portable --depfile "$scratch/net.d"
has "$(ls "$scratch")" net.hpp net.cpp net.d
has "$("$ingot" explain "$here/graph.json" --json)" passes functions infer forward backward forward_backward \
  kernels workspace_bytes live_bytes snapshot_bytes
has "$("$ingot" run "$here/graph.json" --entry shrink --interpret --data "$here/checkpoint.safetensors")" turned
has "$("$ingot" check "$here/absent.json" || echo "status $?")" "status 1"
has "$("$ingot" check || echo "status $?")" "status 2"
