/* One task's results as a recorded space: a column for each parameter, then time_ms (empty on failure) and status. */
#ifndef TT_EXPORT_SPACE_CSV_H
#define TT_EXPORT_SPACE_CSV_H

#include "store/store.h"

/* Appends a row for each configuration's newest result. TT_BAD_INPUT if the task has none. */
bool tt_space_csv_write(tt_store *store, const tt_task *task, tt_buf *out, tt_error *err);

#endif
