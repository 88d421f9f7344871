#!/usr/bin/env bash
# cross.sh INGOT TOOLCHAIN [OPTION FOR THE RUNTIME'S CMAKE...]
# Installs the runtime for one of cmake/toolchains, builds ./model against it, and runs that in the emulator.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
options=(-G Ninja --toolchain "$checkout/cmake/toolchains/$2.cmake" -DINGOT_EXECUTABLE="$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake -S "$checkout" -B "$scratch/runtime" "${options[@]}" -DINGOT_WARNINGS_AS_ERRORS=ON "${@:3}"
cmake --build "$scratch/runtime"
cmake --install "$scratch/runtime" --prefix "$scratch/prefix" >/dev/null

cmake -S "$checkout/tests/platforms/model" -B "$scratch/model" "${options[@]}" -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build "$scratch/model"
ctest --test-dir "$scratch/model" --output-on-failure --no-tests=error
