# Written by python/generate.py.
"""What operations return."""

from typing import Any

from ._report import Report, SnapshotId


class SizeClass(Report):
    #: The least size in the class
    from_bytes: int
    #: Where the next begins; null for the last
    below_bytes: int | None
    #: Data files in it
    files: int
    #: Their size
    bytes: int


class PartitionHealth(Report):
    #: Null if the table has none
    partition: str | None
    #: Its data files
    data_files: int
    #: Among them
    small_files: int
    #: Its delete files and deletion vectors
    delete_files: int
    #: Of its data files
    bytes: int


class Health(Report):
    #: The table
    table: str
    #: managed, off or elsewhere
    mode: str
    #: How many it keeps
    snapshots: int
    #: Of the current snapshot, as are the next
    data_files: int
    #: small_files over data_files, from 0 to 1
    small_file_ratio: float
    #: With deletion vectors
    delete_files: int
    #: Of both kinds
    manifests: int
    #: Of the data files
    bytes: int
    #: Over the last day, maintenance aside
    commits_per_hour: float
    #: Its time in ISO 8601; or null
    oldest_snapshot: str | None
    #: The operations that a round would run if the table were managed, in order
    due: list[str]
    #: When the latest of its operations started, in ISO 8601; or null
    last_run: str | None
    #: Which it was
    last_operation: str | None
    #: How it went
    last_status: str | None
    #: Before deletes
    rows: int
    #: Under 75% of the target, in partitions that have several such
    small_files: int
    #: The target
    target_size_bytes: int
    #: Size of the delete files
    delete_bytes: int
    #: Those that have data files
    partitions: int
    #: Data files by size
    size_histogram: list[SizeClass]
    #: The ten with the most small files and delete files
    worst_partitions: list[PartitionHealth]
    #: False if it failed, and then the rest may be null
    ok: bool
    #: Why it failed; or null
    error: str | None


class PolicySetting(Report):
    #: As `policy set` takes it
    key: str
    #: The same; none if it has no value
    value: str
    #: default, config (sinter.yaml), catalog (its bucket's), iceberg (a standard property) or table (a
    #: sinter.KEY property)
    origin: str
    #: The property, or the file and pattern; null for a default
    source: str | None
    #: What is wrong with the table's own value, which blocks the operation; or null
    fault: str | None
    #: What it means
    help: str


class Policy(Report):
    #: The table
    table: str
    #: managed, off or elsewhere
    mode: str
    #: Whether its properties were changed, or would be
    changed: bool
    #: Those that were named, or all, as they are afterwards
    settings: list[PolicySetting]
    #: False if it failed, and then the rest may be null
    ok: bool
    #: Why it failed; or null
    error: str | None


class PolicyReport(Report):
    #: show, set or unset
    action: str
    #: Whether nothing was changed
    dry_run: bool
    #: Whether no table failed
    ok: bool
    #: Each table
    tables: list[Policy]


class PlanStep(Report):
    #: retention, compact, manifests, expire or orphans
    operation: str
    #: due, blocked or idle
    state: str
    #: To be rewritten, or freed; null if they were not counted
    files: int | None
    #: Their size
    bytes: int
    #: What fired and what blocks it, for people
    why: str
    #: Each trigger that fired, with the key that sets it
    fired: list[str]
    #: Whether its maximum interval has passed
    overdue: bool
    #: A code; or null
    blocked_by: str | None
    #: When it last started, in ISO 8601; or null
    last_run: str | None


class Plan(Report):
    #: The table
    table: str
    #: managed, off or elsewhere
    mode: str
    #: The operation that a round would run now; or null
    next: str | None
    #: That of the next, or else of the first that is blocked
    why: str
    #: In the order that they would run; retention only if the table has one
    operations: list[PlanStep]
    #: False if it failed, and then the rest may be null
    ok: bool
    #: Why it failed; or null
    error: str | None


class Run(Report):
    #: As `cancel` takes it; null if it could not be recorded
    id: int | None
    #: In ISO 8601
    started_at: str
    #: Its name, or its folder
    table: str
    #: retention, compact, manifests, expire, orphans, undo, lance_compact or lance_cleanup
    operation: str
    #: automatic, manual or dry-run
    trigger: str
    #: running, succeeded, stopped, cancelled, failed or interrupted
    status: str
    #: So far, if it is running; null if it was interrupted
    duration_ms: int | None
    #: Its counts or its failure, for people
    summary: str
    #: In ISO 8601; or null
    finished_at: str | None
    #: The table's; null for a folder
    catalog: str | None
    #: Why a round chose it; or null
    reason: str | None
    #: Why it failed; or null
    message: str | None
    #: The last that it committed
    snapshot_id: SnapshotId | None
    #: Data files replaced
    files_in: int | None
    #: Data files written
    files_out: int | None
    #: Size of the files or manifests replaced
    bytes_in: int | None
    #: Size of those written
    bytes_out: int | None
    #: Rows rewritten
    rows: int | None
    #: Delete files and deletion vectors removed
    delete_files_in: int | None
    #: Whether the new files were read back and compared
    verified: bool | None
    #: Data files put back
    files_restored: int | None
    #: Manifests replaced
    manifests_in: int | None
    #: Manifests written
    manifests_out: int | None
    #: Snapshots removed
    snapshots_expired: int | None
    #: Orphans marked
    files_marked: int | None
    #: Files deleted
    files_deleted: int | None
    #: Their size
    bytes_deleted: int | None
    #: Rows that were past the retention
    rows_removed: int | None
    #: Data files that had no others
    files_dropped: int | None
    #: Versions of a Lance dataset removed
    versions_removed: int | None
    #: Trino's, if that did the work
    query_id: str | None
    #: To stores and catalog services, with those that were sent again
    requests: int | None
    #: What they brought
    read_bytes: int | None
    #: What they carried
    written_bytes: int | None


class MaintainedTable(Report):
    #: The table
    table: str
    #: managed, off or elsewhere; null if it was not loaded
    mode: str | None
    #: maintained, idle, skipped (by its mode), busy (another run has it), failed or not_reached
    status: str
    #: In order
    runs: list[Run]
    #: False if it failed, and then the rest may be null
    ok: bool
    #: Why it failed; or null
    error: str | None


class MaintainReport(Report):
    #: Whether the runs were dry
    dry_run: bool
    #: Whether no table failed
    ok: bool
    #: Whether a timeout or a cancellation ended it with work perhaps left
    stopped_early: bool
    #: Of the whole
    duration_ms: int
    #: Each table
    tables: list[MaintainedTable]


class CancelReport(Report):
    #: Whether it was only looked up
    dry_run: bool
    #: Whether there was anything to cancel
    was_running: bool
    #: The run once it has ended, or after ten seconds
    run: Run


class RetentionReport(Report):
    #: The table
    table: str
    #: Whether this is only a plan
    dry_run: bool
    #: Rows with an earlier time are too old; in ISO 8601
    cutoff: str
    #: As stored, so with any that delete files had hidden
    rows_removed: int
    #: Data files removed whole, without being read
    files_dropped: int
    #: Their size
    bytes_dropped: int
    #: Data files rewritten without their old rows
    files_in: int
    #: Data files written in their place; null in a dry run
    files_out: int | None
    #: Size of those rewritten
    bytes_in: int
    #: Size of those written; null in a dry run
    bytes_out: int | None
    #: Delete files that went with them; null in a dry run
    delete_files_in: int | None
    #: Data files with old rows that are left for a later run
    files_waiting: int
    #: Data files that may have old rows, but cannot be rewritten
    files_skipped: int
    #: The new snapshot; or null
    snapshot_id: SnapshotId | None
    #: Whether a timeout, a cancellation or the cap on bytes left some
    stopped_early: bool
    #: From planning to the commit
    duration_ms: int
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int


class CompactGroup(Report):
    #: Its first file's partition; null if that has none
    partition: str | None
    #: Files to rewrite
    files: int
    #: Their rows
    rows: int
    #: Their size
    bytes: int
    #: Why they are rewritten, for people
    reason: str
    #: The same as a code
    reason_code: str
    #: Whether the files stay, and only their position deletes are merged
    deletes_only: bool


class SkipReason(Report):
    #: The code
    reason: str
    #: What it means
    message: str
    #: Files left for this reason
    files: int


class SkippedFile(Report):
    #: The file
    path: str
    #: Why it was left, as a code
    reason: str


class CompactReport(Report):
    #: The table
    table: str
    #: The branch
    branch: str
    #: Whether this is only a plan, in which what comes out is an estimate
    dry_run: bool
    #: binpack, sort, z-order or hilbert
    strategy: str
    #: The order of the new files; null with binpack
    sort_by: str | None
    #: Its id, if it is one of the table's
    sort_order_id: int | None
    #: Data files replaced
    files_in: int
    #: Data files written
    files_out: int
    #: Size of the files replaced
    bytes_in: int
    #: Size of the files written
    bytes_out: int
    #: Rows rewritten
    rows: int
    #: Rows left out of the new files
    rows_deleted: int
    #: Delete files and deletion vectors removed
    delete_files_in: int
    #: Delete files and deletion vectors written
    delete_files_out: int
    #: Rows that others deleted by position meanwhile, and that stay so
    deletes_carried: int
    #: Snapshots committed
    commits: int
    #: Groups lost to conflicts with other writers
    groups_dropped: int
    #: The last new snapshot; null if nothing was committed
    snapshot_id: SnapshotId | None
    #: The snapshot that was planned from; null if there is none
    base_snapshot_id: SnapshotId | None
    #: As the new snapshot's summary has it; null if nothing was committed
    run_id: str | None
    #: Whether the new files were read back and compared
    verified: bool
    #: Whether a cap, a timeout or a cancellation left some groups undone
    stopped_early: bool
    #: From planning to the commit
    duration_ms: int
    #: The size aimed for
    target_size_bytes: int
    #: The table's data files, or those that `where` picks
    files_before: int
    #: The same afterwards
    files_after: int
    #: Their size
    bytes_before: int
    #: The same afterwards
    bytes_after: int
    #: Delete files and deletion vectors listed with them
    delete_files_before: int
    #: Sets of files to be rewritten together
    groups_planned: int
    #: The first 10,000 of them
    groups: list[CompactGroup]
    #: Files that were left for a reason other than being fine
    files_skipped: int
    #: Those, counted by reason
    skip_reasons: list[SkipReason]
    #: The first 10,000 of them
    skipped: list[SkippedFile]
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int
    #: Of the plan that was written; or null
    plan_id: str | None
    #: How many that has; or null
    tasks: int | None
    #: What did the work, or would: native or trino; null for several tables
    engine: str | None
    #: That Trino was given, or would be; or null
    statement: str | None
    #: Trino's; or null
    query_id: str | None


class WorkReport(Report):
    #: The table
    table: str
    #: As the plan has it
    plan_id: str
    #: Whether nothing was changed
    dry_run: bool
    #: Data files replaced
    files_in: int
    #: Data files written
    files_out: int
    #: Size of the files replaced
    bytes_in: int
    #: Size of the files written
    bytes_out: int
    #: Rows rewritten
    rows: int
    #: How long this step took
    duration_ms: int
    #: Its number
    task: int
    #: Files that turned out not to be safe to rewrite
    files_skipped: int


class CommitReport(Report):
    #: The table
    table: str
    #: As the plan has it
    plan_id: str
    #: Whether nothing was changed
    dry_run: bool
    #: Data files replaced
    files_in: int
    #: Data files written
    files_out: int
    #: Size of the files replaced
    bytes_in: int
    #: Size of the files written
    bytes_out: int
    #: Rows rewritten
    rows: int
    #: How long this step took
    duration_ms: int
    #: Results taken
    tasks: int
    #: Tasks of the plan that no commit has had
    tasks_left: int
    #: Rows left out of the new files
    rows_deleted: int
    #: Delete files and deletion vectors removed
    delete_files_in: int
    #: Delete files and deletion vectors written
    delete_files_out: int
    #: Rows that others deleted by position since the plan, and that stay so
    deletes_carried: int
    #: Snapshots committed
    commits: int
    #: Groups lost to conflicts with other writers
    groups_dropped: int
    #: The last new snapshot; null if nothing was committed
    snapshot_id: SnapshotId | None
    #: Whether the tasks read their new files back and compared them
    verified: bool
    #: Whether a timeout or a cancellation left some results uncommitted
    stopped_early: bool
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int


class UndoReport(Report):
    #: The table
    table: str
    #: The branch
    branch: str
    #: Whether it was only checked
    dry_run: bool
    #: The compaction
    undone_snapshot_id: SnapshotId
    #: The new snapshot; null in a dry run
    snapshot_id: SnapshotId | None
    #: Data files put back
    files_restored: int
    #: Their size
    bytes_restored: int
    #: The compaction's data files
    files_removed: int
    #: Their size
    bytes_removed: int
    #: Delete files and deletion vectors put back
    delete_files_restored: int
    #: Those that the compaction wrote
    delete_files_removed: int
    #: Commits since the compaction, which all stand
    later_commits: int
    #: The tag that keeps the compaction from expiring; or null
    tag: str | None
    #: The snapshots of the same run that still stand, latest first
    other_parts: list[SnapshotId]


class ManifestsReport(Report):
    #: The table
    table: str
    #: The branch
    branch: str
    #: Whether this is only a plan, in which what comes out is an estimate
    dry_run: bool
    #: The size that applied
    target_size_bytes: int
    #: Manifests replaced
    manifests_in: int
    #: Manifests written
    manifests_out: int
    #: Manifests left as they were
    manifests_kept: int
    #: Size of those replaced
    bytes_in: int
    #: Size of those written; null in a dry run
    bytes_out: int | None
    #: Data and delete files that they list
    entries: int
    #: The new snapshot; or null
    snapshot_id: SnapshotId | None
    #: Whether the cap on bytes left some for the next run
    stopped_early: bool
    #: From planning to the commit
    duration_ms: int
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int
    #: What did the work, or would: native or trino; null for several tables
    engine: str | None
    #: That Trino was given, or would be; or null
    statement: str | None
    #: Trino's; or null
    query_id: str | None


class ExpireReport(Report):
    #: The table
    table: str
    #: Whether this is only what would be done
    dry_run: bool
    #: The age that applied, after the floor and the writer's margin
    older_than_ms: int
    #: The count that applied
    keep: int
    #: Snapshots removed
    snapshots_expired: int
    #: The others
    snapshots_kept: int
    #: Of those, the most that a branch keeps only for Flink or Kafka Connect
    snapshots_held: int
    #: The first 10,000
    expired_snapshot_ids: list[SnapshotId]
    #: Branches and tags past their max-ref-age-ms
    refs_removed: list[str]
    #: With clean_metadata
    schemas_removed: int
    #: With clean_metadata
    specs_removed: int
    #: Files of every kind
    files_deleted: int
    #: Their size
    bytes_deleted: int
    #: Among them
    data_files_deleted: int
    #: Among them
    delete_files_deleted: int
    #: Of those; null if an earlier run left some of them
    position_delete_files_deleted: int | None
    #: Likewise
    equality_delete_files_deleted: int
    #: Among them
    manifests_deleted: int
    #: Among them
    manifest_lists_deleted: int
    #: Among them
    statistics_files_deleted: int
    #: The first 10,000 of them
    deleted: list[str]
    #: Left because they lie outside the table's folders
    files_outside: int
    #: Left for the next run by a cap, a timeout or a cancellation
    files_pending: int
    #: Whether there are such files
    stopped_early: bool
    #: From planning to the last deletion
    duration_ms: int
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int
    #: What did the work, or would: native or trino; null for several tables
    engine: str | None
    #: That Trino was given, or would be; or null
    statement: str | None
    #: Trino's; or null
    query_id: str | None


class Orphan(Report):
    #: marked (by this run), waiting, deleted, or stray (only reported)
    state: str
    #: Its size
    bytes: int
    #: In ISO 8601
    modified_at: str
    #: In ISO 8601; null for a stray that is only reported
    marked_at: str | None
    #: The file
    path: str


class SweptTable(Report):
    #: The table
    table: str
    #: As above, for this table
    files_marked: int
    #: As above
    files_waiting: int
    #: As above
    files_deleted: int
    #: As above
    bytes_deleted: int
    #: Why it was not swept; or null
    skipped: str | None
    #: False if it failed, and then the rest may be null
    ok: bool
    #: Why it failed; or null
    error: str | None


class OrphansReport(Report):
    #: The table; null for several
    table: str | None
    #: Whether this is only what would be done
    dry_run: bool
    #: Whether no table failed
    ok: bool
    #: The age that applied, with the writer's margin; null for several tables
    older_than_ms: int | None
    #: The grace that applied; null for several tables
    grace_ms: int | None
    #: Files that were looked at
    files_listed: int
    #: Unreferenced, but too new to mark
    files_young: int
    #: Marked by this run
    files_marked: int
    #: Marked by this run or an earlier one, and still there
    files_waiting: int
    #: Their size
    bytes_waiting: int
    #: Files deleted
    files_deleted: int
    #: Their size
    bytes_deleted: int
    #: When the first of the waiting is due; or null
    next_deletion_at: str | None
    #: With all: files outside every table that were only reported
    strays: int
    #: Their size
    stray_bytes: int
    #: Why the sweep of strays failed; or null
    strays_error: str | None
    #: Whether a cap, a timeout or a cancellation left files that are due
    stopped_early: bool
    #: Of the whole
    duration_ms: int
    #: The first 10,000 of the deleted, the waiting and the strays
    files: list[Orphan]
    #: Each of several tables
    tables: list[SweptTable]
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int
    #: What did the work, or would: native or trino; null for several tables
    engine: str | None
    #: That Trino was given, or would be; or null
    statement: str | None
    #: Trino's; or null
    query_id: str | None


class Problem(Report):
    #: missing, unreadable, size, count, sequence, duplicate, metrics or partition
    kind: str
    #: The file at fault
    file: str
    #: What is wrong with it
    detail: str


class CheckReport(Report):
    #: The table
    table: str
    #: Whether no problem was found
    ok: bool
    #: Whether files were decoded
    deep: bool
    #: Snapshots checked
    snapshots: int
    #: Their manifests
    manifests: int
    #: Their data files
    data_files: int
    #: Their delete files and deletion vectors
    delete_files: int
    #: With deep
    files_decoded: int
    #: Their rows and deletes
    rows_decoded: int
    #: With deep: those in a form that this version cannot read
    files_not_decoded: int
    #: Problems found
    problem_count: int
    #: 10,000 of them at most
    problems: list[Problem]
    #: Of the check
    duration_ms: int


class TableName(Report):
    #: The full name, as other operations take it
    table: str
    #: Its namespace, with levels joined by dots
    namespace: str
    #: Its name within that
    name: str


class Contract(Report):
    #: sinter or timelake
    origin: str
    #: Of Sinter's contract; null for Timelake's
    version: int | None
    #: The column that says when a row happened
    time: str
    #: The columns that tell one series from another
    series_key: list[str]
    #: Timelake's column of the time of writing; or null
    ingest_time: str | None
    #: hour, day, month or year; or null
    time_partition: str | None
    #: Older rows are removed; null keeps all
    retention_ms: int | None
    #: Whether only the newest row of each series and time is kept
    dedup: bool
    #: managed, off or elsewhere
    mode: str
    #: Every key of its maintenance policy, with the value that applies
    policy: dict[str, Any]


class Column(Report):
    #: Its field id
    id: int
    #: Its name
    name: str
    #: Such as decimal(9, 2) or list<string>
    type: str
    #: Whether it is never null
    required: bool | None
    #: Its comment, or null
    doc: str | None


class DescribedRef(Report):
    #: Its name
    name: str
    #: branch or tag
    type: str
    #: Where it points
    snapshot_id: SnapshotId


class Description(Report):
    #: The table
    table: str
    #: Null in some version 1 tables
    uuid: str | None
    #: Its folder
    location: str
    #: Its current metadata file
    metadata_location: str
    #: Iceberg's
    format_version: int
    #: Why it cannot be changed, or null
    read_only: str | None
    #: Such as day(ts) or bucket(16, id)
    partition_by: list[str]
    #: Such as ts desc
    sort_by: list[str]
    #: In ISO 8601
    updated_at: str
    #: Null if the table is empty
    snapshot_id: SnapshotId | None
    #: How many it keeps
    snapshots: int
    #: Of the current snapshot, as are the rest
    manifests: int
    #: Live data files
    data_files: int
    #: Live delete files and deletion vectors
    delete_files: int
    #: Before any deletes
    rows: int
    #: Their total
    bytes: int
    #: Data files that record the sort order; null if there is none
    sorted_files: int | None
    #: Rows in position delete files and deletion vectors
    position_deletes: int
    #: Keys in equality delete files
    equality_deletes: int
    #: What makes it a time series; or null
    contract: Contract | None
    #: The current schema
    columns: list[Column]
    #: Branches and tags
    refs: list[DescribedRef]
    #: Its properties, with those that look like secrets masked
    properties: dict[str, Any]


class Snapshot(Report):
    #: Its id
    snapshot_id: SnapshotId
    #: The snapshot that it was made from, or null
    parent_id: SnapshotId | None
    #: 0 in format version 1
    sequence_number: int
    #: When it was committed, since 1970
    timestamp_ms: int
    #: The same in ISO 8601
    committed_at: str
    #: append, replace, overwrite or delete; null if it has no summary
    operation: str | None
    #: Data files that it added, by its summary
    added_files: int | None
    #: Data files that it removed, by its summary
    removed_files: int | None
    #: Data files that it has, by its summary
    data_files: int | None
    #: Rows in those before deletes, by its summary
    rows: int | None
    #: Delete files that it has, by its summary
    delete_files: int | None
    #: Delete files that it added, by its summary
    added_delete_files: int | None
    #: Delete files that it removed, by its summary
    removed_delete_files: int | None
    #: The order that a compaction by Sinter wrote; or null
    sort_by: str | None
    #: The compaction that it took back; or null
    undone_snapshot_id: SnapshotId | None
    #: compact, manifests, retention or undo, if that made it; or null
    maintenance: str | None
    #: Branches and tags that point at it
    refs: list[str]
    #: The summary as its writer left it, or null
    summary: dict[str, Any] | None


class File(Report):
    #: data, position_deletes or equality_deletes
    content: str
    #: parquet, orc, avro or puffin
    format: str
    #: Its partition spec
    spec_id: int
    #: Such as day=2024-01-31/city=Oslo; null if the spec has no fields
    partition: str | None
    #: As its manifest has it
    rows: int
    #: As its manifest has it
    bytes: int
    #: The snapshot that added it
    snapshot_id: SnapshotId
    #: Its data sequence number
    sequence_number: int
    #: Delete files that may apply to this data file; null if the listing has none
    delete_files: int | None
    #: The sort order that a data file records; or null
    sort_order_id: int | None
    #: The columns of equality deletes; or null
    equality_columns: list[str] | None
    #: The one data file that position deletes are for; or null
    referenced_data_file: str | None
    #: As its manifest spells it, before any path map
    path: str


class ScanReport(Report):
    #: The table
    table: str
    #: The snapshot read; null if the table is empty
    snapshot_id: SnapshotId | None
    #: Whether nothing was read or written
    dry_run: bool
    #: Data files that may hold a matching row
    files: int
    #: Their size
    bytes: int
    #: Rows written; null in a dry run
    rows: int | None
    #: Those of the opened files that may hold a matching row
    row_groups_read: int
    #: The others
    row_groups_skipped: int
    #: Of the condition's columns, where a page index was consulted
    pages_read: int
    #: Those that it ruled out
    pages_skipped: int
    #: What the rows took from the store, with their delete files
    read_bytes: int
    #: Their format
    format: str
    #: The file written, or null
    output: str | None


class LatestReport(Report):
    #: The table
    table: str
    #: The snapshot read; null if the table is empty
    snapshot_id: SnapshotId | None
    #: What the last-value index was, or needed: current, caught_up or rebuilt
    index: str
    #: Data files that were read for that
    files: int
    #: Rows written; null for a stream
    rows: int | None
    #: Their format
    format: str
    #: The file written, or null
    output: str | None


class Statement(Report):
    #: Such as SELECT or CREATE TABLE
    command: str
    #: Where it begins
    line: int
    #: The table that it changed; or null
    table: str | None
    #: What it did, for people; or null
    note: str | None
    #: The rows that it gave; null if it gives none, or left them in a stream
    rows: int | None
    #: Those that it inserted, updated or deleted; or null
    rows_changed: int | None
    #: The snapshot that it committed; or null
    snapshot_id: SnapshotId | None


class SqlReport(Report):
    #: Whether nothing was changed
    dry_run: bool
    #: How many statements ran
    statements_run: int
    #: The first 10,000 of them
    statements: list[Statement]
    #: Rows written, by all of them together; null if none gives rows
    rows: int | None
    #: Their format
    format: str
    #: The file that they are for, or null
    output: str | None


class CreateReport(Report):
    #: The table
    table: str
    #: Whether nothing was made
    dry_run: bool
    #: False if the table was there already; the rest then describes that one
    created: bool
    #: Its folder; null in a dry run
    location: str | None
    #: Its metadata file; null in a dry run
    metadata_location: str | None
    #: Iceberg's
    format_version: int
    #: Such as day(ts) or bucket(16, id)
    partition_by: list[str]
    #: Such as ts desc
    sort_by: list[str]
    #: What makes it a time series; or null
    contract: Contract | None
    #: Its schema
    columns: list[Column]


class UpgradeStep(Report):
    #: hold, format_version, layout, contract, dedup, compact or index
    step: str
    #: For people
    detail: str
    #: The last that it committed; or null
    snapshot_id: SnapshotId | None


class UpgradeReport(Report):
    #: The table
    table: str
    #: Whether nothing was changed
    dry_run: bool
    #: What was done, in order; none if the table was up to date
    steps: list[UpgradeStep]
    #: Rolling back to it restores the rows and files; or null
    snapshot_before: SnapshotId | None
    #: The current snapshot afterwards; or null
    snapshot_id: SnapshotId | None
    #: No snapshot expires before this, in ISO 8601; or null
    keep_snapshots_until: str | None
    #: Iceberg's
    format_version_before: int
    #: The same afterwards
    format_version: int
    #: Duplicates
    rows_removed: int
    #: Data files that were compacted
    files_in: int
    #: Those that took their place
    files_out: int
    #: The size of the former
    bytes_in: int
    #: Files that cannot be rewritten; `compact --dry-run` says why
    files_skipped: int
    #: Whether a cap or a stop left work for another run
    stopped_early: bool
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int


class DropReport(Report):
    #: The table
    table: str
    #: Whether nothing was changed
    dry_run: bool
    #: False if there was no such table
    dropped: bool
    #: Whether its files were deleted, or would be
    purged: bool
    #: Its UUID; or null
    uuid: str | None
    #: Its folder; null if it could not be read
    location: str | None
    #: Its last metadata file, by which `register` brings it back
    metadata_location: str | None
    #: Of every kind
    files_deleted: int
    #: Their size, as far as metadata records it
    bytes_deleted: int
    #: Left, since they are not in the table's folders
    files_outside: int
    #: Left, since another table refers to them
    files_shared: int


class UndoneCommit(Report):
    #: Its id
    snapshot_id: SnapshotId
    #: In ISO 8601
    committed_at: str
    #: append, replace, overwrite or delete; or null
    operation: str | None
    #: In the data files that it added; null if it does not say
    added_rows: int | None
    #: In those that it removed; likewise
    removed_rows: int | None


class RollbackReport(Report):
    #: The table
    table: str
    #: The branch
    branch: str
    #: Whether it was only checked
    dry_run: bool
    #: False if the snapshot was the head already
    changed: bool
    #: The branch's head afterwards
    snapshot_id: SnapshotId
    #: Its head before. Rolling back to that takes this back
    snapshot_before: SnapshotId
    #: Commits that the branch had, and has no more
    commits_undone: int
    #: Commits that it did not have, and has now
    commits_restored: int
    #: The former, latest first
    undone: list[UndoneCommit]
    #: The latter, latest first
    restored: list[UndoneCommit]


class Ref(Report):
    #: Its name
    name: str
    #: branch or tag
    type: str
    #: Where it points; null if it was removed
    snapshot_id: SnapshotId | None
    #: When that snapshot was, in ISO 8601
    committed_at: str | None
    #: It expires when its snapshot is this old; or null
    max_ref_age_ms: int | None
    #: How long a branch keeps snapshots; or null
    max_snapshot_age_ms: int | None
    #: How many it keeps however old; or null
    min_snapshots_to_keep: int | None


class TagReport(Report):
    #: The table
    table: str
    #: Whether nothing was committed
    dry_run: bool
    #: False if it was as asked already
    changed: bool
    #: Where it pointed; null if it is new
    snapshot_before: SnapshotId | None
    #: Its name
    name: str
    #: branch or tag
    type: str
    #: Where it points; null if it was removed
    snapshot_id: SnapshotId | None
    #: When that snapshot was, in ISO 8601
    committed_at: str | None
    #: It expires when its snapshot is this old; or null
    max_ref_age_ms: int | None
    #: How long a branch keeps snapshots; or null
    max_snapshot_age_ms: int | None
    #: How many it keeps however old; or null
    min_snapshots_to_keep: int | None


class AppendReport(Report):
    #: The table
    table: str
    #: The branch
    branch: str
    #: Whether the rows were only checked and measured
    dry_run: bool
    #: The snapshot that took the rows; null with none, or in a dry run
    snapshot_id: SnapshotId | None
    #: Rows read, with those that later ones replaced
    rows: int
    #: New data files that hold them
    files: int
    #: Their size
    bytes: int
    #: Partitions that got rows
    partitions: int
    #: Whether the batch had been committed before, so that nothing was added
    repeated: bool
    #: Rows that deduplication dropped for newer ones; null in a dry run
    rows_replaced: int | None
    #: Files of the table that held such rows; null in a dry run
    files_rewritten: int | None
    #: By --evolve, as dotted paths
    columns_added: list[str]
    #: Whether it made the table
    created: bool


class RegisterReport(Report):
    #: Its name in the catalog
    table: str
    #: Whether the catalog was left as it was
    dry_run: bool
    #: Its metadata file
    metadata_location: str
    #: Its folder
    location: str
    #: Its current snapshot; null if it is empty
    snapshot_id: SnapshotId | None


class LanceCompactReport(Report):
    #: Its name, or its folder
    dataset: str
    #: Its folder
    location: str
    #: The number that applied
    target_rows: int
    #: Whether deleted rows were a reason to rewrite
    materialize_deletions: bool
    #: The percentage that applied
    deletion_threshold: int
    #: The size that applied
    max_file_size_bytes: int
    #: The version that it planned from
    base_version: int
    #: The new version; or null
    version: int | None
    #: Fragments that the dataset had
    fragments_before: int
    #: Fragments replaced
    fragments_in: int
    #: Fragments written; null in a dry run
    fragments_out: int | None
    #: Data files replaced
    files_in: int
    #: Data files written; null in a dry run
    files_out: int | None
    #: Size of those replaced
    bytes_in: int
    #: Size of those written; null in a dry run
    bytes_out: int | None
    #: Rows rewritten
    rows: int
    #: Deleted rows that the new files leave out
    deleted_rows: int
    #: Whether this is only a plan
    dry_run: bool
    #: Whether a cap or a cancellation left some for the next run
    stopped_early: bool
    #: From starting Python to its answer
    duration_ms: int
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int


class LanceCleanupReport(Report):
    #: Its name, or its folder
    dataset: str
    #: Its folder
    location: str
    #: The age that applied
    older_than_ms: int
    #: The number that applied
    keep: int
    #: The current version
    version: int
    #: Versions removed
    versions_removed: int
    #: Versions left
    versions_kept: int
    #: Old versions that were left for a tag or a branch
    versions_protected: int
    #: Old versions that were left because they were current lately
    versions_in_use: int
    #: Files deleted, manifests among them
    files_deleted: int
    #: Their size
    bytes_deleted: int
    #: Whether this is only a plan
    dry_run: bool
    #: Whether a cap or a cancellation left some for the next run
    stopped_early: bool
    #: From starting Python to its answer
    duration_ms: int
    #: Its number in `runs`; or null
    run: int | None
    #: To stores and catalog services, with those that were sent again
    requests: int
    #: What they brought
    read_bytes: int
    #: What they carried
    written_bytes: int


class LanceTag(Report):
    #: Its name
    name: str
    #: The version that it keeps
    version: int
    #: That version's; null for the main one
    branch: str | None


class LanceVersion(Report):
    #: Its number
    version: int
    #: In ISO 8601
    committed_at: str


class LanceDescription(Report):
    #: Its name, or its folder
    dataset: str
    #: Its folder
    location: str
    #: The current version
    version: int
    #: Live rows
    rows: int
    #: Rows that are deleted but still in its files
    deleted_rows: int
    #: Fragments
    fragments: int
    #: Size of their data files
    bytes: int
    #: Their names
    columns: list[str]
    #: Their names
    indices: list[str]
    #: Their names, up to 1,000
    branches: list[str]
    #: Versions of the main branch
    version_count: int
    #: By name, up to 1,000
    tags: list[LanceTag]
    #: The latest first, up to 1,000
    versions: list[LanceVersion]


class ArchiveFinding(Report):
    #: The source's table that it concerns; or null
    table: str | None
    #: connection, privileges, table, key, condition, foreign-key, columns, target, throttle, schedule,
    #: trigger, cdc or durability
    kind: str
    #: What is wrong, and what to do
    message: str


class ArchiveCheckReport(Report):
    #: Its name
    job: str
    #: Whether there is no problem
    ok: bool
    #: Those of the source that it covers
    tables: list[str]
    #: What would keep it from running
    problems: list[ArchiveFinding]
    #: What would not, but should be known
    warnings: list[ArchiveFinding]


class PreviewedTable(Report):
    #: The source's
    table: str
    #: The table or folder that takes its rows
    target: str
    #: Those that meet the condition now
    rows: int
    #: All that the table has
    total_rows: int
    #: The columns by which rows are told apart
    key: list[str]
    #: With its variables filled in; or null
    condition: str | None
    #: Whether the target is yet to be made
    creates_target: bool
    #: Those that an existing target would be given
    columns_added: list[str]
    #: The statements of one batch at the source
    source_sql: list[str]
    #: Those at the target, if it is a database
    target_sql: list[str]


class ArchivePreviewReport(Report):
    #: Its name
    job: str
    #: The number that the next run would have
    execution: int
    #: Whether that execution has begun, and so has fixed its variables
    resumed: bool
    #: Their values
    variables: dict[str, Any]
    #: Those that meet the conditions now
    rows: int
    #: In the order in which they are archived
    tables: list[PreviewedTable]
    #: Those of the check
    warnings: list[ArchiveFinding]


class ArchivedTable(Report):
    #: The source's
    table: str
    #: The table or folder that takes its rows
    target: str
    #: Rows that met the condition
    rows_read: int
    #: Those that were new to the target
    rows_copied: int
    #: Those that replaced a copy with other values
    rows_updated: int
    #: Those that the target had already
    rows_identical: int
    #: Those whose key the target has with other values, and which were left in the source
    rows_differing: int
    #: From the source
    rows_deleted: int
    #: Of the values that were read
    bytes: int
    #: Whether the execution is done with it
    finished: bool
    #: The first hundred
    differing_keys: list[str]


class ArchiveRunReport(Report):
    #: Its name
    job: str
    #: Its number, from 1. One execution may take several runs
    execution: int
    #: Whether the rows were only counted, as rows_read
    dry_run: bool
    #: Whether an earlier run began the execution
    resumed: bool
    #: Whether the execution is over. If not, the next run goes on with it
    finished: bool
    #: Whether a signal or --timeout ended the run
    stopped_early: bool
    #: Their values throughout the execution
    variables: dict[str, Any]
    #: Rows that met the condition
    rows_read: int
    #: Those that were new to the target
    rows_copied: int
    #: Those that replaced a copy with other values
    rows_updated: int
    #: Those that the target had already
    rows_identical: int
    #: Those whose key the target has with other values, and which were left in the source
    rows_differing: int
    #: From the source
    rows_deleted: int
    #: Of the values that were read
    bytes: int
    #: Of this run, as are all the counts
    duration_ms: int
    #: Spent waiting for the source's load or its replicas' lag
    paused_ms: int
    #: In the order in which they are archived
    tables: list[ArchivedTable]


class RestoredTable(Report):
    #: The source's
    table: str
    #: The table or folder that takes its rows
    target: str
    #: Rows that were put back
    rows_restored: int
    #: Those that the source had already
    rows_identical: int
    #: Those whose key it has with other values, which stay
    rows_differing: int
    #: Those that the target no longer has
    rows_missing: int
    #: The first hundred
    differing_keys: list[str]


class ArchiveRollbackReport(Report):
    #: Its name
    job: str
    #: The one whose deletes were taken back
    execution: int
    #: Whether the rows were only counted
    dry_run: bool
    #: Whether no row is missing
    ok: bool
    #: Rows that were put back
    rows_restored: int
    #: Those that the source had already
    rows_identical: int
    #: Those whose key it has with other values, which stay
    rows_differing: int
    #: Those that the target no longer has
    rows_missing: int
    #: Each of the job's
    tables: list[RestoredTable]


class DoctorCheck(Report):
    #: configuration, catalog, store or state
    subject: str
    #: What was tried
    check: str
    #: ok, skipped, failed, or warning for a lack that does not matter here
    status: str
    #: What went wrong, or why it was skipped
    detail: str | None
    #: What cannot work without it
    needed_by: str


class DoctorReport(Report):
    #: Whether no check failed
    ok: bool
    #: Whether the store was only read
    dry_run: bool
    #: Where the catalog is, without secrets; null for a table given by its location
    catalog: str | None
    #: Its name in the configuration, if it has one
    catalog_alias: str | None
    #: Why it is this catalog
    chosen_as: str
    #: For each property, the file, variable or option that set it; never a value
    properties: dict[str, Any]
    #: The table that was tried
    table: str
    #: The folder in which the store was tried
    location: str
    #: In the order they were made
    checks: list[DoctorCheck]


class DemoReport(Report):
    #: Where the table is; null for the default catalog
    catalog: str | None
    #: The new table
    table: str
    #: Whether nothing was made
    dry_run: bool
    #: Commits that fill it
    commits: int
    #: Files that they add
    files: int
    #: The result of compacting it; null in a dry run
    compaction: CompactReport | None
