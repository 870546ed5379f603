/* The search's pipeline: configurations are asked for ahead and compiled in parallel, and of those that are ready the
 * most promising is measured next. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "proc/interrupt.h"
#include "tune/final.h"

enum {
  MAX_PENDING_OPS = 30000, /* bounds the memory of plans in flight */
  MAX_SET_ASIDE = 32
};
/* A compiled candidate that promises less than this share of what a new one would is set aside. It no longer keeps new
 * ones from being compiled, and is timed when nothing better is ready. */
static const double SET_ASIDE_BELOW = 0.1;
/* A wait for the compilers ends this often, so that progress is shown. */
static const double LONGEST_WAIT_S = 0.2;
/* A problem that must take longer than this times its limit says so. */
static const double TOLERATED_OVERRUN = 1.1;

/* Under a limit this short, a final ends before a compile would. So the next problem's hints start to compile at this
 * one's first result, and only as many as the compilers can finish by their turn. */
static const double SHORT_LIMIT_S = 2.5, HINTS_A_COMPILER = 1.5;

typedef struct {
  tt_candidate *candidate;
  bool compiled; /* and the search has been told its resources */
  double worth;
} pending;

typedef struct {
  tt_tuning *tuning;
  tt_search *search;
  pending *items; /* oldest first */
  size_t count, capacity;
  size_t ready, set_aside; /* those that are compiled and not set aside, and those that are */
  uint64_t ops;
  bool exhausted;
  bool stale;          /* something has happened that may change what the candidates are worth */
  double step_s;       /* how long the latest measurement took */
  bool said_too_short; /* of the time limit */
} pipeline;

static void reckon_worth(pipeline *p) {
  tt_point *points = tt_alloc(p->count, sizeof *points);
  double *worth = tt_alloc(p->count, sizeof *worth);
  uint32_t count = 0;
  for (const pending *item = p->items; item < p->items + p->count; item++)
    if (item->compiled) points[count++] = item->candidate->point;
  /* A lone candidate is timed next whatever it is worth. */
  if (count > 1) tt_search_prospects(p->search, points, count, worth);
  const double *next = worth;
  for (pending *item = p->items; item < p->items + p->count; item++)
    if (item->compiled) item->worth = count > 1 ? *next++ : 1;
  free(points);
  free(worth);
  p->stale = false;
}

/* Notes which candidates have compiled, and counts them by their worth. */
static void review(pipeline *p) {
  const bool adaptive = tt_search_heeds_each_result(p->search);
  for (pending *item = p->items; item < p->items + p->count; item++) {
    if (item->compiled || !tt_candidate_compiled(item->candidate)) continue;
    item->compiled = p->stale = true;
    if (!adaptive) continue;
    const tt_resources resources = tt_tuning_resources(p->tuning, item->candidate, NULL);
    tt_search_compiled(p->search, &item->candidate->point, &resources);
  }
  if (p->stale && adaptive) reckon_worth(p);
  p->ready = p->set_aside = 0;
  for (const pending *item = p->items; item < p->items + p->count; item++) {
    const bool aside = item->compiled && item->worth < SET_ASIDE_BELOW && p->set_aside < MAX_SET_ASIDE;
    p->set_aside += aside;
    p->ready += item->compiled && !aside;
  }
}

/* A strategy that learns is asked only as far ahead as keeps the compilers or the GPU busy. */
static bool wants_more(pipeline *p) {
  const size_t jobs = tt_pool_jobs(p->tuning->instance.pool);
  if (p->exhausted || p->ops > MAX_PENDING_OPS) return false;
  if (!tt_search_heeds_each_result(p->search)) return p->count < 8 * jobs;
  review(p);
  return p->count - p->set_aside < jobs + 2 && p->ready < 2;
}

static bool feed(pipeline *p, tt_error *err) {
  while (wants_more(p)) {
    tt_point point;
    const tt_ask answer = tt_search_ask(p->search, &point, err);
    p->exhausted = answer == TT_ASK_DONE;
    if (answer != TT_ASK_POINT) return answer != TT_ASK_ERROR;
    tt_candidate *candidate = tt_candidate_of_point(&p->tuning->instance, &point, err);
    if (!candidate) return false;
    tt_candidate_compile(candidate, false);
    p->items = tt_grow(p->items, &p->capacity, p->count + 1, sizeof *p->items);
    p->items[p->count++] = (pending){.candidate = candidate, .worth = 1};
    p->ops += candidate->plan ? candidate->plan->op_count : 0;
  }
  return true;
}

/* A failure that nothing explains may have come from outside, so the plan gets a second chance. */
static bool call_worker(tt_tuning *tuning, const tt_candidate *candidate, tt_exchange *exchange, tt_result *result,
                        tt_error *err) {
  for (uint32_t attempt = 0;; attempt++) {
    if (!tt_tuning_ready(tuning, err)) return false;
    if (tt_tuning_call(tuning, candidate, exchange, err)) return true;
    if (!tuning->context->client.unexplained || attempt > 0) return tt_tuning_blame(tuning, result, err);
  }
}

static bool measure(tt_tuning *tuning, const tt_candidate *candidate, tt_result *result, tt_buf *samples,
                    tt_error *err) {
  tt_exchange exchange = tt_candidate_request(candidate, TT_REQUEST_MEASURE);
  exchange.request.method = tt_tuning_method(tuning);
  exchange.request.bar_ms = tt_summary_best_ms(&tuning->final->summary);
  bool ok = call_worker(tuning, candidate, &exchange, result, err);
  if (ok && result->status == TT_STATUS_OK) {
    const tt_reply *reply = &exchange.reply;
    tt_buf_add(samples, exchange.received.data, exchange.received.size);
    result->status = reply->pruned ? TT_STATUS_PRUNED : TT_STATUS_OK;
    result->method = tt_tuning_method(tuning);
    tt_summarize((const float *)samples->data, samples->size / sizeof(float), reply->tick_ms,
                 tt_tuning_description(tuning)->timing.percentiles, &result->times);
    tt_result_take_reply(result, reply);
    tuning->timing_ms += reply->measurement.timing_ms;
    ok = tt_tuning_score(tuning, result, err);
  }
  tt_exchange_free(&exchange);
  return ok;
}

/* Gives a result the outcome of a stored one that has the same code. */
static bool copy_outcome(tt_tuning *tuning, const json_t *record, tt_result *result, tt_buf *samples, tt_error *err) {
  tt_result twin;
  tt_result_from_store(record, &twin);
  result->same_as = twin.key;
  result->status = twin.status;
  if (twin.message) tt_result_fail(result, twin.status, twin.message);
  result->timeout_s = twin.timeout_s;
  result->method = twin.method;
  tt_struct_update(&tt_times_schema, &result->times, &twin.times);
  tt_struct_update(&tt_measurement_schema, &result->measurement, &twin.measurement);
  result->measurement.timing_ms = NAN;
  tt_texts_add_all(&result->warnings, &twin.warnings);
  float *samples_ms = NULL;
  size_t count = 0;
  const bool ok = tt_store_find_samples(tuning->context->store, &tuning->task, twin.key.hex, &samples_ms, &count, err);
  if (count) tt_buf_add(samples, samples_ms, count * sizeof *samples_ms);
  free(samples_ms);
  tt_struct_clear(&tt_result_schema, &twin);
  tuning->copied++;
  return ok && (!tt_status_timed(result->status) || tt_tuning_score(tuning, result, err));
}

static bool measure_or_copy(pipeline *p, const tt_candidate *candidate, tt_result *result, tt_buf *samples,
                            tt_error *err) {
  tt_tuning *tuning = p->tuning;
  result->code = tt_candidate_code(candidate);
  const tt_key *twin = tt_twins_find(&tuning->twins, &result->code);
  json_t *record = NULL;
  if (twin && !tt_store_find_result(tuning->context->store, &tuning->task, twin->hex, &record, err)) return false;
  if (record) {
    const bool ok = copy_outcome(tuning, record, result, samples, err);
    json_decref(record);
    return ok;
  }
  if (!tt_tuning_ready(tuning, err)) return false;
  const double start = tt_now();
  const bool ok = measure(tuning, candidate, result, samples, err);
  if (tt_status_timed(result->status)) p->step_s = tt_now() - start;
  return ok;
}

static bool finish(pipeline *p, const tt_candidate *candidate, tt_error *err) {
  tt_tuning *tuning = p->tuning;
  tt_result result;
  tt_candidate_result(candidate, &result);
  tt_buf samples = {0};
  bool ok = result.status != TT_STATUS_OK || measure_or_copy(p, candidate, &result, &samples, err);
  result.elapsed_s = round((tt_now() - tuning->start) * 1e3) / 1e3;
  ok = ok && tt_tuning_store(tuning, &result, (const float *)samples.data, samples.size / sizeof(float), err);
  if (ok) {
    tt_summary_add(&tuning->final->summary, &result);
    tt_result_tell(&result, p->search, &candidate->point, tt_search_tell);
    tt_twins_add(&tuning->twins, &result);
    tuning->final->measured++;
    p->stale = true;
  }
  tt_buf_free(&samples);
  tt_struct_clear(&tt_result_schema, &result);
  return ok;
}

static void drop(pipeline *p, pending *item) {
  p->ops -= item->candidate->plan ? item->candidate->plan->op_count : 0;
  tt_candidate_free(item->candidate);
  memmove(item, item + 1, (size_t)(&p->items[--p->count] - item) * sizeof *item);
}

static bool step(pipeline *p, double deadline, tt_error *err) {
  tt_tuning *tuning = p->tuning;
  review(p);
  pending *best = NULL;
  for (pending *item = p->items; item < p->items + p->count; item++)
    if (item->compiled && (!best || item->worth > best->worth)) best = item;
  if (!best) {
    /* Setting up while the first variants compile hides its cost. */
    if (tuning->context->client.ready != tuning) return tt_tuning_ready(tuning, err);
    return tt_pool_wait(tuning->instance.pool, -1, fmin(deadline, tt_now() + LONGEST_WAIT_S), NULL, err);
  }
  const bool ok = finish(p, best->candidate, err);
  drop(p, best);
  return ok;
}

/* The last moment at which a measurement can start and still leave the final its time. There is none until the search
 * has made some progress, however short the limit. */
static double last_start(pipeline *p) {
  tt_tuning *tuning = p->tuning;
  if (tuning->seconds <= 0 || !tuning->final->measured) return INFINITY;
  const double final_s = tt_plan_final(tuning).expected_ms / 1e3, least_s = tt_now() - tuning->start + final_s;
  if (!p->said_too_short && tuning->final->measured == 1 && least_s > TOLERATED_OVERRUN * tuning->seconds) {
    tt_progress_say(&tuning->context->progress,
                    "the limit of %g s is too short: setting up, one configuration and its final take about %.2g s",
                    tuning->seconds, least_s);
    p->said_too_short = true;
  }
  const double overrun_s = final_s > 0 ? tuning->context->final_overrun_s : 0;
  return tuning->start + tuning->seconds - final_s - overrun_s - p->step_s;
}

bool tt_tuning_search(tt_tuning *tuning, tt_search *search, tt_error *err) {
  pipeline p = {.tuning = tuning, .search = search};
  const tt_summary *summary = &tuning->final->summary;
  bool ok = true;
  for (double deadline = INFINITY;
       (ok = ok && tt_keep_going(err)) && tt_now() < deadline && (ok = feed(&p, err)) && p.count;) {
    if (p.exhausted && tuning->seconds <= 0) tt_pool_finish(tuning->instance.pool);
    ok = step(&p, deadline, err);
    if (ok && tuning->final->measured == 1 && tuning->seconds > 0 && tuning->seconds <= SHORT_LIMIT_S)
      tt_tuning_look_ahead(tuning, (uint64_t)(HINTS_A_COMPILER * tt_pool_jobs(tuning->instance.pool)));
    deadline = last_start(&p);
    const uint64_t remaining = p.exhausted ? 0 : tt_search_remaining(search);
    tt_progress_update(&tuning->context->progress, (uint64_t)tuning->final->measured,
                       remaining == UINT64_MAX ? remaining : remaining + p.count,
                       tt_summary_count_from(summary, TT_STATUS_COMPILE_ERROR), tt_summary_best_ms(summary), deadline);
  }
  while (p.count) drop(&p, &p.items[p.count - 1]);
  free(p.items);
  return ok;
}
