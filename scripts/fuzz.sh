#!/bin/sh
# Replays each fuzzer's inputs under fuzz/corpus/NAME, then lets it search until it has had SECONDS of CPU time.
# JOBS of them run at once. What they find, crashes included, stays under BUILD.
# Usage: scripts/fuzz.sh BUILD SECONDS [NAME...]
set -eu

# The source files that fuzz/parsers.txt gives to a fuzzer.
parsers_of() {
    # shellcheck disable=SC2013,SC2086 # they are patterns
    for pattern in $(awk -v name="$1" '$1 == name { $1 = ""; print }' fuzz/parsers.txt); do
        ls -d src/$pattern.c
    done
}

# Their short string literals, as libFuzzer's dictionary. It cannot guess a key that is looked up by its hash.
words_of() {
    echo '"a"' # it refuses an empty one
    parsers_of "$1" | xargs grep -hv '^#include' | grep -oE '"([^"\\]|\\.)*"' |
        LC_ALL=C grep -xE '"[]-~ !#$&-[]{2,40}"' | sort -u
}

# In clock ticks; nothing once the process has ended.
cpu_ticks() {
    awk '$3 != "Z" { print $14 + $15 }' "/proc/$1/stat" 2>/dev/null || true
}

# libFuzzer's own limit is of wall time, of which a busy machine gives it only a share.
search() {
    corpus=$build/corpus/$1
    mkdir -p "$corpus"
    cp -R "fuzz/corpus/$1/." "$corpus"
    words_of "$1" >"$build/$1.words"
    "$build/fuzz_$1" -timeout=120 -seed="${FUZZ_SEED:-0}" -dict="$build/$1.words" -print_final_stats=1 \
        -print_coverage=1 -print_funcs=0 -artifact_prefix="$build/$1-" "$corpus" &
    fuzzer=$!
    trap 'kill "$fuzzer"; exit 1' INT TERM
    while now=$(cpu_ticks "$fuzzer") && [ -n "$now" ]; do
        ticks=$now
        if [ "$ticks" -ge $((seconds * ticks_per_second)) ]; then
            kill -USR1 "$fuzzer" || true # it finishes its input, and reports
            break
        fi
        sleep 1
    done
    wait "$fuzzer" || return 1
    # Ending that way skips the last search for leaks, which matters if those after each input were given up.
    ! grep -q "disabled leak detection" "$build/$1.log" || "$build/fuzz_$1" -runs=0 "$corpus"
}

# One row of the table, from the log.
summarise() {
    parsers_of "$1" | awk -v name="$1" -v outcome="$2" -v seconds=$((ticks / ticks_per_second)) '
        NR == FNR { is_parser[$1] = 1; next }
        $3 == "cov:" { all = $4 }
        $1 == "stat::number_of_executed_units:" { inputs = $2 }
        $1 ~ /COVERED_FUNC:$/ {
            file = $NF; sub(/:[0-9]+$/, "", file); sub(/.*\/src\//, "src/", file)
            if (file in is_parser) { split($5, edges, "/"); reached += edges[1]; own += edges[2] }
        }
        END {
            printf "%-16s %-7s %6d %11d %7d %6d of %5d %3d%%\n", name, outcome, seconds, inputs, all, reached, own,
                own ? 100 * reached / own : 0
        }' - "$build/$1.log"
}

if [ "$1" = --one ]; then
    build=$2 seconds=$3 name=$4 ticks=0 outcome=passed
    ticks_per_second=$(getconf CLK_TCK)
    export G_SLICE=always-malloc
    search "$name" >"$build/$name.log" 2>&1 || outcome=FAILED
    summarise "$name" "$outcome" >"$build/$name.row"
    echo "fuzz_$name $outcome"
    exit 0
fi

build=$1 seconds=$2
shift 2
if [ $# -eq 0 ]; then
    for source in fuzz/fuzz_*.c; do
        name=$(basename "$source" .c)
        set -- "$@" "${name#fuzz_}"
    done
fi
for name; do
    if [ ! -x "$build/fuzz_$name" ] || ! parsers_of "$name" | grep -q .; then
        echo "fuzz_$name is not in $build, or has no line in fuzz/parsers.txt" >&2
        exit 1
    fi
done

printf '%s\n' "$@" | xargs -n 1 -P "${JOBS:-1}" "$0" --one "$build" "$seconds"

status=0
for name; do
    grep -q FAILED "$build/$name.row" || continue
    status=1
    grep -vE 'COVERED_|^#[0-9]+[[:space:]]|^COVERAGE:' "$build/$name.log" | tail -n 60 >&2
    printf 'fuzz_%s failed; the whole log is %s\n\n' "$name" "$build/$name.log" >&2
done
printf '%-16s %-7s %6s %11s %7s %20s\n' Fuzzer Outcome 'CPU s' Inputs Edges 'Edges of parsers'
for name; do
    cat "$build/$name.row"
done
exit "$status"
