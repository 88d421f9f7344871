#!/usr/bin/env bash
# older_cpus.sh INGOT XSIMD_INCLUDE_DIRECTORY
# Builds ./model for Haswell, and runs it on CPUs that lack some of that one's instructions.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$1" compile "$here/model/model.json" --embed-weights -o .
compile=("$CXX" -std=c++20 -Wall -Wextra -Wpedantic -Werror -fopenmp -I . -I "$here/../../runtime/include" -I "$2")
"${compile[@]}" -c "$here/older_cpus.cpp"

# on CPU [WORDS]: QEMU faults on an instruction that the CPU lacks.
on() { qemu-x86_64 -cpu "$1,check=off" ./older_cpus "${@:2}"; }

for level in -O2 -O0; do
  "${compile[@]}" "$level" -march=haswell model.cpp older_cpus.o -o older_cpus
  on Haswell >expected
  on core2duo "this CPU lacks AVX2" | diff expected -
  on SandyBridge "this CPU lacks AVX2" | diff expected -
  on Haswell,-fma "this CPU lacks FMA" | diff expected -
  on Haswell,-movbe "this CPU lacks MOVBE" | diff expected -
  on Haswell,-xsave "this CPU lacks the operating system's support for AVX" | diff expected -
done
