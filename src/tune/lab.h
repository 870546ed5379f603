/* The supervisor: a GPU, its compilers and a store, and what can be done with them for a job's problems. */
#ifndef TT_TUNE_LAB_H
#define TT_TUNE_LAB_H

#include "store/default.h"
#include "store/store.h"
#include "tune/card.h"
#include "tune/job.h"
#include "tune/progress.h"

typedef struct {
  const json_t *flags;
  tt_card card;
  tt_store *store; /* NULL when it is only read, and does not exist */
  tt_progress progress;
  tt_build *service;
  double timeout;
} tt_lab;

/* `flags` are the command's, by name, and must outlive the lab. Besides those that users give, there may be
 * "local-rank" in place of "device", "share": [index, count] to take every count-th problem, and "label". */
tt_lab *tt_lab_open(const json_t *flags, tt_store_mode mode, tt_error *err);
void tt_lab_close(tt_lab *lab);
static inline const char *tt_lab_gpu(const tt_lab *lab) { return tt_json_text(lab->card.device, "name", ""); }

/* Each gives a problem's outcome. One that could not be set up has "error", and one that was cut short "interrupted".
 */
typedef json_t *tt_procedure(tt_lab *lab, tt_job *job, size_t index, tt_error *err);
tt_procedure tt_tune_problem, tt_bench_problem;

typedef void tt_outcome_sink(void *user, json_t *outcome);
/* Does the lab's share of the job's problems, handing over each outcome as it comes. */
bool tt_lab_sweep(tt_lab *lab, tt_job *job, tt_procedure *procedure, tt_outcome_sink *sink, void *user, tt_error *err);

#endif
