#!/usr/bin/env bash
# wasm_cases.sh INGOT FOLDER... [-- FLAGS FOR ingot run]
# Checks cases in WebAssembly, with Debian's emscripten and Node.
CXX=$(realpath "$(dirname "$0")/wasm_compiler.sh")
export CXX INGOT_EMULATOR=node NODE_PATH=/usr/share/nodejs  # where a Node that is not Debian's finds its modules
exec python3 "$(dirname "$0")/../cases/check.py" "$@"
