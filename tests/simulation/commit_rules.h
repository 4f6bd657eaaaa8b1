// simulation/commit_rules.h: what a job's commit may change besides rows. Each stops the seed otherwise.
#pragma once
#include "simulation/model.h"

// `added` is the new snapshot, or NULL.
void commit_rules_check(const Job *job, const Metadata *before, const Metadata *after, const Snapshot *added);
