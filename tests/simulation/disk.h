// simulation/disk.h: the one store that everybody shares. It knows who wrote each file and what refers to it,
// and stops the seed at the very call that would delete one that is needed. The product's store_open gives a
// store on it.
#pragma once
#include "simulation/model.h"

typedef struct {
    const char *location;
    const Job *writer;
    int64_t written_ms;
    int references; // by the table's snapshots and its catalog
    bool exists, is_durable, was_committed;
} DiskFile;

typedef VEC(DiskFile *) DiskFiles;

void disk_begin(void);
Store *disk_open(void);
Store *disk_backdoor(void); // for reading: it meets no hazard, and leaves no trace

// The table has come to refer to the file, which must be there for good.
DiskFile *disk_refer(const char *location);
// Every data file, delete file, manifest and version of the metadata that has ever been written.
DiskFiles disk_table_files(void);
