/* The supervisor. A tuning context holds a GPU, its compilers and a store, and tunes or times a job's problems. */
#ifndef TT_TUNE_CONTEXT_H
#define TT_TUNE_CONTEXT_H

#include "store/store.h"
#include "tune/ahead.h"
#include "tune/neighbors.h"
#include "tune/options.h"
#include "tune/progress.h"
#include "tune/service_builds.h"

typedef struct {
  tt_tune_options options;
  tt_worker_client client;
  tt_store *store;      /* NULL when it is only read, and does not exist */
  tt_task_index *tasks; /* NULL until a search asks for its neighbours */
  tt_progress progress;
  tt_service_builds service;
  tt_upcoming current, next; /* in a sweep */
  /* The last ceilings that were measured, and the type that their `tflops` is for. */
  tt_ceilings ceilings;
  tt_key ceilings_key;
  double final_overrun_s; /* how much longer than planned the latest finals took, in loading and checking their plans */
} tt_tune_context;

tt_tune_context *tt_tune_context_open(const tt_tune_options *options, tt_store_mode mode, tt_error *err);
void tt_tune_context_close(tt_tune_context *context);
static inline const char *tt_tune_context_gpu(const tt_tune_context *context) { return context->client.device->name; }

/* Each fills in an initialised outcome. A problem that cannot be set up, or that is interrupted, still has an outcome,
 * which says so. False means that no later problem could be done either. */
bool tt_tune_problem(tt_tune_context *context, tt_job *job, size_t index, tt_final *final, tt_error *err);
bool tt_bench_problem(tt_tune_context *context, tt_job *job, size_t index, tt_benchmark *benchmark, tt_error *err);
/* As tt_tune_problem, but with no search: the final is held with this configuration alone, for the sake of `choice`. */
bool tt_tune_problem_with(tt_tune_context *context, tt_job *job, size_t index, const json_t *config,
                          const tt_shared_choice *choice, tt_final *final, tt_error *err);

/* Notes in the store that all of a job's problems are wanted. */
bool tt_plan_sweep(tt_tune_context *context, const tt_job *job, tt_error *err);

/* Each does the context's share of the job's problems, and lends every outcome to `sink` as it comes. */
typedef void tt_final_sink(void *user, const tt_final *final);
typedef void tt_benchmark_sink(void *user, const tt_benchmark *benchmark);
typedef bool tt_problem_tuner(tt_tune_context *context, tt_job *job, size_t index, tt_final *final, tt_error *err);
bool tt_tune_sweep(tt_tune_context *context, tt_job *job, tt_problem_tuner *tune, tt_final_sink *sink, void *user,
                   tt_error *err);
bool tt_bench_sweep(tt_tune_context *context, tt_job *job, tt_benchmark_sink *sink, void *user, tt_error *err);

#endif
