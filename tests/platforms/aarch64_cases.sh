#!/usr/bin/env bash
# aarch64_cases.sh INGOT FOLDER... [-- FLAGS FOR ingot run]
# Checks cases on NEON, with Debian's g++-aarch64-linux-gnu and qemu-user.
export CXX=aarch64-linux-gnu-g++
export INGOT_CXXFLAGS="-march=armv8-a ${INGOT_CXXFLAGS-}"
export INGOT_EMULATOR="qemu-aarch64 -L /usr/aarch64-linux-gnu"
exec python3 "$(dirname "$0")/../cases/check.py" "$@"
