/* A job, as the tuner sees it: data and callbacks, with no Lua. */
#ifndef TT_TUNE_JOB_H
#define TT_TUNE_JOB_H

#include "search/strategy.h"

typedef struct tt_problem tt_problem;

/* One problem on one device. */
struct tt_problem {
  const json_t *keys; /* such as {"n": 2048} */
  tt_space *space;
  json_t *device;
  /* {buffers, timing, objective, reference, baselines, configs, given, flops, bytes, budget, time, patience, where} */
  json_t *(*describe)(tt_problem *problem, tt_error *err);
  tt_search *(*search)(tt_problem *problem, const tt_search_options *options, tt_error *err);
  /* For a subject with "config", with "baseline", or with neither for the reference: {plan, sources} or {skip}. */
  json_t *(*record)(tt_problem *problem, const json_t *subject, tt_error *err);
  /* Sets "score", "metrics" and "over_limit". */
  bool (*score)(tt_problem *problem, json_t *result, tt_error *err);
  /* [{name, macro, read}]: the parameters that have varied so far, whether sources get them, and whether the job read
   * them. */
  json_t *(*varied)(tt_problem *problem, tt_error *err);
  void (*close)(tt_problem *problem);
};

typedef struct tt_job tt_job;

struct tt_job {
  json_t *summary; /* {name, problems, script, set} */
  /* `device` is a description, or the name of an architecture. */
  tt_problem *(*open)(tt_job *job, size_t index, const json_t *device, tt_error *err);
  void (*close)(tt_job *job);
};

static inline const char *tt_job_name(const tt_job *job) { return tt_json_text(job->summary, "name", "job"); }
static inline const json_t *tt_job_problems(const tt_job *job) { return json_object_get(job->summary, "problems"); }

#endif
