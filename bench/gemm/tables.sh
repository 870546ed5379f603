#!/usr/bin/env bash
# Usage: bench/gemm/tables.sh FOLDER [PART...]. Makes the GEMM tables of results/ in FOLDER, with the tiletune on PATH.
# The parts are headline, aligned, odd_paid, odd_stored, edges and sanitizer; by default, all of them.
set -euo pipefail
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/../.."

# A store for each table, so that each has its own geometric mean. Its name is kept short, as the table quotes it.
tune() {
  local name=$1
  shift
  rm -f "$name.db"
  tiletune tune scripts/gemm.lua "$@" --db "$name.db" >"$out/$name.txt"
  tiletune table --db "$name.db" --format md >"$out/$name.md"
  mv "$name.db" "$out"
}

headline() {
  local command=(tiletune tune scripts/gemm.lua --set m=4095 --set n=4095 --set k=4095) empty
  empty=$(mktemp -d)
  cp -r scripts kernels "$empty"
  echo "\$ time ${command[*]}"
  (cd "$empty" && export XDG_CACHE_HOME=$empty && time "${command[@]}" 2>/dev/null) 2>&1
  rm -r "$empty"
}

sanitizer() {
  for tool in memcheck synccheck racecheck; do
    printf '### %s\n\n' "$tool"
    compute-sanitizer --tool "$tool" --target-processes all --kernel-name regex=^gemm_ --print-limit 10 \
      tiletune run bench/gemm/check.lua bench/gemm/sanitize.csv 5 --db :memory: 2>&1 || echo "exit status $?"
    echo
  done
}

(($#)) || set -- headline aligned odd_paid odd_stored edges sanitizer
for part in "$@"; do
  case $part in
  headline) headline >"$out/headline.txt" ;;
  aligned) tune aligned --problems bench/gemm/aligned.csv --set library=false ;;
  odd_paid) tune odd_paid --problems bench/gemm/odd.csv ;;
  odd_stored) tune odd_stored --problems bench/gemm/odd.csv --set scenario=stored ;;
  edges) tiletune run bench/gemm/check.lua bench/gemm/edges.csv 12 --db :memory: >"$out/edges.md" ;;
  sanitizer) sanitizer >"$out/sanitizer.md" ;;
  *) echo "tables.sh: there is no part '$part'" >&2 && exit 2 ;;
  esac
done
