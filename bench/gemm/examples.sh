#!/usr/bin/env bash
# Usage: bench/gemm/examples.sh BUNDLE SHAPES.csv PROGRAM.... Runs an example program on each m,n,k of the file, and
# prints its time beside the table's, as Markdown. It stops at a wrong product.
set -euo pipefail
bundle=$1 shapes=$2
shift 2

printf '| m x n x k | here, us | in the table, us | gap |\n| --- | --- | --- | --- |\n'
tail -n +2 "$shapes" | while IFS=, read -r m n k; do
  "$@" "$bundle" "$m" "$n" "$k" |
    awk -v shape="$m x $n x $k" '/^here/ { printf "| %s | %.2f | %.2f | %s |\n", shape, 1e3 * $2, 1e3 * $7, $9 }'
done
