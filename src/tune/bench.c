/* Timing given configurations beside the baselines, with no search and nothing stored. */
#include "tune/heat.h"

static bool invite_guests(tt_run *run, tt_error *err) {
  const json_t *given = tt_run_info(run, "given"), *configs = given ? given : tt_run_info(run, "configs");
  if (!given && !tt_run_invite_winner(run, "best", err)) return false;
  for (size_t i = 0; i < json_array_size(configs); i++)
    if (!tt_run_invite(run, json_incref(json_array_get(configs, i)), err)) return false;
  /* A job with no choices has its one configuration timed. */
  const tt_space *space = run->setting.problem->space;
  if (!run->guests && tt_space_enumerated(space) && tt_space_size(space) == 1) {
    const tt_point point = tt_space_point(space, 0);
    if (!tt_run_invite(run, json_pack("{s:o}", "config", tt_space_config(space, &point)), err)) return false;
  }
  if (!run->guests)
    tt_json_add_warning(run->outcome,
                        "no configuration was timed: give --config, name some in the job's `configs`, or tune first");
  return tt_run_invite_baselines(run, err);
}

/* Times are for each runner. */
static tt_heat_rules rules_for(const json_t *timing, uint32_t runners) {
  const double repeat_ms = runners * tt_json_real(timing, "repeats_ms", 100);
  const double warmup_ms = json_object_get(timing, "warmup_runs") ? 0 : runners * tt_json_real(timing, "warmup_ms", 25);
  return (tt_heat_rules){warmup_ms, repeat_ms, repeat_ms, (uint32_t)tt_json_int(timing, "warmup_runs", 0),
                         (uint32_t)tt_json_int(timing, "repeats_runs", 0)};
}

static bool time_guests(tt_run *run, tt_error *err) {
  tt_heat *heat = tt_heat_new(run);
  bool ok = true;
  for (tt_trial *guest = run->guests; guest && ok; guest = guest->next) ok = tt_heat_add(heat, guest, err);
  const tt_heat_rules rules = rules_for(tt_run_info(run, "timing"), heat->count);
  ok = ok && (!heat->count || (tt_run_ready(run, err) && tt_heat_run(heat, &rules, err)));
  for (uint32_t i = 0; i < heat->ranked && ok; i++) {
    const tt_runner *runner = &heat->runners[heat->ranking[i]];
    tt_json_set_flag(runner->result, "tied", i > 0 && runner->standing != TT_BEHIND);
  }
  for (uint32_t i = 0; i < heat->count && ok; i++) {
    const tt_runner *runner = &heat->runners[i];
    json_object_del(runner->result, "algos");
    if (tt_runner_ok(runner)) tt_heat_add_samples(heat, runner);
    json_array_append(json_object_get(run->outcome, "results"), runner->result);
  }
  tt_heat_free(heat);
  return ok;
}

json_t *tt_bench_problem(tt_lab *lab, tt_job *job, size_t index, tt_error *err) {
  tt_run run;
  bool ok = tt_run_open(&run, lab, job, index, err);
  tt_json_array_at(run.outcome, "results");
  char *keys = tt_json_pairs(run.task.problem);
  if (ok) tt_progress_say(&lab->progress, "%s%s%s on %s", run.task.job, keys[0] ? " " : "", keys, run.task.gpu);
  free(keys);
  ok = ok && invite_guests(&run, err) && time_guests(&run, err);
  return tt_run_close(&run, ok, err);
}
