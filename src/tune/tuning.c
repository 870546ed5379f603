/* The work on one problem. */
#include "tune/tuning.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

/* How long past the limit on a run a silent worker counts as stuck. Loading cuBLAS from a cold disk can take long. */
static const double GRACE = 10, LIBRARY_GRACE = 120;

static bool record_reference(tt_tuning *tuning, tt_error *err) {
  if (!tt_tuning_description(tuning)->reference) return true;
  tuning->reference = tt_candidate_new(&tuning->instance, &(tt_subject){0}, err);
  if (!tuning->reference) return false;
  tt_key_add_text(&tuning->instance.key, tuning->reference->key.hex);
  if (tuning->reference->plan) return true;
  tt_candidate_free(tuning->reference);
  tuning->reference = NULL;
  return true;
}

/* Folds in everything else that all of the problem's results depend on. */
static void complete_key(tt_tuning *tuning) {
  tt_instance *instance = &tuning->instance;
  const tt_worker_client *client = &tuning->context->client;
  tt_sampling timing = instance->description.timing;
  timing.percentiles = NULL;
  json_t *method = tt_struct_encode(&tt_sampling_schema, &timing);
  tt_key_add_json(&instance->key, method);
  json_decref(method);
  tt_buffers_hash(instance->buffers, &instance->key);
  tt_key_add(&instance->key, &(int32_t){TT_CHECK_RULE}, sizeof(int32_t));
  tt_key_add_text(&instance->key, client->device->name);
  tt_key_add(&instance->key, &client->device->sm_count, sizeof client->device->sm_count);
  tt_key_add_text(&instance->key, client->hello.driver);
}

static bool read_stored_final(tt_tuning *tuning, tt_error *err) {
  json_t *record = NULL;
  if (tuning->context->store && !tt_store_find_final(tuning->context->store, &tuning->task, &record, err)) return false;
  tt_final_decode(record, &tuning->stored);
  /* A final whose plan or cubins are lost must be run again, because that is what stores them. */
  bool whole = true;
  const bool ok = !tuning->stored.artifact || tt_store_has_artifact(tuning->context->store, record, &whole, err);
  if (!whole) tuning->stored.field = (tt_key){{0}};
  json_decref(record);
  tuning->copy_gbps = tuning->stored.head.method.copy_gbps;
  return ok;
}

/* The sweep may have opened the problem already. The time that this took is the problem's own. */
static bool open_instance(tt_tuning *tuning, size_t index, tt_error *err) {
  const tt_worker_client *client = &tuning->context->client;
  tt_upcoming *early = &tuning->context->current;
  if (!early->instance.problem || early->job != tuning->job || early->index != index)
    return tt_instance_open(&tuning->instance, tuning->job, index, client->device, NULL, client->pool, err);
  tuning->instance = early->instance;
  tuning->hinted = early->builds;
  tuning->start -= early->seconds;
  *early = (tt_upcoming){0};
  return true;
}

bool tt_tuning_open(tt_tuning *tuning, tt_tune_context *context, tt_job *job, size_t index, tt_outcome_head *outcome,
                    tt_final *final, tt_error *err) {
  const tt_device *device = context->client.device;
  json_t *problem = json_array_get(job->info.problems, index);
  *tuning = (tt_tuning){.context = context,
                        .job = job,
                        .task = {job->info.name, device->name, problem},
                        .outcome = outcome,
                        .final = final,
                        .start = tt_now()};
  tt_final_init(&tuning->stored);
  outcome->job = tt_strdup(job->info.name);
  outcome->gpu = tt_strdup(device->name);
  outcome->problem = json_incref(problem);
  if (device->mps)
    tt_texts_add(&outcome->warnings, "the GPU is shared through MPS: other clients' work may be in the times, and a "
                                     "kernel that faults or is stopped can end theirs");
  if (!open_instance(tuning, index, err)) return false;
  tt_description *description = &tuning->instance.description;
  outcome->method = description->timing.method;
  if (final) {
    /* Whichever method decides, a final's own times are the cold ones. */
    outcome->method.method = TT_METHOD_COLD;
    final->decided_by = description->timing.method.method = description->decided_by;
  }
  if (!record_reference(tuning, err)) return false;
  complete_key(tuning);
  return read_stored_final(tuning, err);
}

bool tt_tuning_close(tt_tuning *tuning, bool ok, const tt_error *err) {
  tuning->outcome->interrupted = !ok && err->code == TT_INTERRUPTED;
  if (!ok && err->code != TT_INTERRUPTED) tuning->outcome->error = tt_strdup(err->message);
  for (tt_candidate *candidate = tuning->required, *next = NULL; candidate; candidate = next) {
    next = candidate->next;
    tt_candidate_free(candidate);
  }
  tuning->context->client.ready = NULL;
  tt_candidate_free(tuning->reference);
  tt_release_builds(tuning->instance.pool, &tuning->hinted);
  tt_final_clear(&tuning->stored);
  tt_instance_close(&tuning->instance);
  tt_progress_clear(&tuning->context->progress);
  return ok || tuning->problem_failed || tuning->outcome->interrupted;
}

void tt_tuning_announce(tt_tuning *tuning, const char *more) {
  char *keys = tt_json_pairs(tuning->task.problem);
  tt_progress_say(&tuning->context->progress, "%s%s%s on %s%s", tuning->task.job, keys[0] ? " " : "", keys,
                  tuning->task.gpu, more);
  free(keys);
}

bool tt_tuning_require(tt_tuning *tuning, const tt_subject *subject, tt_error *err) {
  tt_candidate *candidate = tt_candidate_new(&tuning->instance, subject, err), **link = &tuning->required;
  if (!candidate) return false;
  while (*link && strcmp((*link)->key.hex, candidate->key.hex) != 0) link = &(*link)->next;
  if (*link)
    tt_candidate_free(candidate);
  else
    *link = candidate;
  return true;
}

/* The space gives the parameters that the configuration leaves out. */
bool tt_tuning_require_if_valid(tt_tuning *tuning, const json_t *config, const char *name, tt_error *err) {
  tt_space *space = tuning->instance.problem->space;
  tt_point point;
  tt_error absent;
  if (!config || !tt_space_find(space, config, &point, &absent)) return true;
  const tt_subject subject = {.config = tt_space_config(space, &point), .name = (char *)name};
  const bool ok = tt_tuning_require(tuning, &subject, err);
  json_decref(subject.config);
  return ok;
}

bool tt_tuning_require_baselines(tt_tuning *tuning, tt_error *err) {
  const tt_texts *names = &tt_tuning_description(tuning)->baselines;
  for (size_t i = 0; i < names->count; i++)
    if (!tt_tuning_require(tuning, &(tt_subject){.baseline = names->items[i]}, err)) return false;
  return true;
}

bool tt_tuning_call(tt_tuning *tuning, const tt_candidate *candidate, tt_exchange *exchange, tt_error *err) {
  const double runs = (double)TT_MAX(tt_tuning_description(tuning)->timing.method.number, 1);
  const double grace = !candidate || tt_plan_uses_library(candidate->plan) ? LIBRARY_GRACE : GRACE;
  return tt_worker_client_call(&tuning->context->client, exchange, tuning->context->options.timeout_s * runs + grace,
                               err);
}

static tt_status status_for(const tt_error *err) {
  switch (err->code) {
  case TT_OUT_OF_MEMORY: return TT_STATUS_OUT_OF_MEMORY;
  case TT_LAUNCH_FAILED: return TT_STATUS_LAUNCH_ERROR;
  case TT_CRASHED: return TT_STATUS_CRASHED;
  case TT_TIMED_OUT: return TT_STATUS_TIMEOUT;
  case TT_WRONG_RESULT: return TT_STATUS_WRONG;
  default: return TT_STATUS_OK;
  }
}

bool tt_error_blames_plan(const tt_error *err) { return status_for(err) != TT_STATUS_OK; }

bool tt_tuning_blame(const tt_tuning *tuning, tt_result *result, const tt_error *err) {
  const tt_status status = status_for(err);
  if (status == TT_STATUS_OK) return false;
  char *message = tt_format("%s%s", err->message, status == TT_STATUS_TIMEOUT ? "; see --timeout" : "");
  tt_result_fail(result, status, message);
  free(message);
  if (status == TT_STATUS_TIMEOUT) result->timeout_s = tuning->context->options.timeout_s;
  /* If the plan would have fitted on an empty GPU with room to spare, another process held the memory. */
  const tt_worker_client *client = &tuning->context->client;
  const double needed = (double)result->peak_bytes + (double)tuning->instance.buffers->bytes;
  result->transient = status == TT_STATUS_OUT_OF_MEMORY ? needed < 0.9 * (double)client->device->memory_bytes
                                                        : status == TT_STATUS_CRASHED && client->killed;
  return true;
}

void tt_result_take_reply(tt_result *result, const tt_reply *reply) {
  tt_struct_update(&tt_measurement_schema, &result->measurement, &reply->measurement);
  tt_texts_add_all(&result->warnings, &reply->warnings);
}

void tt_tuning_rate(const tt_tuning *tuning, tt_result *result) {
  result->tflops = tt_tuning_description(tuning)->flops / result->times.time_ms / 1e9;
  result->gbps = tt_instance_bytes(&tuning->instance) / result->times.time_ms / 1e6;
  result->bandwidth_share = result->gbps / tuning->copy_gbps;
}

bool tt_tuning_score(tt_tuning *tuning, tt_result *result, tt_error *err) {
  tt_tuning_rate(tuning, result);
  return tuning->instance.problem->score(tuning->instance.problem, result, err);
}

bool tt_tuning_store(tt_tuning *tuning, const tt_result *result, const float *samples_ms, size_t count, tt_error *err) {
  json_t *record = tt_struct_encode(&tt_result_schema, result);
  const bool ok = tt_store_add_result(tuning->context->store, &tuning->task, record, samples_ms, count, err);
  json_decref(record);
  return ok;
}
