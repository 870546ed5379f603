/* What the worker does for each request. */
#include "worker/requests.h"

#include <math.h>

#include "base/clock.h"
#include "stats/summary.h"
#include "timer/energy.h"
#include "worker/arithmetic.h"

enum { THROTTLE_RETRIES = 2, LEAK_BYTES = 8 << 20 };

static bool open_gpu(tt_worker_state *state, tt_call *call, tt_error *err) {
  const int ordinal = (int)call->request.device;
  int handle = 0;
  tt_handle context = NULL;
  if (!TT_CU(device_get, err, &handle, ordinal) || !TT_CU(context_retain, err, &context, handle) ||
      !TT_CU(context_set, err, context))
    return false;
  state->timer = tt_timer_new(NULL, err);
  if (!state->timer || !tt_timer_copy_gbps(state->timer, &state->copy_gbps, err)) return false;
  state->service = (tt_service){.stream = state->timer->stream, .sm_count = state->timer->flusher.sm_count};
  tt_device *device = tt_struct_new(&tt_device_schema);
  if (tt_device_describe(ordinal, device, NULL)) state->nvml = tt_nvml_open(device->uuid);
  tt_struct_free(&tt_device_schema, device);
  return true;
}

/* The floor in the reply is by the request's method. */
static bool set_up(tt_worker_state *state, tt_call *call, tt_error *err) {
  tt_request *request = &call->request;
  for (size_t i = 0; i < TT_MAX_INTERLEAVED; i++) tt_timed_plan_free(&state->interleaved[i]);
  tt_arena_free(state->arena);
  tt_buffers_free(state->buffers);
  tt_struct_free(&tt_sampling_schema, state->sampling);
  state->arena = NULL;
  state->sampling = request->sampling;
  request->sampling = NULL;
  state->options = tt_sampling_options(state->sampling);
  state->options.timeout_s = request->timeout_s;
  /* It moves cold times too, so it is left out where those decide. */
  state->timer->two_streams = state->sampling->method.method == TT_METHOD_SUSTAINED;
  state->options.method = request->method;
  state->buffers = tt_buffers_decode(request->buffers, err);
  if (!state->buffers ||
      (!state->service.modules[0] && !tt_service_load(&state->service, &call->received->blob, request->offsets, err)) ||
      !tt_timer_floor(state->timer, &state->options, &call->reply.floor_ms, err))
    return false;
  state->options.method = TT_METHOD_COLD;
  call->reply.tick_ms = state->timer->tick_ms;
  call->reply.ceilings.copy_gbps = state->copy_gbps;
  const uint32_t sets =
      state->options.flush == TT_FLUSH_ROTATE ? tt_timer_sets(state->timer, state->buffers->bytes) : 1;
  state->arena = tt_arena_new(&state->service, state->buffers, sets, request->has_reference, err);
  return state->arena && (request->has_reference || tt_arena_accept(state->arena, false, err));
}

static bool load(tt_worker_state *state, tt_timed_plan *plan, tt_call *call, tt_error *err) {
  state->suspect = plan;
  tt_timed_plan_free(plan);
  const bool ok = tt_launchers_take_stream(call->request.plan, state->timer, &state->service.stream, err) &&
                  tt_gpu_candidate_load(&plan->candidate, state->arena, call->received, &state->options, err) &&
                  tt_gpu_candidate_check(&plan->candidate, err);
  const tt_texts *doubts = &plan->candidate.warnings;
  tt_texts_add_all(&call->reply.warnings, doubts);
  /* A doubtful argument is the likeliest cause of a wrong answer or a fault. */
  if (!ok && doubts->count && (err->code == TT_WRONG_RESULT || err->code == TT_CRASHED)) {
    const tt_error failure = *err;
    tt_error_set(err, failure.code, "%s. Note: %s", failure.message, doubts->items[0]);
  }
  return ok;
}

static bool run_reference(tt_worker_state *state, tt_call *call, tt_error *err) {
  if (!load(state, &state->single, call, err) || !tt_arena_accept(state->arena, true, err)) return false;
  if (tt_arena_poison_changed(state->arena) && !tt_gpu_candidate_check(&state->single.candidate, err))
    return tt_fail_in(err, "it leaves poison in an output, or differs from `expect` or from its own first run");
  tt_timed_plan_free(&state->single);
  return true;
}

static void describe(const tt_gpu_candidate *candidate, tt_reply *reply) {
  const tt_usage usage = tt_program_usage(candidate->program);
  if (usage.registers) {
    reply->measurement.registers = usage.registers;
    reply->measurement.spill_bytes = usage.spill_bytes;
    reply->measurement.shared_bytes = usage.shared_bytes;
  }
  tt_gpu_candidate_describe(candidate, reply);
  reply->algos = tt_program_algos(candidate->program);
}

/* Algorithms are picked after the first check, so that they run on real data. */
static bool prepare(tt_worker_state *state, tt_timed_plan *plan, tt_call *call, tt_error *err) {
  if (!load(state, plan, call, err) ||
      !tt_timed_plan_open(plan, state->timer, call->request.method, call->request.op == TT_REQUEST_ENTER, err))
    return false;
  describe(&plan->candidate, &call->reply);
  return true;
}

static bool release(const tt_worker_state *state, tt_timed_plan *plan, tt_reply *reply, tt_error *err) {
  if (plan->candidate.launcher_waits)
    tt_texts_add(&reply->warnings, "a launcher waits for the GPU, so the host's delay is in its time");
  else if (plan->sampler->unheld)
    tt_texts_add(&reply->warnings,
                 "the plan could not be queued ahead of the GPU, so host delays may be in its time; try "
                 "timing = { mode = \"graph\" }");
  if (!tt_timed_plan_check(plan, state->timer, err)) return tt_fail_in(err, "on a repeated run");
  tt_timed_plan_free(plan);
  return true;
}

static void warn_of_disturbances(const tt_worker_state *state, bool power_capped, tt_reply *reply) {
  const char *throttle = tt_nvml_throttle(&state->nvml);
  if (throttle || power_capped)
    tt_texts_add(&reply->warnings, "the card's clocks were throttled by %s", throttle ? throttle : "its power cap");
  if (tt_nvml_other_processes(&state->nvml)) tt_texts_add(&reply->warnings, "another process was using the card");
}

/* At the power cap, a candidate's time says more about those before it than about itself. So once a search has met the
 * cap, it rests after each sample, unless the job has its own `rest`. */
static void mind_power_cap(tt_worker_state *state) {
  if (isnan(state->sampling->method.rest) && tt_nvml_power_capped(&state->nvml)) state->options.rest = TT_USUAL_REST;
}

/* Samples taken while the GPU was throttled are taken again, a bounded number of times; then they stand, with a
 * warning. */
static bool take_samples(tt_worker_state *state, double bar_ms, bool *pruned, tt_error *err) {
  tt_sampler *sampler = state->single.sampler;
  const bool racing = state->sampling->race,
             warming = !racing || sampler->options.warmup_runs || sampler->options.warmup_ms > 0;
  for (uint32_t attempt = 0;; attempt++) {
    sampler->count = 0;
    if ((warming && !tt_timer_warm_up(state->timer, sampler, err)) ||
        !(racing ? tt_timer_race(state->timer, sampler, tt_timed_plan_sample_ms(&state->single), bar_ms, pruned, err)
                 : tt_timer_fill(state->timer, sampler, err)))
      return false;
    if (attempt == THROTTLE_RETRIES || !tt_nvml_throttle(&state->nvml)) return true;
    tt_sleep(0.01);
  }
}

static bool measure_energy(const tt_worker_state *state, const tt_timed_plan *plan, double *joules, tt_error *err) {
  const double run_ms = tt_median(plan->sampler->samples_ms, plan->sampler->count);
  return tt_timer_energy(&state->nvml, state->timer, &plan->candidate.sampler, run_ms, joules, err);
}

static bool measure(tt_worker_state *state, tt_call *call, tt_error *err) {
  tt_timed_plan *plan = &state->single;
  tt_reply *reply = &call->reply;
  size_t free_before = 0, free_after = 0, total = 0;
  if (!prepare(state, plan, call, err) || !TT_CU(memory_info, err, &free_before, &total)) return false;
  const tt_sampler *sampler = plan->sampler;
  const double start = tt_now(), bar_ms = isnan(call->request.bar_ms) ? INFINITY : call->request.bar_ms;
  if (!take_samples(state, bar_ms, &reply->pruned, err)) return tt_fail_in(err, "on a repeated run");
  reply->measurement.timing_ms = (tt_now() - start) * 1e3;
  if (state->sampling->energy && !measure_energy(state, plan, &reply->measurement.energy_j, err)) return false;
  reply->measurement.enqueue_ms = tt_median(sampler->enqueue_ms, sampler->count);
  reply->tick_ms = tt_sampler_tick(state->timer, sampler);
  tt_buf_add(&call->bytes, sampler->samples_ms, sampler->count * sizeof(float));
  if (!reply->pruned) warn_of_disturbances(state, false, reply);
  mind_power_cap(state);
  /* Graphs take memory of their own. */
  if (!sampler->graphs && !plan->sustained.graph && tt_cu.memory_info(&free_after, &total) == 0 &&
      free_before > free_after + LEAK_BYTES)
    tt_texts_add(&reply->warnings, "free GPU memory fell while the plan was repeated: it may leak");
  return release(state, plan, reply, err);
}

static tt_timed_plan *plan_at(tt_worker_state *state, int64_t index) {
  return &state->interleaved[(uint64_t)index % TT_MAX_INTERLEAVED];
}

static bool enter(tt_worker_state *state, tt_call *call, tt_error *err) {
  tt_timed_plan *plan = plan_at(state, call->request.index);
  if (!prepare(state, plan, call, err)) return false;
  tt_program_occupancy(plan->candidate.program, &call->reply.measurement.kernels);
  return true;
}

static bool leave(tt_worker_state *state, tt_call *call, tt_error *err) {
  state->suspect = plan_at(state, call->request.index);
  return release(state, state->suspect, &call->reply, err);
}

/* The power cap is a disturbance to the cold method, and part of what the sustained one measures. */
static void report_state(const tt_worker_state *state, bool sustained, tt_call *call) {
  /* Without NVML, the cap must be assumed. */
  call->reply.power_capped = !state->nvml.gpu || tt_nvml_power_capped(&state->nvml);
  if (!call->request.report_state) return;
  warn_of_disturbances(state, !sustained && state->nvml.gpu && call->reply.power_capped, &call->reply);
  call->reply.state = tt_nvml_state(&state->nvml);
}

static bool take_rounds(tt_worker_state *state, tt_call *call, tt_error *err) {
  const uint32_t *indices = (const uint32_t *)call->received->blob.data;
  const uint32_t count = (uint32_t)(call->received->blob.size / sizeof *indices);
  tt_sampler **order = tt_alloc(count, sizeof(tt_sampler *));
  call->reply.tick_ms = 0;
  for (uint32_t i = 0; i < count; i++) {
    order[i] = plan_at(state, indices[i])->sampler;
    order[i]->count = 0;
    order[i]->options.rest = fmax(call->request.rest, 0);
    call->reply.tick_ms = fmax(call->reply.tick_ms, tt_sampler_tick(state->timer, order[i]));
  }
  bool ok = tt_timer_sample(state->timer, order, count, err);
  report_state(state, count && plan_at(state, indices[0])->sustained.graph, call);
  ok = (ok && tt_arena_intact(state->arena, err)) || tt_fail_in(err, "on a repeated run");
  uint32_t taken[TT_MAX_INTERLEAVED] = {0};
  for (uint32_t i = 0; i < count && ok; i++) {
    const tt_timed_plan *plan = plan_at(state, indices[i]);
    const uint32_t at = taken[plan - state->interleaved]++;
    double joules = NAN;
    ok = !call->request.energy || measure_energy(state, plan, &joules, err);
    const tt_round_sample sample = {order[i]->samples_ms[at], order[i]->enqueue_ms[at], (float)joules};
    tt_buf_add(&call->bytes, &sample, sizeof sample);
  }
  free(order);
  return ok;
}

static bool measure_ceilings(tt_worker_state *state, tt_call *call, tt_error *err) {
  tt_ceilings *ceilings = &call->reply.ceilings;
  const tt_buf *cubin = &call->received->blob;
  ceilings->copy_gbps = state->copy_gbps;
  return tt_timer_read_gbps(state->timer, &ceilings->read_gbps, err) &&
         tt_timer_floor(state->timer, &(tt_timing_options){.method = TT_METHOD_SUSTAINED}, &ceilings->launch_ms, err) &&
         (!cubin->size || tt_arithmetic_tflops(state->timer, cubin->data, &ceilings->tflops, err));
}

static bool check_bundle(tt_worker_state *state, tt_call *call, tt_error *err) {
  const json_t *given = call->request.sizes;
  const int64_t sizes[] = {json_integer_value(json_array_get(given, 0)), json_integer_value(json_array_get(given, 1))};
  if (state->arena->unverified_reason)
    call->reply.measurement.unverified_reason = tt_strdup(state->arena->unverified_reason);
  return tt_bundled_load(&state->bundled, &call->received->blob, (size_t)call->request.index, err) &&
         tt_bundled_check(&state->bundled, sizes, state->arena, state->timer, &state->options, &call->reply.time_ms,
                          err);
}

bool tt_worker_serve(tt_worker_state *state, tt_call *call, tt_error *err) {
  state->suspect = NULL;
  switch (call->request.op) {
  case TT_REQUEST_OPEN: return open_gpu(state, call, err);
  case TT_REQUEST_SETUP: return set_up(state, call, err);
  case TT_REQUEST_REFERENCE: return run_reference(state, call, err);
  case TT_REQUEST_MEASURE: return measure(state, call, err);
  case TT_REQUEST_ENTER: return enter(state, call, err);
  case TT_REQUEST_ROUNDS: return take_rounds(state, call, err);
  case TT_REQUEST_LEAVE: return leave(state, call, err);
  case TT_REQUEST_CEILINGS: return measure_ceilings(state, call, err);
  case TT_REQUEST_BUNDLE: return check_bundle(state, call, err);
  default: return tt_fail(err, TT_FAILED, "the worker got an unknown request");
  }
}
