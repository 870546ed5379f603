/* Setting a worker up for a problem: its buffers, and the reference's outputs. */
#include "tune/tuning.h"

static bool check_method(const tt_tuning *tuning, tt_error *err) {
  return tt_instance_role_bytes(&tuning->instance, TT_INOUT) == 0 ||
         tt_tuning_description(tuning)->timing.method.number <= 1 ||
         tt_fail(err, TT_BAD_INPUT,
                 "the job has in-outs, which cannot be restored between back-to-back runs; number must be 1");
}

static bool make_buffers(tt_tuning *tuning, tt_error *err) {
  tt_tune_context *context = tuning->context;
  tt_exchange exchange = tt_exchange_new(TT_REQUEST_SETUP);
  tt_request *request = &exchange.request;
  request->buffers = json_incref(tuning->instance.buffers->json);
  request->sampling = tt_struct_new(&tt_sampling_schema);
  tt_struct_update(&tt_sampling_schema, request->sampling, &tt_tuning_description(tuning)->timing);
  request->timeout_s = context->options.timeout_s;
  request->has_reference = tuning->reference != NULL;
  request->method = tuning->outcome->method.method;
  const bool ok = tt_service_builds_add(&context->service, context->client.pool, &exchange, err) &&
                  tt_tuning_call(tuning, NULL, &exchange, err);
  if (ok) {
    tt_method *method = &tuning->outcome->method;
    method->floor_ms = exchange.reply.floor_ms;
    method->tick_ms = exchange.reply.tick_ms;
    method->copy_gbps = tuning->copy_gbps = exchange.reply.ceilings.copy_gbps;
    tt_texts_add_all(&tuning->outcome->warnings, &exchange.reply.warnings);
  }
  tuning->problem_failed = !ok && (err->code == TT_OUT_OF_MEMORY || err->code == TT_WRONG_RESULT);
  tt_exchange_free(&exchange);
  return ok;
}

static bool names_a_parameter(const tt_tuning *tuning, const char *message) {
  const json_t *params = tt_space_params(tuning->instance.problem->space);
  for (size_t size = 0; (size = tt_next_identifier(&message)) > 0; message += size)
    if (json_object_getn(params, message, size)) return true;
  return false;
}

static bool run_reference(tt_tuning *tuning, tt_error *err) {
  if (!tt_candidate_await(tuning->reference, err)) return false;
  tt_result result;
  tt_candidate_result(tuning->reference, &result);
  bool ok = result.status == TT_STATUS_OK;
  if (ok) {
    tt_exchange exchange = tt_candidate_request(tuning->reference, TT_REQUEST_REFERENCE);
    ok = tt_tuning_call(tuning, tuning->reference, &exchange, err);
    if (!ok) tt_tuning_blame(tuning, &result, err);
    tt_texts_add_all(&tuning->outcome->warnings, &exchange.reply.warnings);
    tt_exchange_free(&exchange);
  }
  tuning->problem_failed = result.status != TT_STATUS_OK;
  const char *hint = result.status == TT_STATUS_COMPILE_ERROR && names_a_parameter(tuning, result.message)
                         ? "\nA reference gets no parameter macros: give its launch its own `source` or `defines`"
                         : "";
  if (tuning->problem_failed)
    tt_error_set(err, TT_FAILED, "the reference failed (%s): %s%s", tt_status_name(result.status), result.message,
                 hint);
  tt_struct_clear(&tt_result_schema, &result);
  return ok;
}

/* The compiles are asked for first, so that they overlap making the context. */
bool tt_tuning_ready(tt_tuning *tuning, tt_error *err) {
  tt_worker_client *client = &tuning->context->client;
  if (client->ready == tuning) return true;
  tt_candidate_compile(tuning->reference, true);
  if (!check_method(tuning, err) || !tt_service_builds_start(&tuning->context->service, client->pool, err))
    return false;
  for (tt_candidate *candidate = tuning->required; candidate; candidate = candidate->next)
    tt_candidate_compile(candidate, false);
  for (uint32_t attempt = 0; client->ready != tuning; attempt++) {
    tuning->problem_failed = false;
    if (tt_worker_client_start(client, err) && make_buffers(tuning, err) &&
        (!tuning->reference || run_reference(tuning, err)))
      client->ready = tuning;
    else if (!client->unexplained || attempt > 0)
      return false;
  }
  return true;
}
