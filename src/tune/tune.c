/* Tuning one problem: resume, search, final, and the record of it all. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "tune/final.h"

enum { SHOWN_IF_INTERRUPTED = 5 };

/* A named configuration that has no name of its own is called by its place in the list. */
static bool require_candidates(tt_tuning *tuning, tt_error *err) {
  const tt_subjects *configs = &tt_tuning_description(tuning)->configs;
  bool ok = true;
  for (size_t i = 0; i < configs->count && ok; i++) {
    char *name = configs->items[i].name ? tt_strdup(configs->items[i].name) : tt_format("%zu", i + 1);
    ok = tt_tuning_require_if_valid(tuning, configs->items[i].config, name, err);
    free(name);
  }
  const tt_result *winner = tuning->stored.best;
  return ok && (!winner || tt_tuning_require_if_valid(tuning, winner->subject.config, NULL, err)) &&
         tt_tuning_require_baselines(tuning, err);
}

static tt_search_options search_options(const tt_tuning *tuning) {
  const tt_description *job = tt_tuning_description(tuning);
  tt_search_options options = tuning->context->options.search;
  if (tuning->context->options.limits_given) return options;
  options.budget = (uint64_t)fmax(job->budget, 0);
  options.seconds = fmax(job->time, 0);
  options.patience = (uint64_t)fmax(job->patience, 0);
  if (!tuning->context->options.min_gain_given) options.min_gain = fmax(job->min_gain, 0);
  return options;
}

tt_provenance *tt_tuning_provenance(const tt_tuning *tuning) {
  const tt_worker_client *client = &tuning->context->client;
  const time_t now = time(NULL);
  char date[32];
  strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &(struct tm){0}));
  const tt_provenance borrowed = {.tiletune = TT_VERSION,
                                  .driver = client->hello.driver,
                                  .nvrtc = (char *)tt_pool_nvrtc(client->pool)->version,
                                  .cublas = client->cublas,
                                  .arch = client->device->arch,
                                  .uuid = client->device->uuid,
                                  .date = date,
                                  .command = (char *)tuning->context->options.command,
                                  .script = tuning->job->info.script,
                                  .set = tuning->job->info.set};
  tt_provenance *copy = tt_struct_new(&tt_provenance_schema);
  tt_struct_update(&tt_provenance_schema, copy, &borrowed);
  return copy;
}

static void warn_of_limits(tt_tuning *tuning) {
  const tt_summary *summary = &tuning->final->summary;
  if (!summary->over_limit || summary->top.count) return;
  char *limits = tt_json_pairs(tt_tuning_description(tuning)->limits);
  tt_texts_add(&tuning->outcome->warnings,
               "every configuration that works breaks a limit (%s); the least peak_bytes is %" PRId64
               ", and the least time_ms %.4g",
               limits, summary->front.items[0].peak_bytes, summary->front.items[summary->front.count - 1].time_ms);
  free(limits);
}

/* Whether an earlier search of this space ended because the model was at least as sure as is now asked, and its winner
 * still holds. Searching on would mostly repeat the few choices that it takes the model to become sure again. */
static bool was_sure(const tt_tuning *tuning) {
  const tt_final *stored = &tuning->stored;
  if (!stored->search || !stored->best || !(stored->search->min_gain <= search_options(tuning).min_gain) ||
      stored->search->space != tt_space_size(tuning->instance.problem->space) || !tuning->final->summary.top.count)
    return false;
  for (const tt_candidate *candidate = tuning->required; candidate; candidate = candidate->next)
    if (strcmp(candidate->key.hex, stored->best->key.hex) == 0) return true;
  return false;
}

static void describe_search(tt_tuning *tuning, tt_search *search) {
  tt_final *final = tuning->final;
  final->check_rule = TT_CHECK_RULE;
  final->objective = tt_struct_new(&tt_objective_schema);
  tt_struct_update(&tt_objective_schema, final->objective, &tt_tuning_description(tuning)->objective);
  final->search = tt_struct_new(&tt_search_report_schema);
  *final->search =
      (tt_search_report){.strategy = tt_strdup(tt_search_name(search)),
                         .seed = (int64_t)tuning->context->options.search.seed,
                         .space = tt_space_size(tuning->instance.problem->space),
                         .seconds = tt_now() - tuning->start,
                         .timing_ms = tuning->timing_ms,
                         .twins = tuning->copied ? tuning->copied : -1,
                         .min_gain = tt_search_sure(search)                 ? search_options(tuning).min_gain
                                     : !final->measured && was_sure(tuning) ? tuning->stored.search->min_gain
                                                                            : NAN,
                         .priors = tuning->priors};
  tuning->priors = (tt_prior_reports){0};
  double trust[TT_MAX_PRIORS];
  for (uint32_t i = 0, count = tt_search_trust(search, trust); i < count; i++)
    final->search->priors.items[i].trust = round(trust[i] * 100) / 100;
  final->provenance = tt_tuning_provenance(tuning);
}

/* With no final there is no winner, only the best so far, and it is not stored as one. */
static void report_interruption(tt_final *final) {
  if (final->best) return;
  const tt_results *top = &final->summary.top;
  for (size_t i = 0; i < TT_MIN(top->count, SHOWN_IF_INTERRUPTED); i++) tt_results_add(&final->top, &top->items[i]);
  if (!top->count) return;
  final->best = tt_struct_new(&tt_result_schema);
  tt_struct_update(&tt_result_schema, final->best, &top->items[0]);
}

static void announce(tt_tuning *tuning, const tt_search *search) {
  const double size = tt_space_size(tuning->instance.problem->space);
  char *text = tt_format(": %.0f configuration%s, %" PRIu64 " known, %s search%s", size, size == 1 ? "" : "s",
                         tt_summary_count_from(&tuning->final->summary, TT_STATUS_OK), tt_search_name(search),
                         tuning->priors.count ? " from earlier results" : "");
  tt_tuning_announce(tuning, text);
  free(text);
}

/* Makes the search, tells it what is known, and says whether it has anything to do. */
static bool begin_search(tt_tuning *tuning, tt_search **search, bool *searches, tt_error *err) {
  tt_problem *problem = tuning->instance.problem;
  const tt_search_options options = search_options(tuning);
  *search = require_candidates(tuning, err) ? problem->search(problem, &options, err) : NULL;
  if (!*search) return false;
  tuning->seconds = options.seconds;
  tt_prior *outdated = tt_prior_new(problem->space, 1);
  const bool resumed = tuning->context->options.fresh || tt_tuning_resume(tuning, *search, outdated, err);
  *searches = resumed && !was_sure(tuning);
  if (!*searches) tt_prior_free(outdated);
  if (!resumed || (*searches && !tt_tuning_warm_start(tuning, *search, outdated, err))) return false;
  announce(tuning, *search);
  const uint64_t left = tt_search_remaining(*search);
  if (*searches && left && !tuning->hinted.count) tt_compile_hints(&tuning->instance, left, &tuning->hinted);
  return true;
}

static void end_search(tt_tuning *tuning, tt_search *search) {
  tt_search_free(search);
  tt_twins_clear(&tuning->twins);
  tt_list_clear(&tt_prior_report_schema, &tuning->priors);
}

bool tt_tuning_explore(tt_tuning *tuning, tt_error *err) {
  tt_search *search = NULL;
  bool searches = false;
  tuning->without_final = true;
  const bool ok = begin_search(tuning, &search, &searches, err) &&
                  (!searches || tt_tuning_search(tuning, search, err)) &&
                  tt_instance_warn(&tuning->instance, &tuning->outcome->warnings, err);
  end_search(tuning, search);
  return ok;
}

/* Only a job with hints has two problems open at once, since another may count on having one. */
void tt_tuning_look_ahead(tt_tuning *tuning, uint64_t most_hints) {
  tt_tune_context *context = tuning->context;
  const bool has_hints = tt_tuning_description(tuning)->hints.count > 0;
  if (!context->next.job || context->next.seconds > 0 || tuning->without_final || !has_hints) return;
  const uint64_t budget = search_options(tuning).budget;
  tt_upcoming_open(&context->next, context->client.device, context->client.pool,
                   budget ? TT_MIN(budget, most_hints) : most_hints);
  tuning->start += context->next.seconds;
}

static bool search_and_decide(tt_tuning *tuning, tt_search **search, tt_error *err) {
  bool searches = false;
  if (!begin_search(tuning, search, &searches, err)) return false;
  tt_build *early = tuning->stored.best ? NULL : tt_limit_prepare(tuning);
  bool ok = (!searches || tt_tuning_search(tuning, *search, err)) &&
            tt_instance_warn(&tuning->instance, &tuning->outcome->warnings, err);
  tt_release_builds(tuning->instance.pool, &tuning->hinted);
  if (ok && tuning->final->measured) tt_tuning_look_ahead(tuning, UINT64_MAX);
  ok = ok && tt_tuning_final(tuning, err);
  tt_pool_release(tuning->instance.pool, early);
  return ok;
}

static bool store_final(const tt_tuning *tuning, tt_error *err) {
  json_t *record = tt_final_encode(tuning->final);
  const bool ok = tt_store_add_final(tuning->context->store, &tuning->task, record, err);
  json_decref(record);
  return ok;
}

bool tt_tune_problem(tt_tune_context *context, tt_job *job, size_t index, tt_final *final, tt_error *err) {
  tt_tuning tuning;
  tt_search *search = NULL;
  final->measured = 0;
  bool ok = tt_tuning_open(&tuning, context, job, index, &final->head, final, err) &&
            search_and_decide(&tuning, &search, err);
  if (!ok && err->code == TT_INTERRUPTED) report_interruption(final);
  warn_of_limits(&tuning);
  if (search && !final->reused) describe_search(&tuning, search);
  end_search(&tuning, search);
  ok = ok && (final->reused || store_final(&tuning, err));
  return tt_tuning_close(&tuning, ok, err);
}

/* The stored results give the final its failures and its front. Its shortlist is emptied, so that they give no rival.
 */
static bool decide_for(tt_tuning *tuning, const json_t *config, tt_error *err) {
  if (!tt_tuning_resume(tuning, NULL, NULL, err)) return false;
  tt_list_clear(&tt_result_schema, &tuning->final->summary.top);
  return tt_tuning_require(tuning, &(tt_subject){.config = (json_t *)config}, err) &&
         tt_tuning_require_baselines(tuning, err) && tt_tuning_final(tuning, err);
}

bool tt_tune_problem_with(tt_tune_context *context, tt_job *job, size_t index, const json_t *config,
                          const tt_shared_choice *choice, tt_final *final, tt_error *err) {
  tt_tuning tuning;
  final->measured = 0;
  bool ok = tt_tuning_open(&tuning, context, job, index, &final->head, final, err) && decide_for(&tuning, config, err);
  const tt_shared_choice *stored = final->choice;
  const bool stands = final->reused && stored && stored->max_configs == choice->max_configs &&
                      stored->regret.mean == choice->regret.mean && stored->slowdown == choice->slowdown;
  if (ok && !stands) {
    free(final->choice);
    final->choice = tt_memdup(choice, sizeof *choice);
    final->check_rule = TT_CHECK_RULE;
    if (!final->provenance) final->provenance = tt_tuning_provenance(&tuning);
    ok = store_final(&tuning, err);
  }
  return tt_tuning_close(&tuning, ok, err);
}
