/* Tuning one problem: resume, search, final, and the record of it all. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "tune/run.h"

/* Named configurations that this problem's constraints rule out are passed over. */
static bool invite_guests(tt_run *run, tt_error *err) {
  const json_t *configs = tt_run_info(run, "configs");
  for (size_t i = 0; i < json_array_size(configs); i++) {
    json_t *subject = json_array_get(configs, i);
    tt_point point;
    tt_error absent;
    if (!tt_space_find(run->setting.problem->space, json_object_get(subject, "config"), &point, &absent)) continue;
    if (!json_object_get(subject, "name")) json_object_set_new(subject, "name", json_sprintf("%zu", i + 1));
    if (!tt_run_invite(run, json_incref(subject), err)) return false;
  }
  return tt_run_invite_winner(run, NULL, err) && tt_run_invite_baselines(run, err);
}

/* A limit on the command line replaces all of the job's own, which might otherwise end the search first. */
static tt_search_options search_options(const tt_run *run) {
  const json_t *flags = run->lab->flags;
  const bool given = json_object_get(flags, "budget") || json_object_get(flags, "time") ||
                     json_object_get(flags, "patience") ||
                     strcmp(tt_json_text(flags, "strategy", ""), "exhaustive") == 0;
  const json_t *limits = given ? flags : run->setting.info;
  return (tt_search_options){(uint64_t)tt_json_int(flags, "seed", 0), (uint64_t)tt_json_int(limits, "budget", 0),
                             tt_json_real(limits, "time", 0), (uint64_t)tt_json_int(limits, "patience", 0)};
}

static json_t *provenance(const tt_run *run) {
  const tt_card *card = &run->lab->card;
  const time_t now = time(NULL);
  char date[32];
  strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
  return json_pack("{s:s, s:O, s:s, s:s*, s:O, s:O, s:s, s:O*, s:O*, s:O*}", "tiletune", TT_VERSION, "driver",
                   json_object_get(card->hello, "driver"), "nvrtc", tt_nvrtc_load(NULL)->version, "cublas",
                   card->cublas, "arch", json_object_get(card->device, "arch"), "uuid",
                   json_object_get(card->device, "uuid"), "date", date, "command",
                   json_object_get(run->lab->flags, "command"), "script", json_object_get(run->job->summary, "script"),
                   "set", json_object_get(run->job->summary, "set"));
}

static void report(tt_run *run, const tt_search *search) {
  json_t *outcome = run->outcome;
  tt_ledger_report(&run->ledger, outcome);
  tt_json_set_int(outcome, "measured", (int64_t)run->measured);
  if (run->ledger.over_limit && !json_array_size(run->ledger.top)) {
    char *limits = tt_json_pairs(tt_run_info(run, "limits"));
    const json_t *front = run->ledger.front;
    tt_json_add_warning(
        outcome,
        "every configuration that works breaks a limit (%s); the least peak_bytes is %.0f, and the least time_ms %.4g",
        limits, tt_json_real(json_array_get(front, 0), "peak_bytes", 0),
        tt_json_real(json_array_get(front, json_array_size(front) - 1), "time_ms", 0));
    free(limits);
  }
  if (!search || tt_json_flag(outcome, "reused")) return;
  json_object_set(outcome, "objective", (json_t *)tt_run_info(run, "objective"));
  json_object_set_new(outcome, "search",
                      json_pack("{s:s, s:I, s:f, s:f, s:f}", "strategy", tt_search_name(search), "seed",
                                (json_int_t)tt_json_int(run->lab->flags, "seed", 0), "space",
                                tt_space_size(run->setting.problem->space), "seconds", tt_now() - run->start,
                                "timing_ms", run->timing_ms));
  json_object_set_new(outcome, "provenance", provenance(run));
}

/* With no final there is no winner, only the best so far, and it is not stored as one. */
static void report_interruption(tt_run *run) {
  json_t *top = tt_json_array_at(run->outcome, "top");
  for (size_t i = 0; i < TT_MIN(json_array_size(run->ledger.top), 5); i++)
    json_array_append(top, json_array_get(run->ledger.top, i));
  json_object_set(run->outcome, "best", json_array_get(top, 0));
}

static bool search_and_decide(tt_run *run, tt_search **search, tt_error *err) {
  tt_problem *problem = run->setting.problem;
  const tt_search_options options = search_options(run);
  *search = invite_guests(run, err) ? problem->search(problem, &options, err) : NULL;
  if (!*search || (!tt_json_flag(run->lab->flags, "fresh") && !tt_run_resume(run, *search, err)) ||
      !tt_run_warm_start(run, *search, err))
    return false;
  uint64_t known = 0;
  for (size_t status = 0; status < TT_STATUS_COUNT; status++) known += run->ledger.counts[status];
  char *keys = tt_json_pairs(problem->keys);
  tt_progress_say(&run->lab->progress, "%s%s%s on %s: %.0f configuration%s, %" PRIu64 " known, %s search",
                  run->task.job, keys[0] ? " " : "", keys, run->task.gpu, tt_space_size(problem->space),
                  tt_space_size(problem->space) == 1 ? "" : "s", known, tt_search_name(*search));
  free(keys);
  return tt_run_search(run, *search, options.seconds, err) && tt_setting_warn(&run->setting, run->outcome, err) &&
         tt_run_final(run, err);
}

json_t *tt_tune_problem(tt_lab *lab, tt_job *job, size_t index, tt_error *err) {
  tt_run run;
  tt_search *search = NULL;
  bool ok = tt_run_open(&run, lab, job, index, err);
  json_object_update_new(run.outcome, json_pack("{s:n, s:[], s:[]}", "best", "top", "baselines"));
  ok = ok && search_and_decide(&run, &search, err);
  if (!ok && err->code == TT_INTERRUPTED) report_interruption(&run);
  report(&run, search);
  tt_search_free(search);
  ok = ok && (tt_json_flag(run.outcome, "reused") || tt_store_add_final(lab->store, &run.task, run.outcome, err));
  return tt_run_close(&run, ok, err);
}
