#!/usr/bin/env bash
# exports.sh LIBRARY PREFIX: the library exports only its functions for C, and links no OpenMP.
set -euo pipefail
symbols=$(nm --dynamic --defined-only --format=just-symbols "$1")
grep -qx ingot_get_model <<<"$symbols"
grep -qx "$2infer" <<<"$symbols"
if grep -v -e "^$2" -e '^ingot_get_model$' <<<"$symbols"; then exit 1; fi
if readelf --dynamic "$1" | grep -E 'lib(g|i)?omp'; then exit 1; fi
