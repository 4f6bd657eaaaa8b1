#!/bin/sh
# Replays each fuzzer's inputs under fuzz/corpus/NAME, then lets it search for SECONDS.
# What it finds, crashes included, stays under BUILD.
# Usage: scripts/fuzz.sh BUILD SECONDS [NAME...]
set -eu

build=$1
seconds=$2
shift 2
if [ $# -eq 0 ]; then
    for source in fuzz/fuzz_*.c; do
        [ -e "$source" ] || continue
        name=$(basename "$source" .c)
        set -- "$@" "${name#fuzz_}"
    done
fi

for name in "$@"; do
    mkdir -p "$build/corpus/$name"
    [ ! -d "fuzz/corpus/$name" ] || cp -R "fuzz/corpus/$name/." "$build/corpus/$name"
    log=$build/$name.log
    if ! G_SLICE=always-malloc "$build/fuzz_$name" -max_total_time="$seconds" -timeout=25 \
        -seed="${FUZZ_SEED:-0}" -artifact_prefix="$build/$name-" "$build/corpus/$name" >"$log" 2>&1; then
        tail -n 60 "$log" >&2
        echo "fuzz_$name failed; the whole log is $log" >&2
        exit 1
    fi
    echo "fuzz_$name: $(tail -n 1 "$log")"
done
