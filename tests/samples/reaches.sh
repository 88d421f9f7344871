#!/usr/bin/env bash
# reaches.sh above|below BOUND COMMAND...: checks the number that ends the command's output.
set -euo pipefail
comparison=$1 bound=$2
output=$("${@:3}")
echo "$output"
figure=${output##* }
figure=${figure%\%}
[[ $figure =~ ^[0-9]+\.[0-9]+$ ]]
awk -v comparison="$comparison" -v figure="$figure" -v bound="$bound" \
  'BEGIN { exit !(comparison == "above" ? figure > bound : figure < bound) }'
