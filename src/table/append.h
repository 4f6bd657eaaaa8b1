// table/append.h: commits new data files. The transaction's thread only.
//     transaction_begin; transaction_name_data_file and write each file; table_append; transaction_free
#pragma once
#include "table/transaction.h"

// Adds the files, in this order, as one `append` snapshot.
MUST_USE Status table_append(Transaction *transaction, const DataFile *files, size_t count, Error *err);
