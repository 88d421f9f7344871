#!/usr/bin/env bash
# consume.sh WAY BUILD_DIRECTORY INGOT
set -euo pipefail
way=$1 built=$2 ingot=$3
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp -r "$checkout/tests/cmake/consumer" "my project"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Nothing may depend on where the prefix was first put.
install_and_move() {
  cmake --install "$built" --prefix "$scratch/first place" >/dev/null
  mv "first place" "$1"
  ! grep -rF -e "$checkout" -e "first place" --include='*.cmake' --include='*.pc' "$1" || fail "a path is built in"
}

configure() {
  cmake -S "my project" -B "$@" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_PREFIX_PATH="$scratch/my prefix"
}

# expect_output FOLDER OUTPUT [PROGRAM]
expect_output() {
  cmake --build "$1" --target app --config Debug
  [[ $("$1/${3:-app}") == "$2" ]] || fail "the program printed $("$1/${3:-app}"), not $2"
}

# expect_compiled FOLDER GRAPHS: the next build compiles just these.
expect_compiled() {
  local log
  log=$(cmake --build "$1" --target app)
  [[ $(sed -n 's/.*Compiling graph //p' <<<"$log" | sort | xargs) == "$2" ]] || fail "expected to compile '$2': $log"
}

check_rebuilds() {
  expect_compiled "$1" ""
  sed -i 's/"init": 3/"init": 4/' "my project/first/graph.json"
  expect_compiled "$1" "first"
  expect_output "$1" "[-4 8][1 0]"
  expect_compiled "$1" ""
}

starter() {
  install_and_move "my prefix"
  rm -r "my project"
  "my prefix/bin/ingot" init "my project"
  configure "my build" -G Ninja -DCMAKE_CXX_FLAGS="-Wall -Wextra -Wpedantic -Werror"
  cmake --build "my build"
  "my build/train" | grep 'the net says 0\.8[34]' || fail "the net has not learnt sin(1)"
  [[ -f my_project.safetensors ]] || fail "the weights were not saved"
}

installed() {
  install_and_move "my prefix"
  configure "my build" -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  expect_output "my build" "[-3 6][1 0]"
  grep '"command".*first\.cpp' "my build/compile_commands.json" | grep -q -e -O2 || fail "a Debug graph is not optimised"
  cmake --build "my build" --target saver
  "my build/saver"
  cmake --install "my build" --prefix shipped
  [[ -f shipped/include/first.hpp && -f shipped/lib/cmake/first/firstTargets.cmake ]] || fail "the graph is not installed"
  check_rebuilds "my build"
  touch "my prefix/bin/ingot"
  expect_compiled "my build" "first second"

  INGOT_CACHE_DIR="$scratch/my cache" "my prefix/bin/ingot" bench "my project/first/graph.json" \
    --data trained.safetensors --seconds 0.01
  rm -r "my prefix/include"
  ! "my prefix/bin/ingot" bench "my project/first/graph.json" || fail "ingot used headers from outside its prefix"
}

generators() {
  install_and_move "my prefix"
  configure "several configurations" -G "Ninja Multi-Config"
  expect_output "several configurations" "[-3 6][1 0]" Debug/app
  configure "with make" -G "Unix Makefiles"
  expect_output "with make" "[-3 6][1 0]"
  check_rebuilds "with make"
}

headers() {
  install_and_move "my prefix"
  local second="my project/second"
  mkdir "$second/more headers"
  echo 'constexpr float factor = 5;' >"$second/more headers/factor.hpp"
  printf '#include "factor.hpp"\ninline float scale(float x) { return x * factor + OFFSET; }\n' >"$second/scale.hpp"
  echo '{"version": 1, "includes": ["scale.hpp"], "inputs": {"x": {"shape": ["batch", 2]}}, "outputs": ["y"],
    "nodes": {"y": {"op": "custom", "function": "scale", "args": ["x"]}}}' >"$second/graph.json"
  configure "my build" -G Ninja
  expect_output "my build" "[-3 6][-2 13]"
  expect_compiled "my build" ""
  echo 'constexpr float factor = 6;' >"$second/more headers/factor.hpp"
  expect_compiled "my build" "second"
  expect_output "my build" "[-3 6][-3 15]"
}

embedded() {
  # Building the whole compiler again would take minutes, so that is only planned.
  configure whole -G Ninja -DINGOT_CHECKOUT="$checkout"
  ninja -C whole -t commands app >commands
  grep -q 'bin/ingot"\? compile' commands || fail "the embedded compiler is not used"
  grep 'cli/command_line\.cpp$' commands | grep -q -e '-fno-exceptions.*-fexceptions' || fail "the compiler lacks exceptions"

  git init --quiet --initial-branch=main repository
  cp -r "$checkout"/{CMakeLists.txt,cmake,runtime} repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.invalid commit --quiet --message=Ingot
  configure fetched -G Ninja -DINGOT_REPOSITORY="file://$scratch/repository" -DINGOT_EXECUTABLE="$ingot"
  expect_output fetched "[-3 6][1 0]"
}

packaged() {
  cpack --config "$built/CPackConfig.cmake" -B packages
  dpkg-deb --contents packages/ingot_*.deb | grep ' ./usr/bin/ingot$'
  dpkg-deb --field packages/ingot_*.deb Depends | grep 'libxsimd-dev.*libstdc++'
  mkdir unpacked
  tar -xf packages/ingot-*.tar.gz -C unpacked --strip-components=1
  PKG_CONFIG_PATH=$(dirname "$(find "$scratch/unpacked" -name ingot.pc)")
  export PKG_CONFIG_PATH
  make -C "my project"
  "my project/saver"
  cp -r "$checkout/tests/compatibility/0.2" "their project"
  make -C "their project"
  "their project/use_table"
}

plugins() {
  cmake -S "$checkout/tests/cmake/plugins" -B . -G Ninja -DINGOT_CHECKOUT="$checkout" -DINGOT_EXECUTABLE="$ingot" \
    -DINGOT_BUILD_LIBRARIES=OFF
  cmake --build .
  local said
  said=$(./host global ./libvisible.so ./libby_preset.so ./libby_option.so)
  [[ $said == "[4 w4 w4][2 w2 w2][3 w3 w3]" ]] || fail "libraries with hidden symbols share a graph: $said"
  said=$(./host local ./libvisible.so ./libalso_visible.so)
  [[ $said == "[4 w4 w4][6 w6 w6]" ]] || fail "libraries that were opened apart share a graph: $said"

  nm -DC --defined-only libby_preset.so libby_option.so >symbols
  ! grep net:: symbols || fail "libraries with hidden symbols export those"
  for library in libvisible.so libon_purpose.so; do
    nm -DC --defined-only $library | grep net::infer || fail "$library does not export its graph"
  done
}

"$way"
