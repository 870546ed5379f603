/* What the store gives a search: results that still hold, and promising places to start. */
#include <math.h>
#include <string.h>

#include "proc/interrupt.h"
#include "tune/run.h"

/* One that breaks a limit is a failure to the search: it should look elsewhere. */
tt_outcome tt_outcome_of(const json_t *result) {
  const tt_status status = json_object_get(result, "over_limit") ? TT_STATUS_SKIPPED : tt_result_status(result);
  return (tt_outcome){status, tt_json_real(result, "score", 0), result};
}

typedef struct {
  tt_run *run;
  tt_search *search;
} resumption;

bool tt_run_should_retry(const tt_run *run, const json_t *result) {
  return tt_json_flag(result, "transient") || tt_json_real(result, "timeout_s", INFINITY) < run->lab->timeout ||
         tt_json_real(result, "compile_timeout_s", INFINITY) < tt_pool_options_from(run->lab->flags).timeout;
}

/* The job records the plan again, and the result holds if that gives the same key. */
static bool visit_result(void *user, const json_t *stored, tt_error *err) {
  const resumption *r = user;
  tt_run *run = r->run;
  tt_point point;
  tt_error absent;
  if (!tt_keep_going(err)) return false;
  if ((r->search && tt_run_should_retry(run, stored)) || !json_object_get(stored, "context") ||
      !tt_space_find(run->setting.problem->space, json_object_get(stored, "config"), &point, &absent))
    return true;
  tt_trial *trial = tt_trial_of_point(&run->setting, &point, err);
  if (!trial) return false;
  const bool holds = strcmp(trial->key.hex, tt_json_text(stored, "key", "")) == 0;
  tt_trial_free(trial);
  if (!holds) return true;
  json_t *result = json_deep_copy(stored);
  const bool ok = !tt_status_timed(tt_result_status(result)) || tt_run_score(run, result, err);
  const tt_outcome outcome = tt_outcome_of(result);
  if (ok) tt_ledger_add(&run->ledger, result);
  if (ok && r->search) tt_search_know(r->search, &point, &outcome);
  json_decref(result);
  return ok;
}

bool tt_run_resume(tt_run *run, tt_search *search, tt_error *err) {
  tt_ledger_free(&run->ledger);
  return tt_store_each_result(run->lab->store, &run->task, visit_result, &(resumption){run, search}, err);
}

enum { NEIGHBOURS = 6, FINALISTS_EACH = 2 };

typedef struct {
  const tt_run *run;
  json_t *nearest; /* of {distance, top}, nearest first */
} neighbourhood;

/* Sizes count by their ratio, and a little by their alignment; any other difference is as far as a factor of 20. */
static double key_distance(const json_t *a, const json_t *b) {
  const double x = json_number_value(a), y = json_number_value(b);
  if (json_equal(a, b)) return 0;
  if (!(x > 0 && y > 0)) return 3;
  return fabs(log(x / y)) + ((fmod(x, 8) == 0) != (fmod(y, 8) == 0) ? 1 : 0);
}

static bool visit_final(void *user, const json_t *final, tt_error *err) {
  (void)err;
  const neighbourhood *n = user;
  if (!json_array_size(json_object_get(final, "top"))) return true;
  double distance = strcmp(tt_json_text(final, "gpu", ""), n->run->task.gpu) == 0 ? 0 : 0.5;
  const char *key = NULL;
  const json_t *value = NULL;
  json_object_foreach ((json_t *)n->run->task.problem, key, value)
    distance += key_distance(value, json_object_get(json_object_get(final, "problem"), key));
  size_t at = json_array_size(n->nearest);
  while (at > 0 && tt_json_real(json_array_get(n->nearest, at - 1), "distance", 0) > distance) at--;
  json_array_insert_new(n->nearest, at,
                        json_pack("{s:f, s:O}", "distance", distance, "top", json_object_get(final, "top")));
  if (json_array_size(n->nearest) > NEIGHBOURS) json_array_remove(n->nearest, NEIGHBOURS);
  return true;
}

static void hint(const tt_run *run, tt_search *search, const json_t *subject) {
  const json_t *config = json_object_get(subject, "config");
  tt_point point;
  tt_error absent;
  if (config && tt_space_find(run->setting.problem->space, config, &point, &absent)) tt_search_hint(search, &point);
}

bool tt_run_warm_start(tt_run *run, tt_search *search, tt_error *err) {
  for (const tt_trial *guest = run->guests; guest; guest = guest->next) hint(run, search, guest->subject);
  neighbourhood n = {run, json_array()};
  const bool ok =
      !tt_search_adaptive(search) || tt_store_each_final(run->lab->store, run->task.job, NULL, visit_final, &n, err);
  for (size_t place = 0; place < FINALISTS_EACH; place++)
    for (size_t i = 0; i < json_array_size(n.nearest); i++)
      hint(run, search, json_array_get(json_object_get(json_array_get(n.nearest, i), "top"), place));
  json_decref(n.nearest);
  return ok;
}
