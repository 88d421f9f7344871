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
  nm --defined-only --extern-only "$(find . -name "model.cpp.$set.cpp.o")" | grep ' [TW] ' >functions
  ! grep -iv -e "$set" -e __clang_call_terminate functions || fail "the $set build shares those functions"
done

# Only a graph with integer products has builds with VNNI, and calls them.
for set in AVX2 AVX512; do
  object=$(find . -name "bytes.cpp.${set}_VNNI.cpp.o")
  [[ -n $object || $set == AVX512 ]] || continue # the compiler lacks AVX-VNNI
  objdump -d "$object" >code
  grep -q vpdpbusd code || fail "the $set build with VNNI does not use it"
  nm --defined-only --extern-only "$object" | grep ' [TW] ' >functions
  ! grep -iv -e "${set}_\?vnni" -e __clang_call_terminate functions || fail "the $set build with VNNI shares those"
  nm --undefined-only "$(find . -name bytes.cpp.o)" >calls
  grep -qi "${set}vnni" calls || fail "nothing calls the $set build with VNNI"
  [[ -z $(nm --extern-only "$(find . -name "model.cpp.${set}_VNNI.cpp.o")") ]] || fail "floats were built for VNNI"
done

# expect_build CPU BUILD: QEMU faults on an instruction that the CPU lacks, and logs the functions that it enters.
expect_build() {
  qemu-x86_64 -cpu "$1,check=off" ./train
  qemu-x86_64 -cpu "$1,check=off" -d in_asm -D entered ./compute
  qemu-x86_64 -cpu "$1,check=off" ./multiply
  local builds
  builds=$(grep -Eo 'Sse2|Avx2|Avx512' entered | sort -u)
  [[ $builds == "$2" ]] || fail "$1 ran '$builds', not $2"
}
expect_build core2duo Sse2
expect_build SandyBridge Sse2
expect_build Haswell Avx2
expect_build Haswell,-fma Sse2
