/* Candidates. */
#include "tune/candidate.h"

#include "compile/log.h"

static bool make_keys(tt_candidate *candidate, tt_error *err) {
  tt_instance *instance = candidate->instance;
  candidate->key = candidate->context = instance->key;
  tt_key_add_json(&candidate->key, candidate->subject.config);
  tt_key_add_text(&candidate->key, candidate->subject.baseline ? candidate->subject.baseline : "");
  if (!candidate->plan) {
    tt_key_add_text(&candidate->key, candidate->recording.skip);
    return true;
  }
  tt_plan_hash(candidate->plan, &candidate->key);
  if (tt_plan_uses_library(candidate->plan)) tt_key_add_text(&candidate->key, tt_instance_libraries(instance)->hex);
  for (uint32_t i = 0; i < candidate->module_count; i++) {
    tt_key text;
    if (!tt_pool_key(instance->pool, &candidate->sources[i], &candidate->variants[i], &text, err)) return false;
    tt_key_add_text(&candidate->key, candidate->variants[i].hex);
    tt_key_add_text(&candidate->context, text.hex);
  }
  return true;
}

static bool record(tt_candidate *candidate, tt_error *err) {
  tt_instance *instance = candidate->instance;
  if (!instance->problem->record(instance->problem, &candidate->subject, &candidate->recording, err)) return false;
  if (candidate->recording.skip) return true;
  candidate->plan = tt_plan_decode(candidate->recording.plan, instance->buffers, err);
  if (!candidate->plan) return false;
  candidate->module_count = candidate->plan->module_count;
  candidate->variants = tt_alloc(candidate->module_count, sizeof(tt_key));
  candidate->sources = tt_alloc(candidate->module_count, sizeof(tt_source));
  for (uint32_t i = 0; i < candidate->module_count; i++)
    candidate->sources[i] = tt_source_decode(json_array_get(candidate->recording.sources, i));
  return true;
}

tt_candidate *tt_candidate_new(tt_instance *instance, const tt_subject *subject, tt_error *err) {
  tt_candidate *candidate = tt_alloc(1, sizeof *candidate);
  candidate->instance = instance;
  tt_struct_update(&tt_subject_schema, &candidate->subject, subject);
  if (record(candidate, err) && make_keys(candidate, err)) return candidate;
  tt_candidate_free(candidate);
  return NULL;
}

tt_candidate *tt_candidate_of_point(tt_instance *instance, const tt_point *point, tt_error *err) {
  json_t *config = tt_space_config(instance->problem->space, point);
  tt_candidate *candidate = tt_candidate_new(instance, &(tt_subject){.config = config}, err);
  json_decref(config);
  if (candidate) candidate->point = *point;
  return candidate;
}

void tt_candidate_free(tt_candidate *candidate) {
  if (!candidate) return;
  for (uint32_t i = 0; candidate->builds && i < candidate->module_count; i++)
    tt_pool_release(candidate->instance->pool, candidate->builds[i]);
  for (uint32_t i = 0; i < candidate->module_count; i++) tt_source_free(&candidate->sources[i]);
  tt_plan_free(candidate->plan);
  tt_struct_clear(&tt_subject_schema, &candidate->subject);
  tt_struct_clear(&tt_recording_schema, &candidate->recording);
  json_decref(candidate->algos);
  free(candidate->builds);
  free(candidate->variants);
  free(candidate->sources);
  free(candidate);
}

void tt_candidate_compile(tt_candidate *candidate, bool urgent) {
  if (!candidate || candidate->builds) return;
  candidate->builds = tt_alloc(candidate->module_count, sizeof(tt_build *));
  for (uint32_t i = 0; i < candidate->module_count; i++)
    candidate->builds[i] =
        tt_pool_request(candidate->instance->pool, &candidate->sources[i], &candidate->variants[i], urgent);
}

bool tt_candidate_compiled(const tt_candidate *candidate) {
  for (uint32_t i = 0; i < candidate->module_count; i++)
    if (!candidate->builds[i]->done) return false;
  return true;
}

bool tt_candidate_await(tt_candidate *candidate, tt_error *err) {
  tt_candidate_compile(candidate, true);
  while (!tt_candidate_compiled(candidate))
    if (!tt_pool_step(candidate->instance->pool, err)) return false;
  return true;
}

static void add_compile_outcome(const tt_candidate *candidate, uint32_t module, tt_result *result) {
  const tt_compiled *compiled = &candidate->builds[module]->compiled;
  if (compiled->ok) {
    tt_log_notes(compiled->log, &result->warnings);
    return;
  }
  result->status = compiled->timeout_s > 0 ? TT_STATUS_TIMEOUT : TT_STATUS_COMPILE_ERROR;
  result->message = tt_log_explain(compiled->log, &candidate->sources[module]);
  result->transient = compiled->transient;
  if (compiled->timeout_s > 0) result->compile_timeout_s = compiled->timeout_s;
}

void tt_candidate_result(const tt_candidate *candidate, tt_result *result) {
  tt_struct_init(&tt_result_schema, result);
  tt_struct_update(&tt_subject_schema, &result->subject, &candidate->subject);
  if (candidate->subject.config)
    result->idle = tt_space_idle(candidate->instance->problem->space, candidate->subject.config);
  result->key = candidate->key;
  result->context = candidate->context;
  const tt_plan *plan = candidate->plan;
  if (!plan) {
    tt_result_fail(result, TT_STATUS_SKIPPED, candidate->recording.skip);
    return;
  }
  result->via = tt_strdup(tt_plan_via(plan));
  result->untimed = tt_maybe_of(plan->phase_ops[TT_PHASE_TIMED] < plan->op_count);
  result->peak_bytes = (int64_t)(candidate->instance->buffers->bytes + plan->workspace_bytes);
  result->workspace_bytes = (int64_t)plan->workspace_bytes;
  for (uint32_t i = 0; i < candidate->module_count && result->status == TT_STATUS_OK; i++)
    add_compile_outcome(candidate, i, result);
}

tt_exchange tt_candidate_request(const tt_candidate *candidate, tt_request_kind op) {
  tt_exchange exchange = tt_exchange_new(op);
  tt_request *request = &exchange.request;
  const tt_subject *subject = &candidate->subject;
  request->name = subject->baseline ? tt_strdup(subject->baseline) : tt_json_pairs(subject->config);
  request->plan = json_incref(candidate->plan->json);
  request->algos = json_incref(candidate->algos);
  for (uint32_t i = 0; i < candidate->module_count; i++) {
    const tt_compiled *compiled = &candidate->builds[i]->compiled;
    json_object_set(json_array_get(json_object_get(request->plan, "modules"), i), "symbols", compiled->symbols);
    tt_exchange_add_cubin(&exchange, compiled->cubin);
  }
  return exchange;
}
