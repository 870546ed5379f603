/* Writing results in the T4 format of the open autotuning schemas. */
#ifndef TT_EXPORT_T4_H
#define TT_EXPORT_T4_H

#include "store/store.h"

/* A new T4 document with the newest result of each configuration of one task; baselines are left out. T4 describes one
 * search, so it has no place for a second task. TT_NOT_FOUND if the task has no results. */
json_t *tt_t4_export(tt_store *store, const tt_task *task, tt_error *err);

#endif
