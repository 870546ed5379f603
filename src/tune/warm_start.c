/* What a search starts from: the named configurations, the hints, and the nearest tasks in the store as priors. */
#include <math.h>

#include "proc/interrupt.h"
#include "tune/tuning.h"

/* Once this many results have been read for one problem, farther tasks are left unread. */
enum { ENOUGH_RESULTS = 20000 };
/* A prior's first trust falls by a factor of e over this distance beyond the nearest, to no less than the floor. */
static const double trusted_distance = 2, least_closeness = 0.1;

/* An imported result has a time and no score. Another task's score may come from an earlier objective, and its limits
 * may differ, so the time is used wherever the objective follows it. */
void tt_result_add_to_prior(const tt_tuning *tuning, const tt_result *result, tt_prior *prior) {
  if (!result->subject.config || result->transient) return;
  const bool by_time = tt_tuning_description(tuning)->follows_time || isnan(result->score);
  const bool passed = tt_status_timed(result->status) && !result->over_limit;
  tt_prior_add(prior, result->subject.config, !passed ? INFINITY : by_time ? result->times.time_ms : result->score);
}

typedef struct {
  const tt_tuning *tuning;
  tt_prior *prior;
  size_t read;
} reading;

static bool visit_result(void *user, const json_t *record, tt_error *err) {
  reading *r = user;
  tt_result result;
  tt_result_from_store(record, &result);
  tt_result_add_to_prior(r->tuning, &result, r->prior);
  tt_struct_clear(&tt_result_schema, &result);
  r->read++;
  return tt_keep_going(err);
}

/* The search takes the prior. */
static void learn(tt_tuning *tuning, tt_search *search, tt_prior *prior, const tt_task *source) {
  const size_t results = tt_prior_count(prior);
  if (!tt_search_learn(search, prior)) return;
  *(tt_prior_report *)tt_list_append(&tt_prior_report_schema, &tuning->priors) =
      (tt_prior_report){tt_strdup(source->gpu), json_incref((json_t *)source->problem), (int64_t)results, NAN};
}

static bool learn_from_neighbors(tt_tuning *tuning, tt_search *search, tt_error *err) {
  tt_tune_context *context = tuning->context;
  tt_neighbor neighbors[TT_MAX_PRIORS];
  size_t count = TT_MAX_PRIORS - tuning->priors.count;
  if (!tt_find_neighbors(&context->tasks, context->store, &tuning->task, context->options.fresh, neighbors, &count,
                         err))
    return false;
  const double nearest = count && !tuning->priors.count ? neighbors[0].distance : 0;
  reading r = {.tuning = tuning};
  for (size_t i = 0; i < count && r.read < ENOUGH_RESULTS; i++) {
    const double closeness = fmax(exp((nearest - neighbors[i].distance) / trusted_distance), least_closeness);
    r.prior = tt_prior_new(tuning->instance.problem->space, closeness);
    if (!tt_store_each_result(context->store, &neighbors[i].task, visit_result, &r, err)) {
      tt_prior_free(r.prior);
      return false;
    }
    learn(tuning, search, r.prior, &neighbors[i].task);
  }
  return true;
}

static void hint(const tt_tuning *tuning, tt_search *search, const json_t *config) {
  tt_point point;
  tt_error absent;
  if (config && tt_space_find(tuning->instance.problem->space, config, &point, &absent)) tt_search_hint(search, &point);
}

bool tt_tuning_warm_start(tt_tuning *tuning, tt_search *search, tt_prior *outdated, tt_error *err) {
  if (!tt_search_adaptive(search) || tt_search_remaining(search) == 0) {
    tt_prior_free(outdated);
    return true;
  }
  for (const tt_candidate *candidate = tuning->required; candidate; candidate = candidate->next)
    hint(tuning, search, candidate->subject.config);
  const tt_subjects *hints = &tt_tuning_description(tuning)->hints;
  for (size_t i = 0; i < hints->count; i++) hint(tuning, search, hints->items[i].config);
  learn(tuning, search, outdated, &tuning->task);
  return learn_from_neighbors(tuning, search, err);
}
