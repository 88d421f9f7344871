#!/usr/bin/env bash
# nnue.sh PROGRAM: on Stockfish's games, the validation loss must fall, and integers must follow floats.
set -euo pipefail
"$1" --positions 3000 --epochs 8 | awk '
  { print }
  /^untrained/ { first = $4 }
  /^epoch/ { last = $5 + 0 }
  /centipawns/ { difference = $NF }
  END { exit !(last > 0 && last < 0.7 * first && difference > 0 && difference < 10) }'
