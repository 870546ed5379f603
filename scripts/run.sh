#!/usr/bin/env bash
# Usage: scripts/run.sh [FLAG...]. Installs what is missing, builds, and tunes an fp16 GEMM; flags go to `tiletune tune`.
# With no GPU it shows what works without one.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh
PATH=$PWD/build:$PATH
shape=(--set m=4095 --set n=4095 --set k=4095)

show() {
  echo "\$ $*"
  "$@"
}

if [[ $(tiletune doctor --json) =~ \"can_tune\":\ *true ]]; then
  show tiletune tune scripts/gemm.lua "${shape[@]}" "$@"
  exit
fi

echo "== No GPU can be used here, so nothing below is timed on this machine."
show tiletune doctor

echo
echo "== Compiling a few of the GEMM's variants for an H100, here and now."
status=0
show tiletune compile scripts/gemm.lua "${shape[@]}" --arch sm_90a --budget 4 || status=$?

echo
echo "== RECORDED: the same GEMM, tuned earlier on an H100 (results/gemm_4095_h100.txt)."
cat results/gemm_4095_h100.txt

echo
echo "== REPLAYED: a search, run now, over times recorded on an H100."
show tiletune replay results/sgemm_h100.csv --budget 30
exit "$status"
