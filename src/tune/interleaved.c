/* Carrying out an interleaved run, and finding the culprit when it fails. */
#include "tune/interleaved.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

enum { MOST_ROUNDS = 20000, ENOUGH_ROUNDS = 200, ROUNDS_A_CALL = 256, UNEXPLAINED_FAILURES = 2 };
/* A GPU's clock follows a change of load within about this, whether down to the power cap or up from it. */
static const double CLOCK_LAG_MS = 130;
/* Work that takes this much longer for the same result draws far less power. */
static const double FAR_SLOWER = 1.25;

typedef enum {
  FINE,
  WORKER_LOST, /* a candidate has failed and taken the worker with it, so the others begin again */
  UNEXPLAINED, /* something failed that no one candidate can be blamed for yet */
  FATAL
} verdict;

/* The candidates that are on the GPU, by their index in the run. */
typedef struct {
  uint32_t indices[TT_MAX_INTERLEAVED], count;
} field;

tt_interleaved_run *tt_interleaved_new(tt_tuning *tuning, tt_timing_method method) {
  tt_interleaved_run *run = tt_alloc(1, sizeof *run);
  run->tuning = tuning;
  run->method = method;
  run->rest = method == TT_METHOD_COLD ? tuning->outcome->method.rest : 0;
  run->rng = tt_pcg_seed(tuning->context->options.search.seed, 1);
  return run;
}

void tt_interleaved_free(tt_interleaved_run *run) {
  if (!run) return;
  for (uint32_t i = 0; i < run->count; i++) {
    tt_struct_clear(&tt_result_schema, &run->timed[i].result);
    free(run->timed[i].samples);
    free(run->timed[i].scores);
  }
  free(run->paces);
  free(run);
}

static tt_timed_candidate *with_key(const tt_interleaved_run *run, const tt_candidate *candidate) {
  for (uint32_t i = 0; run && i < run->count; i++)
    if (strcmp(run->timed[i].candidate->key.hex, candidate->key.hex) == 0) return (tt_timed_candidate *)&run->timed[i];
  return NULL;
}

const tt_timed_candidate *tt_interleaved_find(const tt_interleaved_run *run, const tt_candidate *candidate) {
  const tt_timed_candidate *timed = with_key(run, candidate);
  return timed && tt_timed_ok(timed) ? timed : NULL;
}

bool tt_interleaved_add(tt_interleaved_run *run, tt_candidate *candidate, tt_error *err) {
  const tt_timed_candidate *twin = with_key(run, candidate);
  if (twin && !twin->candidate->subject.name && candidate->subject.name)
    twin->candidate->subject.name = tt_strdup(candidate->subject.name);
  if (twin) return true;
  if (run->count == TT_MAX_INTERLEAVED)
    return tt_fail(err, TT_BAD_INPUT, "at most %d configurations and baselines can be timed together",
                   TT_MAX_INTERLEAVED);
  tt_candidate_compile(candidate, false);
  run->timed[run->count++].candidate = candidate;
  return true;
}

tt_run_length tt_sustained_length(double budget_ms) {
  const double warmup_ms = fmin(CLOCK_LAG_MS, 0.3 * budget_ms);
  return (tt_run_length){.warmup_ms = warmup_ms,
                         .settle_ms = 0.3 * budget_ms - warmup_ms,
                         .least_ms = fmin(50, 0.3 * budget_ms),
                         .least_capped_ms = 0.25 * budget_ms,
                         .most_ms = 0.5 * budget_ms};
}

typedef enum { FIRST, AMONG_OTHERS, UNDER_SUSPICION } company;

/* Puts a candidate on the GPU, or takes it off. */
static verdict tell_worker(tt_interleaved_run *run, uint32_t index, tt_request_kind op, company with, tt_error *err) {
  tt_timed_candidate *timed = &run->timed[index];
  tt_exchange exchange = op == TT_REQUEST_ENTER ? tt_candidate_request(timed->candidate, op) : tt_exchange_new(op);
  exchange.request.index = index;
  exchange.request.method = run->method;
  const bool ok = tt_tuning_call(run->tuning, timed->candidate, &exchange, err);
  if (ok) tt_result_take_reply(&timed->result, &exchange.reply);
  if (ok && !timed->candidate->algos) timed->candidate->algos = json_incref(exchange.reply.algos);
  tt_exchange_free(&exchange);
  if (ok) return FINE;
  const tt_worker_client *client = &run->tuning->context->client;
  if (client->unexplained && with != UNDER_SUSPICION) return UNEXPLAINED;
  timed->crowded_out = err->code == TT_OUT_OF_MEMORY && with == AMONG_OTHERS;
  if (!tt_tuning_blame(run->tuning, &timed->result, err)) return FATAL;
  return client->ready ? FINE : WORKER_LOST;
}

static tt_exchange rounds_request(const tt_interleaved_run *run, bool energy) {
  tt_exchange exchange = tt_exchange_new(TT_REQUEST_ROUNDS);
  exchange.request.rest = run->rest;
  exchange.request.energy = energy;
  return exchange;
}

static void note_state(tt_outcome_head *outcome, tt_reply *reply) {
  tt_texts_add_all(&outcome->warnings, &reply->warnings);
  tt_struct_free(&tt_gpu_state_schema, outcome->card);
  outcome->card = reply->state;
  reply->state = NULL;
}

static bool call_rounds(tt_interleaved_run *run, field *f, uint32_t rounds, bool keep, tt_error *err) {
  tt_exchange exchange =
      rounds_request(run, keep && !run->by_time_alone && tt_tuning_description(run->tuning)->needs_energy);
  exchange.request.report_state = keep;
  run->rounds_begun += rounds;
  for (uint32_t round = 0; round < rounds; round++) {
    tt_pcg_shuffle(&run->rng, f->indices, f->count);
    tt_buf_add(&exchange.sent, f->indices, f->count * sizeof *f->indices);
  }
  bool ok = tt_tuning_call(run->tuning, NULL, &exchange, err);
  run->power_capped |= exchange.reply.power_capped;
  run->tick_ms = exchange.reply.tick_ms;
  if (ok && keep) note_state(run->tuning->outcome, &exchange.reply);
  const uint32_t *order = (const uint32_t *)exchange.sent.data;
  const tt_round_sample *samples = (const tt_round_sample *)exchange.received.data;
  for (uint32_t i = 0; ok && i < rounds * f->count; i++) {
    run->timed[order[i]].least_ms = fmin(run->timed[order[i]].least_ms, samples[i].time_ms);
    ok = !keep || tt_interleaved_add_sample(run, &run->timed[order[i]], &samples[i], err);
  }
  tt_exchange_free(&exchange);
  return ok;
}

static bool take_rounds(tt_interleaved_run *run, field *f, uint32_t rounds, bool keep, tt_error *err) {
  for (uint32_t done = 0; done < rounds; done += ROUNDS_A_CALL)
    if (!call_rounds(run, f, TT_MIN(rounds - done, ROUNDS_A_CALL), keep, err)) return false;
  return true;
}

static bool warm_up_for(tt_interleaved_run *run, field *f, double ms, tt_error *err) {
  const double start = tt_now();
  for (uint32_t done = 0, rounds = 1; (tt_now() - start) * 1e3 < ms;) {
    if (!take_rounds(run, f, rounds, false, err)) return false;
    done += rounds;
    const double spent_ms = (tt_now() - start) * 1e3;
    rounds = tt_runs_for(ms - spent_ms, spent_ms / done, 1, ROUNDS_A_CALL);
  }
  return true;
}

/* It may lengthen the run. A dip of the clock cancels out of a gain only if both took part in the same rounds, so with
 * some candidates apart the run takes all its time, to outlast one. A second timing has no room for that. */
static bool warm_up(tt_interleaved_run *run, field *f, bool some_apart, tt_run_length *length, tt_error *err) {
  if (!(length->warmup_rounds ? take_rounds(run, f, length->warmup_rounds, false, err)
                              : warm_up_for(run, f, length->warmup_ms, err)))
    return false;
  if (run->method != TT_METHOD_SUSTAINED || !run->power_capped) return true;
  const bool outlasts_dips = some_apart && !run->by_time_alone;
  length->least_ms = fmax(length->least_ms, outlasts_dips ? length->most_ms : length->least_capped_ms);
  return warm_up_for(run, f, length->settle_ms, err);
}

/* The clock follows the power draw of the last tenth of a second, so candidates that take turns share one clock. That
 * is fair among those of like speed. A far slower one would lend the others its spare power, and be slowed by theirs,
 * so such candidates move from `f` to `slow`. */
static bool set_apart(tt_interleaved_run *run, field *f, field *slow, tt_error *err) {
  if (run->method != TT_METHOD_SUSTAINED || !tt_interleaved_by_time(run) || f->count == 1) return true;
  if (!take_rounds(run, f, 2, false, err)) return false;
  double best_ms = INFINITY;
  for (uint32_t i = 0; i < f->count; i++) {
    const tt_timed_candidate *timed = &run->timed[f->indices[i]];
    if (timed->result.subject.config) best_ms = fmin(best_ms, timed->least_ms);
  }
  uint32_t kept = 0;
  for (uint32_t i = 0; i < f->count; i++) {
    tt_timed_candidate *timed = &run->timed[f->indices[i]];
    timed->apart = timed->least_ms > FAR_SLOWER * best_ms;
    *(timed->apart ? &slow->indices[slow->count++] : &f->indices[kept++]) = f->indices[i];
  }
  f->count = kept;
  return true;
}

/* They need few rounds, since no close ranking hangs on them. */
static bool time_apart(tt_interleaved_run *run, field *slow, const tt_run_length *length, tt_error *err) {
  if (!slow->count) return true;
  return (!run->power_capped || warm_up_for(run, slow, CLOCK_LAG_MS, err)) &&
         take_rounds(run, slow, length->rounds ? length->rounds : TT_MIN(run->rounds, TT_ROUNDS_TO_SETTLE), true, err);
}

/* How many more rounds to take, after `spent_ms`. Slow plans get fewer than would settle a tie, but never under three.
 */
static uint32_t next_rounds(const tt_interleaved_run *run, const tt_run_length *length, double spent_ms) {
  const uint32_t done = run->rounds;
  if (length->rounds) return done ? length->rounds - done : 1;
  if (!done) return 1;
  const double each_ms = spent_ms / done;
  const uint32_t most = tt_runs_for(length->most_ms, each_ms, 5 * each_ms > 4 * length->most_ms ? 3 : 5, MOST_ROUNDS);
  const uint32_t least = tt_runs_for(length->least_ms, each_ms, TT_ROUNDS_TO_SETTLE,
                                     length->least_ms < length->most_ms ? ENOUGH_ROUNDS : MOST_ROUNDS);
  /* A run by time alone picks no winner, so it need not settle a close ranking. */
  if (done >= most || (done >= least && (run->settled || run->by_time_alone))) return 0;
  return TT_MIN(TT_MAX(done, TT_ROUNDS_TO_SETTLE - 1), (done < least ? TT_MIN(least, most) : most) - done);
}

/* Energy that only goes in the report is measured once, and last: that takes long, and leaves the GPU at its cap. */
static bool measure_energy(tt_interleaved_run *run, const field *f, tt_error *err) {
  const tt_description *description = tt_tuning_description(run->tuning);
  if (!description->timing.energy || description->needs_energy || run->method != run->tuning->outcome->method.method)
    return true;
  tt_exchange exchange = rounds_request(run, true);
  exchange.request.rest = 0;
  tt_buf_add(&exchange.sent, f->indices, f->count * sizeof *f->indices);
  const bool ok = tt_tuning_call(run->tuning, NULL, &exchange, err);
  for (uint32_t i = 0; i < f->count && ok; i++)
    run->timed[f->indices[i]].samples[0].energy_j = ((const tt_round_sample *)exchange.received.data)[i].energy_j;
  tt_exchange_free(&exchange);
  return ok;
}

static verdict blame_nobody(const tt_error *err) { return tt_error_blames_plan(err) ? UNEXPLAINED : FATAL; }

static verdict attempt(tt_interleaved_run *run, tt_run_length length, tt_error *err) {
  field all = {.count = 0}, slow = {.count = 0};
  run->rounds = run->ranked = run->rounds_begun = 0;
  for (uint32_t i = 0; i < run->count; i++) {
    run->timed[i].rounds = 0;
    run->timed[i].least_ms = INFINITY;
    if (!tt_timed_ok(&run->timed[i]) || run->timed[i].twin) continue;
    if (!tt_tuning_ready(run->tuning, err)) return FATAL;
    const verdict entered = tell_worker(run, i, TT_REQUEST_ENTER, all.count ? AMONG_OTHERS : FIRST, err);
    if (entered != FINE) return entered;
    if (tt_timed_ok(&run->timed[i])) all.indices[all.count++] = i;
  }
  if (!all.count) return FINE;
  field f = all;
  if (!set_apart(run, &f, &slow, err) || !warm_up(run, &f, slow.count > 0, &length, err)) return blame_nobody(err);
  double spent_ms = 0;
  for (uint32_t more = 0; (more = next_rounds(run, &length, spent_ms)) > 0;) {
    const double start = tt_now();
    if (!take_rounds(run, &f, more, true, err)) return blame_nobody(err);
    spent_ms += (tt_now() - start) * 1e3;
    run->rounds += more;
    if (!tt_interleaved_judge(run, err)) return FATAL;
  }
  run->tuning->timing_ms += spent_ms;
  if (!time_apart(run, &slow, &length, err) || !measure_energy(run, &all, err)) return blame_nobody(err);
  for (uint32_t i = 0; i < all.count; i++) {
    const verdict left = tell_worker(run, all.indices[i], TT_REQUEST_LEAVE, AMONG_OTHERS, err);
    if (left != FINE) return left;
  }
  return tt_interleaved_judge(run, err) ? FINE : FATAL;
}

/* A fault does not say whose it is, so each candidate is repeated alone, for longer than the attempt had lasted. */
static verdict find_culprit(tt_interleaved_run *run, uint32_t rounds, tt_error *err) {
  verdict found = UNEXPLAINED;
  for (uint32_t i = 0; i < run->count; i++) {
    tt_timed_candidate *timed = &run->timed[i];
    if (!tt_timed_ok(timed) || timed->twin) continue;
    if (!tt_tuning_ready(run->tuning, err) || tell_worker(run, i, TT_REQUEST_ENTER, UNDER_SUSPICION, err) == FATAL)
      return FATAL;
    if (tt_timed_ok(timed) && !take_rounds(run, &(field){{i}, 1}, rounds, false, err) &&
        !tt_tuning_blame(run->tuning, &timed->result, err))
      return FATAL;
    if (tt_timed_ok(timed) && tell_worker(run, i, TT_REQUEST_LEAVE, UNDER_SUSPICION, err) == FATAL) return FATAL;
    if (!tt_timed_ok(timed)) found = WORKER_LOST;
  }
  return found;
}

static bool run_attempts(tt_interleaved_run *run, const tt_run_length *length, tt_error *err) {
  tt_tuning *tuning = run->tuning;
  for (uint32_t unexplained = 0;;) {
    verdict outcome = attempt(run, *length, err);
    if (outcome == FINE || outcome == FATAL) return outcome == FINE;
    tuning->context->client.ready = NULL; /* a new set-up takes every candidate off the GPU */
    const tt_error cause = *err;
    if (outcome == UNEXPLAINED) outcome = find_culprit(run, 2 * run->rounds_begun + 1, err);
    if (outcome == FATAL) return false;
    tuning->problem_failed = outcome == UNEXPLAINED && ++unexplained == UNEXPLAINED_FAILURES;
    if (tuning->problem_failed)
      return tt_fail(err, TT_FAILED, "the plans fail when timed together, though each passes alone: %s", cause.message);
  }
}

bool tt_interleaved_time(tt_interleaved_run *run, const tt_run_length *length, tt_error *err) {
  for (uint32_t i = 0; i < run->count; i++) {
    tt_timed_candidate *timed = &run->timed[i];
    if (!tt_candidate_await(timed->candidate, err)) return false;
    tt_candidate_result(timed->candidate, &timed->result);
    timed->result.method = run->method;
  }
  tt_interleaved_pair_twins(run);
  tt_worker_client *client = &run->tuning->context->client;
  if (!tt_worker_client_lock(client, err)) return false;
  const bool ok = run_attempts(run, length, err);
  tt_worker_client_unlock(client);
  return ok && tt_interleaved_copy_twins(run, err);
}
