/* Tuning a range, from the first search to the stored final. */
#include "range/range.h"

#include <string.h>

#include "base/clock.h"
#include "range/steps.h"

/* With --time, the searches get this share of it, and the range gets a region for each so many seconds of it. A
 * search that would get under so many seconds makes way for fewer and longer ones. */
static const double SEARCH_SHARE_OF_TIME = 0.5, SECONDS_A_REGION = 2.5, SECONDS_A_SEARCH = 3;

/* Fine regions are of use only if there are enough configurations to tell them apart. */
static uint32_t regions_for(const tt_study *study) {
  return TT_MIN(8 + 4 * study->max_configs, 48) + (study->tracer.keys->count > 1 ? 16 : 0);
}

static tt_effort effort_for(const tt_study *study) {
  tt_effort effort = {.first_searches = 9, .more_searches = 4, .regions = regions_for(study), .held_out = 6};
  const double seconds = study->context->options.search.seconds;
  if (!(seconds > 0)) return effort;
  const double scale = fmin(seconds / SECONDS_A_SEARCH / 2 / (effort.first_searches + effort.more_searches), 1);
  effort.first_searches = (uint32_t)fmax(round(scale * effort.first_searches), study->tracer.keys->count > 1 ? 4 : 3);
  effort.more_searches = (uint32_t)round(scale * effort.more_searches);
  effort.held_out = (uint32_t)fmax(round(scale * effort.held_out), 2);
  effort.regions = (uint32_t)fmin(fmax(seconds / SECONDS_A_REGION, 4), 256);
  effort.search_seconds =
      SEARCH_SHARE_OF_TIME * seconds / (effort.first_searches + effort.more_searches + effort.held_out / 2.0);
  return effort;
}

static bool find_rules(tt_study *study, const tt_range_spec *spec, tt_regions *rules, tt_error *err) {
  const tt_effort effort = effort_for(study);
  tt_regions regions = {0};
  bool ok = tt_range_explore(study, spec, &effort, &regions, err);
  for (bool upset = true; ok && upset;) {
    upset = false;
    ok = tt_settle(study, &effort, &regions, err);
    if (!ok) break;
    rules->count = 0;
    for (size_t i = 0; i < regions.count; i++) tt_regions_add(rules, &regions.items[i]);
    tt_join_regions(study, rules);
    tt_progress_say(&study->context->progress, "checking the rules");
    ok = tt_range_verify(study, rules, &upset, err) && (upset || tt_range_hold_out(study, &effort, rules, &upset, err));
  }
  free(regions.items);
  return ok;
}

/* If nothing was measured and the rules are the same, the stored final stands. */
static bool store_final(tt_tune_context *context, tt_final *final, double seconds, tt_error *err) {
  const tt_task task = {final->head.job, final->head.gpu, final->head.problem};
  json_t *record = tt_struct_encode(&tt_rule_set_schema, final->range);
  final->field = final->artifact->plan;
  tt_key_add_json(&final->field, record);
  json_decref(record);
  record = NULL;
  final->range->seconds = seconds;
  if (!tt_store_find_final(context->store, &task, &record, err)) return false;
  tt_final stored;
  tt_final_init(&stored);
  tt_final_decode(record, &stored);
  const bool stands = !final->measured && strcmp(stored.field.hex, final->field.hex) == 0;
  tt_final_clear(&stored);
  if (stands) {
    tt_final_clear(final);
    tt_final_decode(record, final);
    final->measured = 0;
    final->reused = true;
  }
  json_decref(record);
  record = stands ? NULL : tt_final_encode(final);
  const bool ok = stands || tt_store_add_final(context->store, &task, record, err);
  json_decref(record);
  return ok;
}

static void begin_final(const tt_tune_context *context, const tt_job *job, const tt_range_spec *spec, tt_final *final) {
  final->head.job = tt_strdup(job->info.name);
  final->head.gpu = tt_strdup(tt_tune_context_gpu(context));
  final->head.problem = json_incref(json_array_get(job->info.problems, (size_t)spec->problem));
  final->measured = 0;
  final->check_rule = TT_CHECK_RULE;
  final->range = tt_struct_new(&tt_rule_set_schema);
  for (size_t i = 0; i < spec->keys.count; i++)
    tt_struct_update(&tt_range_key_schema, tt_list_append(&tt_range_key_schema, &final->range->keys),
                     &spec->keys.items[i]);
  final->range->max_configs = context->options.max_configs ? context->options.max_configs
                              : job->info.max_configs > 0  ? job->info.max_configs
                                                           : TT_USUAL_MAX_CONFIGS;
}

bool tt_tune_range(tt_tune_context *context, tt_job *job, const tt_range_spec *spec, tt_final *final, tt_error *err) {
  const double start = tt_now();
  begin_final(context, job, spec, final);
  tt_study study = tt_study_new(context, job, (size_t)spec->problem, &spec->keys, final);
  study.max_configs = (uint32_t) final->range->max_configs;
  tt_regions rules = {0};
  bool ok = find_rules(&study, spec, &rules, err) && tt_range_describe(&study, &rules, err);
  ok = ok && store_final(context, final, tt_now() - start, err);
  final->head.interrupted = !ok && err->code == TT_INTERRUPTED;
  if (!ok && !final->head.interrupted) final->head.error = tt_strdup(err->message);
  if (!ok) tt_list_clear(&tt_rule_schema, &final->range->rules);
  const bool has_outcome = ok || study.problem_failed || final->head.interrupted;
  free(rules.items);
  tt_study_clear(&study);
  return has_outcome;
}

static bool tune_either(tt_tune_context *context, tt_job *job, size_t index, tt_final *final, tt_error *err) {
  const tt_range_spec *spec = tt_job_range(&job->info, index);
  return spec ? tt_tune_range(context, job, spec, final, err) : tt_tune_problem(context, job, index, final, err);
}

bool tt_tune_job(tt_tune_context *context, tt_job *job, tt_final_sink *sink, void *user, tt_error *err) {
  if (context->options.max_configs > TT_MOST_CONFIGS || job->info.max_configs > TT_MOST_CONFIGS)
    return tt_fail(err, TT_BAD_INPUT, "max-configs can be %d at most", TT_MOST_CONFIGS);
  if (context->options.max_configs && !job->info.ranges.count) return tt_tune_list(context, job, sink, user, err);
  return tt_tune_sweep(context, job, tune_either, sink, user, err);
}
