/* Choosing what to export from a store: jobs, GPUs, problems and results, as users name them. */
#ifndef TT_EXPORT_SELECT_H
#define TT_EXPORT_SELECT_H

#include "store/store.h"

/* A member that is NULL admits everything. */
typedef struct {
  const char *job;
  const char *gpu;     /* a whole name or, if no GPU has it, a part of one in any letter case: "h100" */
  const json_t *where; /* values that the problem must have */
} tt_filter;

/* A new array of the tasks that match, as tt_store_each_task gives them; it may be empty. */
json_t *tt_match_tasks(tt_store *store, const tt_filter *filter, tt_error *err);
/* A new array of the finals of those tasks that have one. */
json_t *tt_finals_of(tt_store *store, const json_t *tasks, tt_error *err);

/* These give a new array that is never empty: if nothing matches, the error says what the store does hold. */
json_t *tt_select_tasks(tt_store *store, const tt_filter *filter, tt_error *err); /* as tt_store_each_task */
json_t *tt_select_finals(tt_store *store, const tt_filter *filter, tt_error *err);
/* The finals, and for each problem that has only results a stand-in, with "provisional" set and its best so far. */
json_t *tt_select_provisional(tt_store *store, const tt_filter *filter, tt_error *err);
/* The one task that matches, for tt_task_of; if several do, the error lists some. A new reference. */
json_t *tt_select_one_task(tt_store *store, const tt_filter *filter, tt_error *err);

/* A new array of the newest result of each configuration of a task, oldest first. Baselines are left out, and so,
 * if the task has a final, are results with another source, data or method than its. */
json_t *tt_select_results(tt_store *store, const tt_task *task, tt_error *err);

#endif
