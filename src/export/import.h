/* Putting results that were measured elsewhere into a store. */
#ifndef TT_EXPORT_IMPORT_H
#define TT_EXPORT_IMPORT_H

#include "formats/record.h"
#include "store/store.h"

/* The name under which a GPU's imported results are kept, apart from those that we measure on it. */
char *tt_imported_gpu(const char *gpu) TT_NEVER_NULL;
/* Adds all of a record's rows or none, each marked "imported" from `file`. No final is added, so none can win.
 * `added` counts the rows that the task did not have already. */
bool tt_import_record(tt_store *store, const tt_task *task, const tt_record *record, const char *file, size_t *added,
                      tt_error *err);

#endif
