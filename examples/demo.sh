#!/bin/sh
# Which pass changed my values? `make demo` runs this with the tools on PATH.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/bf16_chain" "$(dirname "$0")/pypto_run" "$work"
cd "$work"

say() { printf '\n# %s\n' "$*"; }
show() { printf '$ %s\n' "$*"; "$@"; }

say "Run the graph that PyPTO dumped for a bf16 kernel, and compare it with the expected bits."
show ascend-run bf16_chain/before_autocast.json --input bf16_chain/in0.bin \
    --input bf16_chain/in1.bin --input bf16_chain/in2.bin --expect bf16_chain/out0.bin

say "The chip has no bf16 arithmetic, so AutoCast computes in f32."
show ascend-opt bf16_chain/before_autocast.json -p tile-auto-cast,dce

say "That changes the results. Is it a bug?"
show ascend-diff bf16_chain/before_autocast.json -p tile-auto-cast

say "Now PyPTO's own dumps, after we turn one tile's SUB into an ADD in the last pass."
for dump in pypto_run/*MergeViewAssemble/After_*.json; do
    awk '!done { done = sub(/"SUB"/, "\"ADD\"") } { print }' "$dump" > faulty.json
    mv faulty.json "$dump"
done
status=0
show ascend-diff pypto_run || status=$?
test "$status" -eq 1
