#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]. Runs libFuzzer on each parser, under ASan and UBSan. Needs clang.
# The corpora, and any input that fails, are kept in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-30}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)

cmake -B build-fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug -DTILETUNE_SANITIZE=ON \
  -DCMAKE_C_FLAGS="-O1 -fsanitize=fuzzer-no-link" >/dev/null
cmake --build build-fuzz --target tt_script --parallel 2 >/dev/null
read -ra packages < <(pkg-config --cflags --libs lua5.4 jansson libxxhash sqlite3 zlib)
clang -g -O1 -D_GNU_SOURCE -fsanitize=fuzzer,address,undefined -Iinclude -Isrc -Itests tests/fuzz/fuzz.c \
  -Wl,--start-group build-fuzz/libtt_*.a -Wl,--end-group "${packages[@]}" -lm -o build-fuzz/fuzz

for target in "${targets[@]}"; do
  mkdir -p "build-fuzz/corpus/$target"
  TILETUNE_FUZZ=$target build-fuzz/fuzz -max_total_time="$seconds" -max_len=4096 -timeout=10 -verbosity=0 \
    -print_final_stats=1 -artifact_prefix="build-fuzz/$target-" "build-fuzz/corpus/$target" "tests/fuzz/seeds/$target"
done
