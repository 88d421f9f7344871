#!/usr/bin/env bash
# cortex_m4_cases.sh INGOT FOLDER... [-- FLAGS FOR ingot run]
# Checks cases in the Cortex-M4's instructions, under qemu-user.
CXX=$(realpath "$(dirname "$0")/cortex_m4_compiler.sh")
export CXX INGOT_EMULATOR="qemu-arm -cpu max"
exec python3 "$(dirname "$0")/../cases/check.py" "$@"
