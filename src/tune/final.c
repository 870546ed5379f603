/* The final: the best few, the stored winner, the named configurations and the baselines, timed together. */
#include <math.h>
#include <string.h>

#include "tune/heat.h"

enum { FINALISTS = 8, FEWEST_FINALISTS = 3, ENERGY_FINALISTS = 4 };
/* Results of the search were taken at different moments, so any within this of the best may truly be the best. */
static const double REACH = 0.10;
static const double WARMUP_MS = 25, LEAST_MS = 100;

typedef struct {
  tt_run *run;
  tt_trial *shortlist[TT_LEDGER_TOP];
  uint32_t count;
  double most_ms;
  bool upset; /* a configuration that had passed has failed, so the ledger has changed */
} final;

static double rest_of(const tt_run *run) { return tt_json_real(tt_run_info(run, "timing"), "rest", TT_USUAL_REST); }

/* As many as are within reach and can each get their rounds in the time. */
static uint32_t shortlist_size(const final *f) {
  const json_t *top = f->run->ledger.top;
  const double best = tt_json_real(json_array_get(top, 0), "score", 0);
  const double turn_ms = (1 + rest_of(f->run)) * tt_ledger_best_ms(&f->run->ledger);
  const uint32_t most =
      tt_json_flag(f->run->setting.info, "needs_energy")
          ? ENERGY_FINALISTS
          : tt_runs_for(f->most_ms, 2 * TT_ROUNDS_TO_SETTLE * turn_ms, FEWEST_FINALISTS, TT_LEDGER_TOP);
  uint32_t size = 0;
  while (size < TT_MIN(json_array_size(top), most) &&
         (size < 5 || tt_json_real(json_array_get(top, size), "score", 0) <= best + REACH * fabs(best)))
    size++;
  return size;
}

/* Of who takes part and how they are judged. The stored winner is left out: it is the outcome, not a cause. */
static tt_key field_key(const final *f, uint32_t size) {
  tt_key key = {{0}};
  for (uint32_t i = 0; i < size; i++) {
    const json_t *result = json_array_get(f->run->ledger.top, i);
    tt_key_add_json(&key, json_object_get(result, "key"));
    char *score = tt_format("%.6g", tt_json_real(result, "score", 0));
    tt_key_add_text(&key, score);
    tt_key_add_json(&key, json_object_get(result, "metrics"));
    free(score);
  }
  for (const tt_trial *guest = f->run->guests; guest; guest = guest->next)
    if (json_object_get(guest->subject, "name") || json_object_get(guest->subject, "baseline"))
      tt_key_add_text(&key, guest->key.hex);
  static const char *const fields[] = {"timing", "objective", "limits", "flops", "bytes"};
  for (size_t i = 0; i < TT_COUNT(fields); i++) tt_key_add_json(&key, tt_run_info(f->run, fields[i]));
  tt_key_add(&key, &f->most_ms, sizeof f->most_ms);
  return key;
}

static bool stored_final_holds(const tt_run *run, const tt_key *field) {
  if (run->measured || strcmp(tt_json_text(run->previous, "field", ""), field->hex) != 0) return false;
  const json_t *baselines = json_object_get(run->previous, "baselines");
  for (size_t i = 0; i < json_array_size(baselines); i++)
    if (tt_run_should_retry(run, json_array_get(baselines, i))) return false;
  const char *winner = tt_json_text(json_object_get(run->previous, "best"), "key", NULL);
  for (const tt_trial *guest = run->guests; guest && winner; guest = guest->next)
    if (strcmp(guest->key.hex, winner) == 0) return true;
  return !winner;
}

/* A failure in a heat outweighs the pass before it, so it is stored as the configuration's newest result. */
static bool note_failures(final *f, const tt_heat *heat, tt_error *err) {
  tt_run *run = f->run;
  for (uint32_t i = 0; i < heat->count; i++) {
    const tt_runner *runner = &heat->runners[i];
    if (runner->crowded_out) tt_json_add_warning(run->outcome, "not all of the finalists fitted on the GPU together");
    if (tt_runner_ok(runner) || runner->crowded_out || !json_object_get(runner->result, "config")) continue;
    json_t *failure = tt_trial_result(runner->trial);
    static const char *const keys[] = {"status", "message", "timeout_s", "transient"};
    for (size_t key = 0; key < TT_COUNT(keys); key++)
      json_object_set(failure, keys[key], json_object_get(runner->result, keys[key]));
    const bool ok = tt_store_add_result(run->lab->store, &run->task, failure, NULL, 0, err);
    json_decref(failure);
    if (!ok) return false;
    f->upset = true;
  }
  return true;
}

/* A short heat cuts a long shortlist to the finalists. */
static bool qualify(final *f, tt_error *err) {
  if (f->count <= FINALISTS) return true;
  tt_heat *heat = tt_heat_new(f->run);
  bool ok = true;
  for (uint32_t i = 0; i < f->count && ok; i++) ok = tt_heat_add(heat, f->shortlist[i], err);
  ok = ok && tt_heat_run(heat, &(tt_heat_rules){.warmup_ms = WARMUP_MS, .rounds = TT_ROUNDS_TO_SETTLE}, err) &&
       note_failures(f, heat, err);
  for (uint32_t i = 0; i < heat->ranked && ok; i++) {
    tt_trial *trial = heat->runners[heat->ranking[i]].trial;
    uint32_t at = i;
    while (f->shortlist[at] != trial) at++;
    f->shortlist[at] = f->shortlist[i];
    f->shortlist[i] = trial;
  }
  tt_heat_free(heat);
  return ok;
}

/* Guests that are known to fail stay out. */
static bool admit_guest(const final *f, tt_heat *heat, tt_trial *guest, tt_error *err) {
  json_t *known = NULL;
  if (!tt_store_find_result(f->run->lab->store, &f->run->task, guest->key.hex, &known, err)) return false;
  const bool failed = known && !tt_status_timed(tt_result_status(known));
  json_decref(known);
  return failed || tt_heat_add(heat, guest, err);
}

static bool keep_artifact(tt_run *run, const tt_runner *winner, tt_error *err) {
  const tt_trial *trial = winner->trial;
  json_t *plan = tt_plan_portable(trial->plan), *cubins = json_array();
  char *text = tt_json_canonical(plan);
  const tt_key key = tt_key_of(text, strlen(text));
  bool ok = tt_store_put_blob(run->lab->store, key.hex, text, strlen(text), err);
  for (uint32_t i = 0; i < trial->module_count && ok; i++) {
    const tt_buf *cubin = &trial->builds[i]->output.blob;
    const tt_key cubin_key = tt_key_of(cubin->data, cubin->size);
    ok = tt_store_put_blob(run->lab->store, cubin_key.hex, cubin->data, cubin->size, err);
    json_array_append_new(cubins, json_string(cubin_key.hex));
  }
  json_object_set_new(run->outcome, "artifact",
                      json_pack("{s:o, s:s, s:o, s:O*}", "buffers", tt_buffers_portable(run->setting.buffers), "plan",
                                key.hex, "cubins", cubins, "algos", json_object_get(winner->result, "algos")));
  free(text);
  json_decref(plan);
  return ok;
}

static bool announce(tt_run *run, const tt_heat *heat, tt_error *err) {
  const tt_runner *winner = heat->ranked ? &heat->runners[heat->ranking[0]] : NULL;
  if (winner && !keep_artifact(run, winner, err)) return false;
  for (uint32_t i = 0; i < heat->count; i++) {
    json_t *result = heat->runners[i].result;
    json_object_del(result, "algos");
    if (!json_object_get(result, "baseline")) continue;
    if (winner && tt_runner_ok(&heat->runners[i]))
      tt_json_set_real(result, "gain", tt_json_real(result, "time_ms", 0) / tt_json_real(winner->result, "time_ms", 0));
    json_array_append(tt_json_array_at(run->outcome, "baselines"), result);
  }
  for (uint32_t i = 0; i < heat->ranked; i++) {
    const tt_runner *runner = &heat->runners[heat->ranking[i]];
    tt_json_set_flag(runner->result, "tied", i > 0 && runner->standing != TT_BEHIND);
    json_array_append_new(tt_json_array_at(run->outcome, "top"), json_copy(runner->result));
  }
  if (winner) tt_heat_add_samples(heat, winner);
  if (winner) json_object_set(run->outcome, "best", winner->result);
  tt_json_set_flag(run->outcome, "settled", heat->settled);
  tt_json_set_int(run->outcome, "rounds", heat->rounds);
  return true;
}

static bool decide(final *f, tt_error *err) {
  tt_heat *heat = tt_heat_new(f->run);
  bool ok = !f->count || tt_heat_add(heat, f->shortlist[0], err), any_config = f->count > 0;
  for (tt_trial *guest = f->run->guests; guest && ok; guest = guest->next) ok = admit_guest(f, heat, guest, err);
  for (uint32_t i = 1; i < TT_MIN(f->count, FINALISTS) && ok; i++) ok = tt_heat_add(heat, f->shortlist[i], err);
  for (uint32_t i = 0; i < heat->count; i++)
    any_config |= json_object_get(heat->runners[i].trial->subject, "config") != NULL;
  const tt_heat_rules rules = {
      .warmup_ms = WARMUP_MS, .least_ms = fmin(LEAST_MS, f->most_ms / 2), .most_ms = f->most_ms};
  ok = ok && (!any_config || (tt_heat_run(heat, &rules, err) && note_failures(f, heat, err) &&
                              (f->upset || announce(f->run, heat, err))));
  tt_heat_free(heat);
  return ok;
}

static bool hold(final *f, tt_error *err) {
  tt_run *run = f->run;
  const uint32_t size = shortlist_size(f);
  const tt_key field = field_key(f, size);
  if (stored_final_holds(run, &field)) {
    json_object_update(run->outcome, run->previous);
    tt_json_set_flag(run->outcome, "reused", true);
    return true;
  }
  tt_json_set_text(run->outcome, "field", field.hex);
  tt_json_set_real(json_object_get(run->outcome, "method"), "rest", rest_of(run));
  bool ok = true;
  for (; f->count < size && ok; f->count += ok) {
    f->shortlist[f->count] = tt_trial_new(
        &run->setting,
        json_pack("{s:O}", "config", json_object_get(json_array_get(run->ledger.top, f->count), "config")), err);
    ok = f->shortlist[f->count] != NULL;
  }
  ok = ok && qualify(f, err) && (f->upset || decide(f, err));
  while (f->count) tt_trial_free(f->shortlist[--f->count]);
  return ok;
}

bool tt_run_final(tt_run *run, tt_error *err) {
  for (;;) {
    final f = {.run = run, .most_ms = 1e3 * tt_json_real(run->lab->flags, "finals", 1)};
    if (!hold(&f, err)) return false;
    if (!f.upset) return true;
    if (!tt_run_resume(run, NULL, err)) return false;
  }
}
