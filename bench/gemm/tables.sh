#!/usr/bin/env bash
# Usage: bench/gemm/tables.sh FOLDER [PART...]. Makes the GEMM tables of results/ in FOLDER, with the tiletune on PATH.
#   NAME      tunes our own kernels for bench/gemm/NAME.csv, which leaves NAME.db, NAME.bundle and NAME.md. All such
#             winners then run beside their peers, into peers.md and peers/NAME.csv. That needs PyTorch, and
#             TILETUNE_LIBRARY if libtiletune.so is not installed
#   in_program  tunes llama, aligned, odd and others as a user would, with the library among the candidates, and
#             runs bench/in_program.py on the winners. That leaves in_program.md, and the rest in the folder in_program
#   headline  tunes one shape from an empty cache
#   edges, memcheck, synccheck, racecheck   check random configurations, alone or under compute-sanitizer
# By default it makes the 16-bit tables. SEARCH_TIME and FINAL_TIME shorten each tuning.
set -euo pipefail
shopt -s inherit_errexit
mkdir -p "$1/peers"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/../.."
own=(--set library=false --set baselines=false)

# Each table has a store, so that it has its own geometric mean. The name is kept short, as the table quotes it.
tune() {
  local out=$1 name=$2 flags=("${@:3}" --quiet)
  echo "tuning $name, at $SECONDS s" >&2
  rm -f "$name.db"
  tiletune tune scripts/gemm.lua --problems "bench/gemm/$name.csv" "${flags[@]}" --db "$name.db" \
    ${SEARCH_TIME:+--time "$SEARCH_TIME"} ${FINAL_TIME:+--finals "$FINAL_TIME"} >"$out/$name.txt" 2>&1
  tiletune table --db "$name.db" --format md >"$out/$name.md"
  tiletune table --db "$name.db" --format csv >"$out/$name.csv"
  tiletune export --db "$name.db" --format bundle --output "$out/$name.bundle" >/dev/null 2>&1
  mv "$name.db" "$out"
  echo "$out/$name.bundle"
}

# Idle cores compile the likeliest kernels of later lists, so that a short search gets further.
compile_ahead() {
  for name in "${@:2}"; do
    nice tiletune compile scripts/gemm.lua --problems "bench/gemm/$name.csv" "${own[@]}" \
      --set guesses=32 --budget 32 --quiet >/dev/null 2>&1 || true
  done
}

# The peers' kernels compile while we tune. They are timed once the last bundle is there, and the GPU is free.
compare() {
  local name ahead=()
  for name in "$@"; do ahead+=(--ahead "bench/gemm/$name.csv"); done
  compile_ahead "$@" &
  for name in "$@"; do tune "$out" "$name" "${own[@]}"; done | TORCHINDUCTOR_COMPILE_THREADS=1 \
    python3 bench/gemm_peers.py "${ahead[@]}" --csv "$out/peers" >"$out/peers.md"
  wait
}

in_program() {
  local name bundles=()
  mkdir -p "$out/in_program"
  for name in llama aligned odd others; do bundles+=("$(tune "$out/in_program" "$name")"); done
  python3 bench/in_program.py "${bundles[@]}" --csv "$out/in_program/gains.csv" >"$out/in_program.md"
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
  compute-sanitizer --tool "$1" --target-processes all --report-api-errors no "${@:2}" \
    tiletune run bench/gemm/check.lua bench/gemm/sanitize.jsonl 2 --db :memory: --timeout 60s >"$out/$1.md" 2>&1
}

(($#)) || set -- gpt2_head epilogues batched odd_weights odd aligned llama
lists=()
for part in "$@"; do
  case $part in
  headline) headline >"$out/headline.txt" ;;
  in_program) in_program ;;
  edges) tiletune run bench/gemm/check.lua bench/gemm/edges.jsonl 4 --db :memory: >"$out/edges.md" ;;
  memcheck | synccheck) sanitize "$part" --kernel-name regex=^gemm_ ;;
  racecheck) sanitize "$part" ;;
  *)
    [[ -f bench/gemm/$part.csv ]] || { echo "tables.sh: there is no part '$part'" >&2 && exit 2; }
    lists+=("$part")
    ;;
  esac
done
((${#lists[@]} == 0)) || compare "${lists[@]}"
echo "done, at $SECONDS s" >&2
