#!/usr/bin/env bash
# cortex_m4.sh INGOT: builds samples/cortex_m4, whose board has neither a heap nor RAM for the weights, and runs it.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
options=(-G Ninja --toolchain "$checkout/cmake/toolchains/cortex-m4.cmake" -DINGOT_EXECUTABLE="$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake -S "$checkout" -B "$scratch/runtime" "${options[@]}"
cmake --install "$scratch/runtime" --prefix "$scratch/prefix" >/dev/null
cmake -S "$checkout/samples/cortex_m4" -B "$scratch/tuner" "${options[@]}" -DCMAKE_PREFIX_PATH="$scratch/prefix" \
  -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
cmake --build "$scratch/tuner"
arm-none-eabi-size "$scratch/tuner/tuner"

# qemu counts instructions, so the figure is the same on every machine.
ctest --test-dir "$scratch/tuner" --verbose --no-tests=error | tee /dev/stderr |
  awk '/sounds like/ { tones++; wrong += $6 + 0 < $2 * 0.98 || $6 + 0 > $2 * 1.02 || $8 > 4 * $11 } END { exit tones != 3 || wrong }'
