#!/usr/bin/env bash
# arm-none-eabi-g++ for `ingot run`, without the options and headers that are meant for the host.
set -e
words=(-mthumb -mfloat-abi=hard -Wno-psabi -D_GNU_SOURCE -DSA_RESTART=0) linking=() links=true
while (($# > 0)); do
  case "$1 $2" in
    -march=* | -fopenmp*) ;;
    '-I /usr/include') shift ;;
    '-o '*) output=$2 && shift ;;
    *'.o '*) linking+=("$1") ;;
    '-c '* | '-E '* | --version*) words+=("$1") && links=false ;;
    *) words+=("$1") ;;
  esac
  shift
done
compile=(arm-none-eabi-g++ -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 "${words[@]}")
$links || exec "${compile[@]}" ${output:+-o "$output"}
"${compile[@]}" -c -o "$output.o"

# qemu-user does not serve a microcontroller's semihosting, so the libraries are those of the larger Arm cores. They
# lack a few functions that only `bench` would call.
arm-none-eabi-g++ -march=armv7+fp -mthumb -mfloat-abi=hard --specs=rdimon.specs "$output.o" "${linking[@]}" -o "$output" \
  -Wl,--no-warn-mismatch -Wl,--defsym={setitimer,sigaction,__aeabi_read_tp,getentropy}=0
