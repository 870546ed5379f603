/* A job, as the tuner sees it: data and callbacks, with no Lua. */
#ifndef TT_TUNE_JOB_H
#define TT_TUNE_JOB_H

#include "results/final.h"
#include "search/strategy.h"

typedef TT_LIST(tt_subject) tt_subjects;

/* All that the tuner needs of a problem besides its plans. */
typedef struct {
  json_t *buffers;
  bool reference;
  tt_texts baselines;
  tt_subjects configs; /* those that the job names */
  tt_subjects hints;   /* those that a search should start from */
  tt_subjects given;   /* those that the caller wants timed */

  tt_sampling timing;
  tt_timing_method decided_by;
  tt_objective objective;
  json_t *limits;
  bool follows_time; /* a slower candidate always has a worse score */
  bool needs_energy;

  double flops, bytes; /* of one run */
  char *arithmetic;    /* the type that those flops are done in, if the job says */

  double budget, patience, time, min_gain; /* the job's own limits on a search */
  char *where;                             /* the script's line that gives the parameters */
} tt_description;
extern const tt_schema tt_description_schema;

/* What the job's function did for one subject: a plan with a source for each module, or a reason to skip it. */
typedef struct {
  json_t *plan, *sources;
  char *skip;
} tt_recording;
extern const tt_schema tt_recording_schema;

/* A parameter that has had more than one value in the plans so far. */
typedef struct {
  char *name;
  bool macro; /* sources get it as a macro */
  bool read;  /* the job's own functions have read it */
} tt_varied_param;
extern const tt_schema tt_varied_param_schema;
typedef TT_LIST(tt_varied_param) tt_varied_params;

/* One problem on one device. The callbacks fill in structs that the caller has initialised. */
typedef struct tt_problem tt_problem;
struct tt_problem {
  const json_t *keys; /* such as {"n": 2048} */
  tt_space *space;

  bool (*describe)(tt_problem *problem, tt_description *description, tt_error *err);
  tt_search *(*search)(tt_problem *problem, const tt_search_options *options, tt_error *err);
  bool (*record)(tt_problem *problem, const tt_subject *subject, tt_recording *recording, tt_error *err);
  /* Replaces the result's score, metrics and over_limit. */
  bool (*score)(tt_problem *problem, tt_result *result, tt_error *err);
  bool (*varied)(tt_problem *problem, tt_varied_params *params, tt_error *err);
  void (*close)(tt_problem *problem);
};

/* Sizes that the user's list runs, and how often. */
typedef struct {
  json_t *sizes;
  double weight;
} tt_used_size;

/* A problem that stands for a range of sizes. Its keys have values such as "1:8192". */
typedef struct {
  int64_t problem; /* its index */
  tt_range_keys keys;
  TT_LIST(tt_used_size) used;
} tt_range_spec;

typedef struct {
  json_t *sizes, *config;
  bool symbolic; /* otherwise the trace is a plain recording, with no expressions */
} tt_trace_request;

/* The "require" node of a comparison that the script made, or of a value that it needed exactly, for `cause`. */
typedef struct {
  int64_t node;
  char *where, *cause;
} tt_guard;

/* What a configuration does at one size, and at all others that pass the guards: a plan, a skip or an error. */
typedef struct {
  json_t *buffers, *plan, *sources;
  char *skip, *error;
  char *obstacle;         /* why the plan cannot serve a range */
  char *where;            /* the line of the job's `run` */
  json_t *nodes, *fields; /* as in a bundle, but that a field may also be the size of a block */
  TT_LIST(tt_guard) guards;
} tt_trace;
extern const tt_schema tt_trace_schema;

typedef struct {
  char *name, *script;
  json_t *problems;              /* an array of each one's keys */
  json_t *weights;               /* an array of how often each runs, or NULL */
  json_t *set;                   /* the values from --set */
  TT_LIST(tt_range_spec) ranges; /* in the order of their problems */
  int64_t max_configs;
} tt_job_info;
extern const tt_schema tt_job_info_schema;
/* The range that a problem stands for, or NULL if it has plain sizes. */
const tt_range_spec *tt_job_range(const tt_job_info *info, size_t index);

typedef struct tt_job tt_job;
struct tt_job {
  tt_job_info info;
  /* With no device, the problem sees the built-in profile of the architecture `arch`. A range opens at its largest
   * sizes. */
  tt_problem *(*open)(tt_job *job, size_t index, const tt_device *device, const char *arch, tt_error *err);
  /* A job whose one problem is this one, with these sizes for its ranges. Unless it is `searchable` it has no space,
   * which can be slow to build. Close it before `job`. */
  tt_job *(*at)(tt_job *job, size_t index, const json_t *sizes, bool searchable, tt_error *err);
  bool (*trace)(tt_job *job, size_t index, const tt_device *device, const tt_trace_request *request, tt_trace *trace,
                tt_error *err);
  void (*close)(tt_job *job);
};

#endif
