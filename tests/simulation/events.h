// simulation/events.h: what is counted, lest a change leave the seeds exercising nothing. A long run fails
// unless each has happened.
#pragma once

// clang-format off
#define EVENTS(X)                                                                                            \
    X(SEED, "seeds")                                                                                         \
    X(IN_FOLDER, "seeds: table in a folder")                                                                 \
    X(BY_POINTER, "seeds: catalog of pointers")                                                              \
    X(OVER_REST, "seeds: REST catalog")                                                                      \
    X(CALL, "calls to the store and the catalog")                                                            \
    X(COMMIT, "commits")                                                                                     \
    X(SNAPSHOT_READ, "snapshots compared with the model")                                                    \
    X(FILE_DELETED, "files deleted")                                                                         \
    X(RIVAL_APPEND, "rival: appends")                                                                        \
    X(RIVAL_POSITIONS, "rival: position deletes")                                                            \
    X(RIVAL_VECTORS, "rival: deletion vectors")                                                              \
    X(RIVAL_KEYS, "rival: equality deletes")                                                                 \
    X(RIVAL_CONVERSION, "rival: equality deletes turned into positions")                                     \
    X(RIVAL_WITHDRAWAL, "rival: deletes withdrawn")                                                          \
    X(RIVAL_OVERWRITE, "rival: files overwritten or dropped")                                                \
    X(RIVAL_ADDED_AGAIN, "rival: files dropped and added again")                                             \
    X(RIVAL_MANIFESTS, "rival: manifests merged")                                                            \
    X(RIVAL_SCHEMA, "rival: schema changes")                                                                 \
    X(RIVAL_SPEC, "rival: spec changes")                                                                     \
    X(RIVAL_VERSION, "rival: format version raised")                                                         \
    X(RIVAL_RETENTION, "rival: retention lifted")                                                            \
    X(RIVAL_REF, "rival: tags and branches changed")                                                         \
    X(RIVAL_ROLLBACK, "rival: rollbacks")                                                                    \
    X(RIVAL_INSIDE, "rival: moves inside an operation")                                                      \
    X(COMPACTED, "compact: committed")                                                                       \
    X(SORTED, "compact: sorted or clustered")                                                                \
    X(CARRIED, "compact: carried deletes")                                                                   \
    X(SORTED_AND_CARRIED, "compact: carried deletes into sorted files")                                      \
    X(MOVED, "compact: moved rows to another spec")                                                          \
    X(MERGED_DELETES, "compact: merged deletes")                                                             \
    X(GROUP_DROPPED, "compact: dropped groups")                                                              \
    X(IN_PARTS, "compact: committed in parts")                                                               \
    X(IN_STEPS, "compact: committed in three steps")                                                         \
    X(CARRIED_IN_STEPS, "compact: carried deletes in three steps")                                           \
    X(MANIFESTS, "manifests: committed")                                                                     \
    X(EXPIRED, "expire: snapshots removed")                                                                  \
    X(REF_EXPIRED, "expire: refs removed")                                                                   \
    X(SPEC_REMOVED, "expire: specs removed")                                                                 \
    X(ORPHAN_DELETED, "orphans: uncommitted files deleted")                                                  \
    X(TRIMMED, "retention: commits that removed rows")                                                       \
    X(UNDONE, "undo: committed")                                                                             \
    X(UPGRADED, "upgrade: committed")                                                                        \
    X(ROLLED_BACK, "rollback: committed")                                                                    \
    X(REF_SET, "tag and branch: committed")                                                                  \
    X(APPENDED, "append: committed")                                                                         \
    X(DEDUPLICATED, "append: replaced rows")                                                                 \
    X(EVOLVED, "append: added a column")                                                                     \
    X(BATCH_REPEATED, "append: found its batch committed")                                                   \
    X(ROWS_CHANGED, "DELETE and UPDATE: committed")                                                          \
    X(OVERWRITTEN, "INSERT OVERWRITE: committed")                                                            \
    X(MAINTAINED, "maintain: committed")                                                                     \
    X(CHECKED, "check: passed")                                                                              \
    X(ON_BRANCH, "commits of Sinter's to other branches")                                                    \
    X(INTRUSION, "operations run just before or after another's commit")                                     \
    X(OVERLAPPED, "operations that overlapped another's commit")                                             \
    X(CONFLICT, "outcomes: conflict")                                                                        \
    X(UNKNOWN, "outcomes: commit unknown")                                                                   \
    X(PASS, "scheduler: passes")                                                                             \
    X(ROUND, "scheduler: rounds")                                                                            \
    X(BY_HAND, "scheduler: runs by hand")                                                                    \
    X(SWEEP, "scheduler: sweeps of strays")                                                                  \
    X(SCHEDULED_COMMIT, "scheduler: commits")                                                                \
    X(CHILD_STOPPED, "scheduler: children told to stop")                                                     \
    X(CHILD_KILLED, "scheduler: children killed")                                                            \
    X(PAUSED, "scheduler: pauses")                                                                           \
    X(DRAINED, "scheduler: drains")                                                                          \
    X(SERVER_CRASH, "scheduler: crashes of the server")                                                      \
    X(INTERRUPTED, "scheduler: runs recorded as interrupted")                                                \
    X(CAUGHT_UP, "scheduler: left nothing due")                                                              \
    X(CLOCK_FORWARD, "clock: jumps forward")                                                                 \
    X(CLOCK_BACK, "clock: jumps back")                                                                       \
    X(STALL, "faults: stalls")                                                                               \
    X(CRASH, "faults: crashes")                                                                              \
    X(CANCEL, "faults: cancellations")                                                                       \
    X(STORE_FAILED, "faults: store call failed")                                                             \
    X(STORE_LOST, "faults: store's answer lost")                                                             \
    X(STORE_LATE, "faults: store call took effect late")                                                     \
    X(CATALOG_FAILED, "faults: catalog call failed")                                                         \
    X(CATALOG_LOST, "faults: catalog's answer lost")                                                         \
    X(CATALOG_REPEATED, "faults: commit delivered twice")                                                    \
    X(LANDED_LATE, "faults: commit landed late")                                                             \
    X(LANDED_AFTER_END, "faults: commit landed after its process had ended")                                 \
    X(SWEPT_CLEAN, "endings: expire and orphans left no litter")
// clang-format on

#define EVENT_CONSTANT(name, title) EVENT_##name,
typedef enum { EVENTS(EVENT_CONSTANT) EVENT_COUNT } Event;
