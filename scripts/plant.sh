#!/bin/bash
# Usage: scripts/plant.sh BUILD_FOLDER JOBS [NAME...]
# Plants each bug, or those named, in a copy of one source file, and fails unless the simulation catches it
# within $MOST_SEEDS seeds.
set -euo pipefail
build=$1 jobs=$2 seeds=${MOST_SEEDS:-10000}
shift 2
wanted=" $* "
planted=0 missed=0

# plant NAME FILE SED_SCRIPT [FEATURES]: a bug that needs a rare meeting is sought in seeds that favour it.
plant() {
    local name=$1 source=src/$2 log=$build/planted.log seed outcome
    local play=(--quiet ${4:+--favour "$4"})
    [[ $wanted == "  " || $wanted == *" $name "* ]] || return 0
    planted=$((planted + 1))
    sed -E "$3" "$source" >"$build/planted.c"
    if cmp -s "$source" "$build/planted.c"; then
        outcome="MISSED: it no longer applies to $source"
    elif ! cmake --build "$build" --target simulate_planted >"$log" 2>&1; then
        outcome="MISSED: it does not compile"
    else
        "$build/simulate_planted" --seeds "$seeds" --jobs "$jobs" --replay-every 0 "${play[@]}" >"$log" 2>&1 || true
        seed=$(sed -En 's/^Seed ([0-9]+) failed.*/\1/p' "$log" | sort -n | head -n 1)
        if [[ -z $seed ]]; then
            outcome="MISSED by $seeds seeds"
        elif ! "$build/simulate" --first "$seed" --seeds 1 "${play[@]}" >/dev/null 2>&1; then
            outcome="MISSED: seed $seed fails without it too"
        else
            outcome=$(sed -En 's/.*(VIOLATION: [^ ]*|ERROR \*\*: [^ ]*|ERROR:[^ ]*) //; T; s|mem://[^ ,]*|a file|; p; q' "$log")
            outcome="caught by seed $seed${4:+ with $4}: ${outcome:-a crash}"
        fi
    fi
    [[ $outcome != MISSED* ]] || missed=$((missed + 1))
    printf '%-36s %.140s\n' "$name" "$outcome"
}

# skip RULE FILE [FEATURES]: the rule passes everything.
skip() {
    plant "$1" "$2" "/Status $1\(/ { :more; /\{\$/! { N; b more; }; s/\$/ return SINTER_OK;/; }" "${3-}"
}

skip rule_same_format_version table/conflicts.c VERSIONS,POSITIONS,CHANGES
skip rule_branch_remains table/conflicts.c REFS,APPEND
skip rule_row_ids_unchanged table/conflicts.c
skip rule_input_live_once table/conflicts.c
skip rule_input_not_added_again table/conflicts.c
skip rule_spec_remains table/conflicts.c SPECS,APPEND
skip rule_moved_rows_keep_their_deletes table/conflicts.c
skip rule_deleted_rows_stay_deleted table/conflicts.c
skip rule_no_new_deletes table/change/rules.c
skip rule_ids_not_given_since table/change/rules.c VERSIONS,CHANGES
skip rule_straddlers_were_searched table/change/rules.c SPECS,CHANGES
skip rule_reads_stand table/change/rules.c
skip rule_manifests_remain maintain/rewrite_manifests.c
skip rule_retention_stands maintain/trim.c SERIES,CLOCK_JUMPS
skip rule_added_files_stand maintain/undo_rules.c
skip rule_row_ids_remain maintain/undo_rules.c
skip rule_no_later_positions maintain/undo_rules.c
skip rule_revived_rows_stay maintain/undo_rules.c UNDO,COMPACT,KEYS,POSITIONS,WITHDRAWALS
skip rule_later_keys_apply_alike maintain/undo_rules.c UNDO,SPECS,KEYS

plant outputs_take_new_sequence_number table/replace.c \
    's/(usual\.count, )self->head->planned->snapshot->sequence_number/\1MANIFEST_INHERIT/'
plant keys_reach_own_sequence_number table/deletes.c 's/(: data->sequence_number <)( deletes)/\1=\2/'

plant expiry_deletes_before_commit maintain/expire.c \
    's/^ *Status status = record_and_commit/if (!self->options->dry_run) for (size_t i = 0; i < self->result->files.count; i++) TRY(store_delete(self->table->store, \&self->result->files.items[i].location, 1, err)); &/'
plant expiry_does_not_look_again maintain/expire.c '/disposal_spare_reached\(self->kept/d'
plant unknown_commit_deletes_files table/transaction.c 's/if \(!transaction->outcome_unknown\) \{/{/'
plant undo_ignores_expiry_over_rest maintain/undo.c '/draft->needed_snapshot =/d' UNDO,EXPIRE
plant orphans_ignore_age maintain/orphans/sweep.c 's/(marked_ms - modified_ms >= )sweep->result->older_than_ms/\10/'
plant commit_is_not_flushed catalog/pointer.c '/TRY\(store_flush/d'
plant batch_id_is_not_recorded table/append.c '/draft->summary, SUMMARY_BATCH_ID/d'

plant scheduler_ignores_pause server/upkeep/dispatch.c 's/return self->is_paused \|\| /return /'
plant scheduler_overfills_slots server/upkeep/dispatch.c 's/return count < self->max_runs/return count <= self->max_runs/'
plant scheduler_forgets_due_tables server/upkeep/dispatch.c 's/AND \(is_busy OR \?2 NOT NULL\)/AND is_busy AND ?2 NOT NULL/'

echo "$planted planted, $missed missed"
((planted > 0 && missed == 0))
