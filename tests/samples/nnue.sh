#!/usr/bin/env bash
# nnue.sh PROGRAM: on Stockfish's games, the validation loss must fall, and integers must follow floats.
# A run that is stopped and resumed must export the same bytes.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
run=("$1" --positions 3000 --epochs 8 --sparse by_king --last-wdl 0.1)

"${run[@]}" --export "$work/whole.bin" | awk '
  { print }
  /^start/ { first = $4 }
  /^epoch/ { last = $5 + 0 }
  /centipawns/ { difference = $NF }
  END { exit !(last > 0 && last < 0.7 * first && difference > 0 && difference < 10) }'

"${run[@]}" --checkpoint "$work/run.safetensors" --steps 15
"${run[@]}" --checkpoint "$work/run.safetensors" --export "$work/resumed.bin" | tee "$work/log"
cmp "$work/whole.bin" "$work/resumed.bin"
grep -q '6291456  i16 table_bias_q\[512\]' "$work/log"
"${run[@]}" --checkpoint "$work/run.safetensors" --pool 100 2>"$work/log" && exit 1
grep 'other --data, --pool' "$work/log"
