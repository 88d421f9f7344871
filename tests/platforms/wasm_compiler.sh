#!/usr/bin/env bash
# em++ for `ingot run`, without the options that are meant for the host.
words=(-msimd128 -msse4.2 -fexceptions) linking=(-sNODERAWFS -sSINGLE_FILE -sALLOW_MEMORY_GROWTH -sEXIT_RUNTIME)
while (($# > 0)); do
  case $1 in
    -march=* | -fopenmp) ;;
    -I) words+=(-idirafter "$2") && shift ;;
    -c | -E) words+=("$1") && linking=() ;;
    *) words+=("$1") ;;
  esac
  shift
done
exec em++ "${words[@]}" "${linking[@]}"
