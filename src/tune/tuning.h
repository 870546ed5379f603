/* The work on one problem in a tuning context: what the search, the final and a benchmark share. */
#ifndef TT_TUNE_TUNING_H
#define TT_TUNE_TUNING_H

#include "tune/candidate.h"
#include "tune/context.h"
#include "tune/twins.h"

typedef struct {
  tt_tune_context *context;
  tt_job *job;
  tt_task task;
  tt_instance instance;
  tt_candidate *reference; /* NULL if there is none */
  /* A list of the candidates that are timed whatever the search finds: the baselines, the named configurations and the
   * stored winner. */
  tt_candidate *required;
  tt_final stored; /* the newest final in the store; its members are absent if there is none */

  tt_outcome_head *outcome;
  tt_final *final; /* the whole outcome when tuning, and NULL in a benchmark */
  double start, timing_ms, copy_gbps;
  double seconds;     /* the limit on the whole problem, or 0 */
  bool without_final; /* so the search may take all of that */
  tt_held_builds hinted;
  tt_twins twins;
  int64_t copied; /* new results that were taken from twins */
  tt_prior_reports priors;
  bool problem_failed; /* the error is this problem's alone, so a sweep goes on */
} tt_tuning;

/* Close it even on failure. When tuning, `outcome` is the head of `final`. */
bool tt_tuning_open(tt_tuning *tuning, tt_tune_context *context, tt_job *job, size_t index, tt_outcome_head *outcome,
                    tt_final *final, tt_error *err);
/* Notes a failure in the outcome. Returns whether there is an outcome to give: see tt_tune_problem. */
bool tt_tuning_close(tt_tuning *tuning, bool ok, const tt_error *err);

static inline const tt_description *tt_tuning_description(const tt_tuning *tuning) {
  return &tuning->instance.description;
}
/* The method of the search, and of the timing that picks the winner. */
static inline tt_timing_method tt_tuning_method(const tt_tuning *tuning) {
  return tuning->instance.description.timing.method.method;
}
/* Says which problem this is, followed by `more`. */
void tt_tuning_announce(tt_tuning *tuning, const char *more);

/* Adds a required candidate, unless one has its key. */
bool tt_tuning_require(tt_tuning *tuning, const tt_subject *subject, tt_error *err);
/* The same for a configuration that this problem's space may lack, in which case it is passed over. */
bool tt_tuning_require_if_valid(tt_tuning *tuning, const json_t *config, const char *name, tt_error *err);
bool tt_tuning_require_baselines(tt_tuning *tuning, tt_error *err);

/* Calls the worker with the patience that suits. `candidate` may be NULL. */
bool tt_tuning_call(tt_tuning *tuning, const tt_candidate *candidate, tt_exchange *exchange, tt_error *err);
/* Whether a plan can be the cause of an error. */
bool tt_error_blames_plan(const tt_error *err);
/* If it can, makes the error the result's status. */
bool tt_tuning_blame(const tt_tuning *tuning, tt_result *result, const tt_error *err);
/* Adds what the worker learnt of a candidate to its result. */
void tt_result_take_reply(tt_result *result, const tt_reply *reply);
/* Sets a timed result's rates. The second also has the job give it its metrics and score. */
void tt_tuning_rate(const tt_tuning *tuning, tt_result *result);
bool tt_tuning_score(tt_tuning *tuning, tt_result *result, tt_error *err);
bool tt_tuning_store(tt_tuning *tuning, const tt_result *result, const float *samples_ms, size_t count, tt_error *err);

/* In setup.c. Makes sure that a worker has this problem's buffers and expected outputs. */
bool tt_tuning_ready(tt_tuning *tuning, tt_error *err);

/* In resume.c. Rebuilds the summary from the stored results that still hold, and tells them to `search`. The
 * rest, which are from earlier versions of the job, go into `outdated`. These two may both be NULL. */
bool tt_tuning_resume(tt_tuning *tuning, tt_search *search, tt_prior *outdated, tt_error *err);
/* Whether a stored failure might not happen now: its limit has risen, or it was not the plan's fault. */
bool tt_tuning_should_retry(const tt_tuning *tuning, const tt_result *result);
/* Decodes a result from the store into one that is not yet initialised. */
void tt_result_from_store(const json_t *record, tt_result *result);
/* Gives a result to a search, by tt_search_tell or tt_search_know. */
typedef void tt_search_input(tt_search *search, const tt_point *point, const tt_outcome *outcome);
void tt_result_tell(const tt_result *result, tt_search *search, const tt_point *point, tt_search_input *input);

/* In warm_start.c. Hints the named configurations, and gives the search its priors: `outdated`, which it frees, and the
 * results of the nearest problems on any GPU. */
bool tt_tuning_warm_start(tt_tuning *tuning, tt_search *search, tt_prior *outdated, tt_error *err);
void tt_result_add_to_prior(const tt_tuning *tuning, const tt_result *result, tt_prior *prior);

/* In resources.c. They come from the candidate's compiles, which are done, or from its stored result, if given. */
tt_resources tt_tuning_resources(const tt_tuning *tuning, const tt_candidate *candidate, const tt_result *result);

/* In tune.c. Searches, with no final; and says with what the results were measured. */
bool tt_tuning_explore(tt_tuning *tuning, tt_error *err);
tt_provenance *tt_tuning_provenance(const tt_tuning *tuning) TT_NEVER_NULL;
/* Opens a sweep's next problem and compiles its first hints, unless that has been tried. */
void tt_tuning_look_ahead(tt_tuning *tuning, uint64_t most_hints);

/* In pipeline.c and final.c. */
bool tt_tuning_search(tt_tuning *tuning, tt_search *search, tt_error *err);
bool tt_tuning_final(tt_tuning *tuning, tt_error *err);

#endif
