/* A trial: the plan that a job records for one subject, the variants that it needs, and its result's key. */
#ifndef TT_TUNE_TRIAL_H
#define TT_TUNE_TRIAL_H

#include "compile/pool.h"
#include "plan/plan.h"
#include "tune/job.h"

/* What the trials of one problem share. */
typedef struct {
  tt_problem *problem;
  json_t *info; /* from problem->describe */
  tt_buffers *buffers;
  tt_pool *pool;
  tt_key key, libraries; /* of the data, reference, method, GPU and driver; and of cuBLAS, once it is needed */
} tt_setting;

/* Opens and describes a problem. Close it even on failure. */
bool tt_setting_open(tt_setting *setting, tt_job *job, size_t index, const json_t *device, tt_pool *pool,
                     tt_error *err);
void tt_setting_close(tt_setting *setting);
/* Warns of the parameters that neither the job nor its sources have read in the trials so far. */
bool tt_setting_warn(const tt_setting *setting, json_t *report, tt_error *err);

typedef struct tt_trial {
  tt_setting *setting;
  json_t *subject, *recorded;
  tt_plan *plan;       /* NULL if it was skipped */
  tt_key key, context; /* the second leaves out the plan and the macros */
  tt_key *variants;
  tt_build **builds; /* NULL until requested */
  uint32_t module_count;
  tt_point point;
  struct tt_trial *next;
} tt_trial;

/* `subject` has "config" and perhaps "name", or "baseline", or neither for the reference. Takes the reference to it. */
tt_trial *tt_trial_new(tt_setting *setting, json_t *subject, tt_error *err);
tt_trial *tt_trial_of_point(tt_setting *setting, const tt_point *point, tt_error *err);
void tt_trial_free(tt_trial *trial);

/* Asks for its variants, unless it has. */
void tt_trial_compile(tt_trial *trial, bool urgent);
bool tt_trial_compiled(const tt_trial *trial);
bool tt_trial_await(tt_trial *trial, tt_error *err);
const json_t *tt_trial_source(const tt_trial *trial, uint32_t module);

/* A new result that says what was tried. If the trial was skipped or did not compile, it has that status. */
json_t *tt_trial_result(const tt_trial *trial);
/* A request to the worker with the plan and its cubins. */
tt_frame tt_trial_request(const tt_trial *trial, const char *op);

#endif
