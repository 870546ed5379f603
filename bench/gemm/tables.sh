#!/usr/bin/env bash
# Usage: bench/gemm/tables.sh FOLDER [PART...]. Makes the GEMM tables of results/ in FOLDER, with the tiletune on PATH.
# The parts are headline, aligned, odd_paid, odd_stored, edges, memcheck and synccheck; by default, all.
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

# The tuner counts a kernel's arguments by asking for one too many, which is no fault of the kernel.
sanitize() {
  compute-sanitizer --tool "$1" --target-processes all --kernel-name regex=^gemm_ --report-api-errors no \
    tiletune run bench/gemm/check.lua "${@:2}" --db :memory: >"$out/$1.md" 2>&1
}

(($#)) || set -- headline aligned odd_paid odd_stored edges memcheck synccheck
for part in "$@"; do
  case $part in
  headline) headline >"$out/headline.txt" ;;
  aligned) tune aligned --problems bench/gemm/aligned.csv --set library=false ;;
  odd_paid) tune odd_paid --problems bench/gemm/odd.csv ;;
  odd_stored) tune odd_stored --problems bench/gemm/odd.csv --set scenario=stored ;;
  edges) tiletune run bench/gemm/check.lua bench/gemm/edges.csv 12 --db :memory: >"$out/edges.md" ;;
  memcheck | synccheck) sanitize "$part" bench/gemm/sanitize.csv 5 ;;
  *) echo "tables.sh: there is no part '$part'" >&2 && exit 2 ;;
  esac
done
