#!/usr/bin/env bash
# portable.sh BUILD_DIRECTORY
# Builds ./model once, and runs it on this CPU and on older ones.
set -euo pipefail
source=$(cd "$(dirname "$0")/model" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/prefix" >/dev/null
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# A consumer that inlines nothing has the most functions that it might share with a graph.
cmake -S "$source" -B . -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_FLAGS_DEBUG=-fno-inline
cmake --build .
ctest --output-on-failure --no-tests=error

# If every function that a wider build offers the linker has that build's name, no link order can go wrong.
for set in AVX2 AVX512; do
  nm --defined-only --extern-only "$(find . -name "*.$set.cpp.o")" | grep ' [TW] ' >functions
  ! grep -iv -e "$set" -e __clang_call_terminate functions || fail "the $set build shares those functions"
done

# expect_build CPU BUILD: QEMU faults on an instruction that the CPU lacks, and logs the functions that it enters.
expect_build() {
  qemu-x86_64 -cpu "$1,check=off" ./train
  qemu-x86_64 -cpu "$1,check=off" -d in_asm -D entered ./compute
  local builds
  builds=$(grep -Eo 'Sse2|Avx2|Avx512' entered | sort -u)
  [[ $builds == "$2" ]] || fail "$1 ran '$builds', not $2"
}
expect_build core2duo Sse2
expect_build SandyBridge Sse2
expect_build Haswell Avx2
expect_build Haswell,-fma Sse2
