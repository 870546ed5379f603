/* Compiling a job's variants into the cache. */
#include "tune/precompile.h"

#include <math.h>

#include "compile/log.h"
#include "proc/interrupt.h"
#include "tune/ledger.h"
#include "tune/progress.h"
#include "tune/trial.h"

enum { MAX_LISTED = 10000, MAX_UNASKED = 1000000 };

typedef struct {
  const json_t *flags;
  tt_setting setting;
  tt_trial *pending;
  uint32_t pending_count;
  uint64_t finished;
  json_t *report, *seen;
  tt_ledger failures;
  tt_progress progress;
} builder;

static void count(builder *b, const char *what) {
  tt_json_set_int(b->report, what, tt_json_int(b->report, what, 0) + 1);
}

static void note_variant(builder *b, const tt_trial *trial, uint32_t module) {
  const tt_build *build = trial->builds[module];
  const bool candidate = json_object_get(trial->subject, "config") != NULL, ok = tt_json_flag(build->output.json, "ok");
  if (json_object_get(b->seen, build->key.hex) || (ok && !candidate)) return;
  tt_json_set_flag(b->seen, build->key.hex, true);
  count(b, !ok ? "failed" : build->cached ? "cached" : "compiled");
  const char *log = tt_json_text(build->output.json, "log", "");
  const json_t *source = tt_trial_source(trial, module);
  json_t *variant = json_copy(trial->subject), *variants = json_object_get(b->report, "variants");
  if (ok) {
    const json_t *names = json_object_get(source, "names");
    for (size_t i = 0; i < json_array_size(names); i++)
      if (json_string_value(json_array_get(names, i))[0] != '&')
        json_array_append(tt_json_array_at(variant, "kernels"), json_array_get(names, i));
    tt_log_usage(log, variant);
    tt_log_notes(log, b->report);
    if (json_array_size(variants) < MAX_LISTED) json_array_append(variants, variant);
  } else {
    char *message = tt_log_explain(log, source);
    json_object_set_new(
        variant, "message",
        json_sprintf("%s%s",
                     candidate ? "" : "in the reference or a baseline, which get no parameter macros: ", message));
    tt_json_set_text(variant, "status", tt_status_name(TT_STATUS_COMPILE_ERROR));
    tt_ledger_add(&b->failures, variant);
    free(message);
  }
  json_decref(variant);
}

static void drop_first(builder *b) {
  tt_trial *trial = b->pending;
  b->pending = trial->next;
  b->pending_count--;
  tt_trial_free(trial);
}

/* In the order asked, so that the report does not depend on --jobs. */
static bool drain(builder *b, uint32_t leave, uint64_t unasked, tt_error *err) {
  while (b->pending_count > leave) {
    if (!tt_keep_going(err) || !tt_trial_await(b->pending, err)) return false;
    for (uint32_t i = 0; i < b->pending->module_count; i++) note_variant(b, b->pending, i);
    drop_first(b);
    tt_progress_update(&b->progress, ++b->finished, unasked + b->pending_count, tt_ledger_failed(&b->failures),
                       INFINITY, INFINITY);
  }
  return true;
}

static bool add(builder *b, tt_trial *trial, uint64_t unasked, tt_error *err) {
  if (!trial) return false;
  tt_trial **link = &b->pending;
  while (*link) link = &(*link)->next;
  *link = trial;
  b->pending_count++;
  tt_trial_compile(trial, false);
  return drain(b, trial->plan && trial->plan->op_count > 1000 ? 2 : 8 * tt_pool_jobs(b->setting.pool), unasked, err);
}

static bool add_candidates(builder *b, tt_error *err) {
  tt_space *space = b->setting.problem->space;
  const tt_search_options options = {.seed = (uint64_t)tt_json_int(b->flags, "seed", 0),
                                     .budget = (uint64_t)tt_json_int(b->flags, "budget", 0)};
  if (!options.budget && tt_space_size(space) > MAX_UNASKED)
    return tt_fail(err, TT_BAD_INPUT, "the space has %.3g configurations; use --budget N to compile a sample",
                   tt_space_size(space));
  tt_search *search =
      tt_search_new(options.budget || !tt_space_enumerated(space) ? "random" : "exhaustive", space, &options, err);
  tt_ask answer = search ? TT_ASK_POINT : TT_ASK_ERROR;
  for (tt_point point; answer == TT_ASK_POINT && (answer = tt_search_ask(search, &point, err)) == TT_ASK_POINT;) {
    tt_search_tell(search, &point, &(tt_outcome){TT_STATUS_SKIPPED, 0, NULL});
    if (!add(b, tt_trial_of_point(&b->setting, &point, err), tt_search_remaining(search), err)) answer = TT_ASK_ERROR;
  }
  tt_search_free(search);
  return answer != TT_ASK_ERROR;
}

static bool compile_problem(builder *b, tt_error *err) {
  tt_setting *setting = &b->setting;
  const json_t *baselines = json_object_get(setting->info, "baselines");
  bool ok = add_candidates(b, err) &&
            (!tt_json_flag(setting->info, "reference") || add(b, tt_trial_new(setting, json_object(), err), 0, err));
  for (size_t i = 0; i < json_array_size(baselines) && ok; i++)
    ok = add(b, tt_trial_new(setting, json_pack("{s:O}", "baseline", json_array_get(baselines, i)), err), 0, err);
  ok = ok && drain(b, 0, 0, err) && tt_setting_warn(setting, b->report, err);
  while (b->pending) drop_first(b);
  return ok;
}

json_t *tt_precompile(tt_job *job, const json_t *flags, tt_error *err) {
  json_t *arch = tt_json_string(tt_json_text(flags, "arch", "sm_90a"));
  const tt_pool_options options = tt_pool_options_from(flags);
  tt_pool *pool = tt_pool_new(&options, json_string_value(arch), err);
  builder b = {.flags = flags,
               .seen = json_object(),
               .progress = tt_progress_new(tt_json_flag(flags, "quiet"), false),
               .report = json_pack("{s:i, s:i, s:i, s:[]}", "compiled", 0, "cached", 0, "failed", 0, "variants")};
  const uint32_t problems = (uint32_t)json_array_size(tt_job_problems(job));
  bool ok = pool != NULL;
  tt_interrupt_catch(true);
  for (uint32_t i = 0; i < problems && ok; i++) {
    tt_progress_problem(&b.progress, "", i, problems);
    b.finished = 0;
    ok = tt_setting_open(&b.setting, job, i, arch, pool, err) && compile_problem(&b, err);
    tt_setting_close(&b.setting);
  }
  tt_interrupt_catch(false);
  tt_progress_clear(&b.progress);
  json_t *summary = json_object();
  tt_ledger_report(&b.failures, summary);
  json_object_set(b.report, "failures", json_object_get(summary, "failures"));
  json_decref(summary);
  tt_ledger_free(&b.failures);
  tt_pool_free(pool);
  json_decref(b.seen);
  json_decref(arch);
  if (!ok) json_decref(b.report);
  return ok ? b.report : NULL;
}
