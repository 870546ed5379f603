/* The search's pipeline: configurations are asked for ahead, compiled in parallel, and measured as they become ready.
 */
#include <math.h>

#include "base/clock.h"
#include "proc/interrupt.h"
#include "stats/summary.h"
#include "tune/run.h"

/* Bounds the memory of plans in flight. */
enum { MAX_PENDING_OPS = 30000 };

typedef struct {
  tt_run *run;
  tt_search *search;
  tt_trial *pending; /* oldest first */
  uint32_t count;
  uint64_t ops;
  bool exhausted;
} pipeline;

static tt_trial **first_ready(pipeline *p, uint32_t *ready) {
  tt_trial **first = NULL;
  *ready = 0;
  for (tt_trial **link = &p->pending; *link; link = &(*link)->next)
    if (tt_trial_compiled(*link) && !(*ready)++) first = link;
  return first;
}

/* A strategy that learns is asked only as far ahead as keeps the compilers or the GPU busy. */
static bool wants_more(pipeline *p) {
  const uint32_t jobs = tt_pool_jobs(p->run->setting.pool);
  uint32_t ready = 0;
  if (p->exhausted || p->ops > MAX_PENDING_OPS) return false;
  if (!tt_search_adaptive(p->search)) return p->count < 8 * jobs;
  first_ready(p, &ready);
  return p->count < jobs + 2 && ready < 2;
}

static bool feed(pipeline *p, tt_error *err) {
  while (wants_more(p)) {
    tt_point point;
    const tt_ask answer = tt_search_ask(p->search, &point, err);
    p->exhausted = answer == TT_ASK_DONE;
    if (answer != TT_ASK_POINT) return answer != TT_ASK_ERROR;
    tt_trial *trial = tt_trial_of_point(&p->run->setting, &point, err), **link = &p->pending;
    if (!trial) return false;
    tt_trial_compile(trial, false);
    while (*link) link = &(*link)->next;
    *link = trial;
    p->count++;
    p->ops += trial->plan ? trial->plan->op_count : 0;
  }
  return true;
}

/* A worker that dies without a word may have been killed from outside, so the plan gets a second chance. */
static bool measure(tt_run *run, const tt_trial *trial, json_t *result, tt_frame *reply, tt_error *err) {
  for (uint32_t attempt = 0;; attempt++) {
    if (!tt_run_ready(run, err)) return false;
    tt_frame request = tt_trial_request(trial, "measure");
    tt_json_set_real(request.json, "bar_ms", tt_ledger_best_ms(&run->ledger));
    if (tt_run_call(run, trial, &request, reply, err)) break;
    if (!run->lab->card.vanished || attempt > 0) return tt_run_blame(run, result, err);
  }
  tt_json_set_text(result, "status",
                   tt_status_name(tt_json_flag(reply->json, "pruned") ? TT_STATUS_PRUNED : TT_STATUS_OK));
  json_object_del(reply->json, "pruned");
  json_object_del(reply->json, "algos");
  tt_summarize((const float *)reply->blob.data, reply->blob.size / sizeof(float),
               json_object_get(tt_run_info(run, "timing"), "percentiles"), result);
  tt_result_update(result, reply->json);
  run->timing_ms += tt_json_real(result, "timing_ms", 0);
  return tt_run_score(run, result, err);
}

static bool finish(pipeline *p, const tt_trial *trial, tt_error *err) {
  tt_run *run = p->run;
  json_t *result = tt_trial_result(trial);
  tt_frame reply = {0};
  bool ok = json_object_get(result, "status") || measure(run, trial, result, &reply, err);
  tt_json_set_real(result, "elapsed_s", round((tt_now() - run->start) * 1e3) / 1e3);
  ok = ok && tt_store_add_result(run->lab->store, &run->task, result, (const float *)reply.blob.data,
                                 reply.blob.size / sizeof(float), err);
  if (ok) {
    const tt_outcome outcome = tt_outcome_of(result);
    tt_ledger_add(&run->ledger, result);
    tt_search_tell(p->search, &trial->point, &outcome);
    run->measured++;
  }
  tt_frame_free(&reply);
  json_decref(result);
  return ok;
}

static void drop(pipeline *p, tt_trial **link) {
  tt_trial *trial = *link;
  *link = trial->next;
  p->count--;
  p->ops -= trial->plan ? trial->plan->op_count : 0;
  tt_trial_free(trial);
}

static bool step(pipeline *p, tt_error *err) {
  tt_run *run = p->run;
  uint32_t ready = 0;
  tt_trial **link = first_ready(p, &ready);
  /* Setting up while the first variants compile hides its cost. */
  if (!link) return run->lab->card.ready == run ? tt_pool_step(run->setting.pool, err) : tt_run_ready(run, err);
  const bool ok = finish(p, *link, err);
  drop(p, link);
  return ok;
}

bool tt_run_search(tt_run *run, tt_search *search, double seconds, tt_error *err) {
  pipeline p = {.run = run, .search = search};
  const double deadline = seconds > 0 ? tt_now() + seconds : INFINITY;
  bool ok = true;
  while ((ok = ok && tt_keep_going(err) && feed(&p, err)) && p.pending && (tt_now() < deadline || !run->measured)) {
    ok = step(&p, err);
    const uint64_t remaining = p.exhausted ? 0 : tt_search_remaining(search);
    tt_progress_update(&run->lab->progress, run->measured, remaining == UINT64_MAX ? remaining : remaining + p.count,
                       tt_ledger_failed(&run->ledger), tt_ledger_best_ms(&run->ledger), deadline);
  }
  while (p.pending) drop(&p, &p.pending);
  return ok;
}
