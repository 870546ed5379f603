/* Taking samples. A batch is: hold, then for each sample: lead-in, before, flush, gap, start event, run, stop event,
 * after, rest. */
#include "timer/timer.h"

#include <math.h>

#include "base/clock.h"
#include "base/embedded.h"
#include "base/mem.h"
#include "base/recovery.h"
#include "nvidia/nvtx.h"

extern const tt_embedded tt_embedded_timer[];

/* The driver queues about 1000 calls and then blocks, so a held batch must stay under that. */
enum { QUEUE_ROOM = 800, OWN_CALLS = 6 + TT_FLUSH_CALLS, MAX_MISSES = 3 };
static const uint64_t HOLD_NS = 200000000;
/* An H100 recovers its clock within this. */
static const double MOST_REST_MS = 250;
/* About the length of a flush. Under it, what ran just before the flush moves a sample by several percent. */
static const double SHORT_MS = 0.030;

static bool open_context(tt_timer *timer, tt_error *err) {
  tt_handle context = NULL;
  if (!tt_driver_load(err) || !TT_CU(context_get, err, &context)) return false;
  if (context) return TT_CU(context_device, err, &timer->device);
  timer->owns_context =
      TT_CU(device_get, err, &timer->device, 0) && TT_CU(context_retain, err, &context, timer->device);
  return timer->owns_context && TT_CU(context_set, err, context);
}

bool tt_timer_queue_idle(const tt_timer *timer, double ms, tt_handle stream, tt_error *err) {
  uint64_t ns = (uint64_t)(ms * 1e6);
  void *args[] = {&ns};
  return tt_launch_simple(timer->gap, 1, 1, args, stream, err);
}

static uint64_t common_divisor(uint64_t a, uint64_t b) { return b ? common_divisor(b, a % b) : a; }

/* Every time between events is a whole number of ticks, so the tick is what waits of many lengths have in common. An
 * H100's is 32 ns, and an A100's 1,024 ns. */
static bool measure_tick(tt_timer *timer, tt_error *err) {
  enum { WAITS = 16, FINEST_NS = 32 };
  bool ok =
      tt_timer_queue_idle(timer, 0, timer->stream, err) && TT_CU(event_record, err, timer->starts[0], timer->stream);
  for (uint32_t i = 0; i < WAITS && ok; i++)
    ok = tt_timer_queue_idle(timer, 677e-6 * i, timer->stream, err) &&
         TT_CU(event_record, err, timer->stops[i], timer->stream);
  ok = ok && tt_wait_stream(timer->stream, 0, err);
  uint64_t tick_ns = 0;
  for (uint32_t i = 0; i < WAITS && ok; i++) {
    float ms = 0;
    ok = TT_CU(event_elapsed, err, &ms, i ? timer->stops[i - 1] : timer->starts[0], timer->stops[i]);
    /* A float holds a longer time too roughly. Only a stalled host gives one. */
    if (ms < 1) tick_ns = common_divisor(tick_ns, (uint64_t)llround(ms * 1e6));
  }
  timer->tick_ms = (double)TT_MAX(tick_ns, FINEST_NS) / 1e6;
  return ok;
}

static bool open_timer(tt_timer *timer, tt_error *err) {
  void *gate = NULL;
  bool ok = open_context(timer, err) &&
            (!timer->owns_stream || TT_CU(stream_create, err, &timer->stream, TT_CU_STREAM_NON_BLOCKING)) &&
            TT_CU(module_load, err, &timer->module, tt_embedded_timer[0].text) &&
            TT_CU(module_function, err, &timer->hold, timer->module, "tt_hold") &&
            TT_CU(module_function, err, &timer->gap, timer->module, "tt_gap") &&
            TT_CU(host_alloc, err, &gate, 2 * sizeof(uint32_t), TT_CU_MEMHOSTALLOC_DEVICEMAP);
  timer->gate = gate;
  if (gate) timer->gate[0] = timer->gate[1] = 0;
  ok = ok && TT_CU(host_address, err, &timer->gate_address, gate, 0) &&
       tt_flusher_open(&timer->flusher, timer->device, timer->module, timer->stream, err);
  for (uint32_t i = 0; i < TT_MAX_BATCH && ok; i++)
    ok = TT_CU(event_create, err, &timer->starts[i], 0) && TT_CU(event_create, err, &timer->stops[i], 0);
  return ok && measure_tick(timer, err);
}

tt_timer *tt_timer_new(void *stream, tt_error *err) {
  TT_IF_OUT_OF_MEMORY_RETURN(NULL, err);
  tt_timer *timer = tt_alloc(1, sizeof *timer);
  timer->stream = stream;
  timer->owns_stream = !stream;
  timer->rng = tt_pcg_seed(0, 0);
  if (open_timer(timer, err)) return timer;
  tt_timer_free(timer);
  return NULL;
}

void tt_timer_free(tt_timer *timer) {
  if (!timer) return;
  for (uint32_t i = 0; i < TT_MAX_BATCH; i++) {
    if (timer->starts[i]) tt_cu.event_destroy(timer->starts[i]);
    if (timer->stops[i]) tt_cu.event_destroy(timer->stops[i]);
  }
  tt_flusher_close(&timer->flusher);
  if (timer->gate) tt_cu.host_release((void *)timer->gate);
  if (timer->module) tt_cu.module_unload(timer->module);
  if (timer->owns_stream && timer->stream) tt_cu.stream_destroy(timer->stream);
  if (timer->owns_context) {
    tt_cu.context_set(NULL);
    tt_cu.context_release(timer->device);
  }
  free(timer);
}

void *tt_timer_stream(const tt_timer *timer) { return timer->stream; }

uint32_t tt_timer_sets(const tt_timer *timer, uint64_t set_bytes) {
  const uint64_t sets = (2 * timer->flusher.l2_bytes - 1) / TT_MAX(set_bytes, 1) + 1;
  return (uint32_t)TT_MIN(TT_MAX(sets, 2), TT_MAX_SETS);
}

static uint32_t number_of(const tt_sampler *sampler) { return TT_MAX(sampler->options.number, 1); }
static uint64_t runs_in_sample(const tt_sampler *sampler) {
  return (uint64_t)number_of(sampler) * TT_MAX(sampler->runs_a_call, 1);
}

double tt_sampler_tick(const tt_timer *timer, const tt_sampler *sampler) {
  return sampler->options.mode == TT_MODE_HOST ? 0 : timer->tick_ms / (double)runs_in_sample(sampler);
}

static uint32_t sets_of(const tt_sampler *sampler) {
  return sampler->options.flush == TT_FLUSH_ROTATE ? TT_MAX(sampler->work.sets, 1) : 1;
}

void tt_sampler_free(tt_sampler *sampler) {
  for (uint32_t set = 0; sampler->graphs && set < sets_of(sampler); set++)
    if (sampler->graphs[set]) tt_cu.graph_exec_destroy(sampler->graphs[set]);
  free(sampler->graphs);
  free(sampler->samples_ms);
  free(sampler->enqueue_ms);
  *sampler = (tt_sampler){0};
}

static bool call(const tt_timer *timer, const tt_sampler *sampler, tt_enqueue enqueue, uint32_t set, tt_error *err) {
  return !enqueue || enqueue(sampler->work.user, timer->stream, set, err);
}

/* Back-to-back runs go on rotating. */
static bool queue_runs(void *user, void *stream, uint32_t set, tt_error *err) {
  const tt_sampler *sampler = user;
  for (uint32_t run = 0; run < number_of(sampler); run++)
    if (!sampler->work.run(sampler->work.user, stream, (set + run) % sets_of(sampler), err)) return false;
  return true;
}

static bool queue_work(const tt_timer *timer, tt_sampler *sampler, uint32_t set, tt_error *err) {
  return sampler->graphs ? TT_CU(graph_launch, err, sampler->graphs[set], timer->stream)
                         : queue_runs(sampler, timer->stream, set, err);
}

static bool queue_untimed(const tt_timer *timer, tt_sampler *sampler, uint32_t set, tt_error *err) {
  return call(timer, sampler, sampler->work.before, set, err) && queue_work(timer, sampler, set, err) &&
         call(timer, sampler, sampler->work.after, set, err);
}

bool tt_timer_run_once(const tt_timer *timer, const tt_work *work, double timeout_s, tt_error *err) {
  return queue_untimed(timer, &(tt_sampler){.work = *work}, 0, err) && tt_wait_stream(timer->stream, timeout_s, err);
}

bool tt_timer_capture(const tt_timer *timer, tt_enqueue enqueue, void *user, uint32_t set, tt_handle *executable,
                      tt_error *err) {
  if (!TT_CU(capture_begin, err, timer->stream, TT_CU_STREAM_CAPTURE_MODE_RELAXED)) return false;
  tt_handle graph = NULL;
  bool ok = enqueue(user, timer->stream, set, err);
  ok = TT_CU(capture_end, ok ? err : NULL, timer->stream, &graph) && ok;
  ok = ok && TT_CU(graph_instantiate, err, executable, graph, 0);
  if (graph) tt_cu.graph_destroy(graph);
  return ok;
}

/* A graph's first launch uploads it, so that is done here, outside any sample. */
static bool make_graph(const tt_timer *timer, tt_sampler *sampler, uint32_t set, tt_error *err) {
  if (!sampler->graphs) sampler->graphs = tt_alloc(sets_of(sampler), sizeof(tt_handle));
  return sampler->graphs[set] || (tt_timer_capture(timer, queue_runs, sampler, set, &sampler->graphs[set], err) &&
                                  queue_untimed(timer, sampler, set, err) &&
                                  tt_wait_stream(timer->stream, sampler->options.timeout_s * number_of(sampler), err));
}

static bool flushes(const tt_sampler *sampler) {
  return sampler->options.flush == TT_FLUSH_WRITE || sampler->options.flush == TT_FLUSH_READ;
}

static bool queue_flush(const tt_timer *timer, const tt_sampler *sampler, uint32_t set, tt_error *err) {
  /* Sets too small to fill L2 even at their limit get a flush each time round. */
  if (sets_of(sampler) == TT_MAX_SETS && set < number_of(sampler))
    return tt_flusher_queue(&timer->flusher, TT_FLUSH_READ, timer->stream, err);
  return !flushes(sampler) || tt_flusher_queue(&timer->flusher, sampler->options.flush, timer->stream, err);
}

static bool queue_gap(tt_timer *timer, const tt_sampler *sampler, tt_error *err) {
  return sampler->options.gap_ms <= 0 ||
         tt_timer_queue_idle(timer, sampler->options.gap_ms * tt_pcg_unit(&timer->rng), timer->stream, err);
}

/* A sample's length is not known when it is queued, so that of the one before stands in for it. The next flush stands
 * in for a short rest. */
static bool queue_rest(const tt_timer *timer, const tt_sampler *sampler, tt_error *err) {
  const double ms = sampler->options.rest * sampler->last_ms;
  return !(ms > (flushes(sampler) ? SHORT_MS : 0)) ||
         tt_timer_queue_idle(timer, TT_MIN(ms, MOST_REST_MS), timer->stream, err);
}

typedef struct {
  tt_sampler *sampler;
  bool lead_in; /* it is run once, untimed, first */
  uint32_t set;
  float time_ms, enqueue_ms;
} sample;

static double limit_of(const sample *s) {
  const tt_timing_options *options = &s->sampler->options;
  const double idle_ms = options->gap_ms + (options->rest > 0 ? MOST_REST_MS : 0);
  const uint32_t runs = number_of(s->sampler) * (s->lead_in ? 2 : 1);
  return options->timeout_s > 0 ? options->timeout_s * runs + idle_ms / 1e3 : 0;
}

static bool queue_sample(tt_timer *timer, sample *s, uint32_t slot, tt_error *err) {
  const tt_sampler *sampler = s->sampler;
  const bool by_host = sampler->options.mode == TT_MODE_HOST;
  if ((s->lead_in && !queue_untimed(timer, s->sampler, s->set, err)) ||
      !call(timer, sampler, sampler->work.before, s->set, err) || !queue_flush(timer, sampler, s->set, err) ||
      !queue_gap(timer, sampler, err) ||
      !(by_host ? tt_spin_stream(timer->stream, limit_of(s), err)
                : TT_CU(event_record, err, timer->starts[slot], timer->stream)))
    return false;
  tt_nvtx_push(sampler->work.name ? sampler->work.name : "tiletune");
  const double start = tt_now();
  bool ok = queue_work(timer, s->sampler, s->set, err);
  s->enqueue_ms = (float)((tt_now() - start) * 1e3);
  ok = ok && (by_host ? tt_spin_stream(timer->stream, limit_of(s), err)
                      : TT_CU(event_record, err, timer->stops[slot], timer->stream));
  s->time_ms = (float)((tt_now() - start) * 1e3);
  tt_nvtx_pop();
  return ok && call(timer, sampler, sampler->work.after, s->set, err) && queue_rest(timer, sampler, err);
}

/* Sets `held` to whether the hold lasted until the whole batch was queued. */
static bool run_batch(tt_timer *timer, sample *batch, uint32_t count, bool *held, tt_error *err) {
  for (uint32_t i = 0; i < count; i++) {
    tt_sampler *sampler = batch[i].sampler;
    batch[i].set = timer->turn % sets_of(sampler);
    timer->turn += number_of(sampler);
    if (sampler->options.mode == TT_MODE_GRAPH && !make_graph(timer, sampler, batch[i].set, err)) return false;
  }
  uint32_t ticket = ++timer->ticket;
  uint64_t limit_ns = HOLD_NS;
  tt_devptr expired = timer->gate_address + sizeof(uint32_t);
  void *args[] = {&timer->gate_address, &ticket, &expired, &limit_ns};
  bool ok = !*held || tt_launch_simple(timer->hold, 1, 1, args, timer->stream, err);
  for (uint32_t i = 0; i < count && ok; i++) ok = queue_sample(timer, &batch[i], i, err);
  timer->gate[0] = ticket;
  for (uint32_t i = 0; i < count && ok; i++) {
    ok = batch[i].sampler->options.mode == TT_MODE_HOST ||
         (tt_wait_event(timer->stops[i], limit_of(&batch[i]), err) &&
          TT_CU(event_elapsed, err, &batch[i].time_ms, timer->starts[i], timer->stops[i]));
    if (timer->beat) timer->beat();
  }
  ok = ok && tt_wait_stream(timer->stream, limit_of(&batch[count - 1]), err);
  *held = *held && timer->gate[1] != ticket;
  return ok;
}

static void keep(const sample *s, bool held) {
  tt_sampler *sampler = s->sampler;
  size_t capacity = sampler->capacity;
  sampler->samples_ms = tt_grow(sampler->samples_ms, &capacity, sampler->count + 1, sizeof(float));
  sampler->enqueue_ms = tt_grow(sampler->enqueue_ms, &sampler->capacity, sampler->count + 1, sizeof(float));
  const float runs = (float)runs_in_sample(sampler);
  sampler->samples_ms[sampler->count] = s->time_ms / runs;
  sampler->enqueue_ms[sampler->count++] = s->enqueue_ms / runs;
  sampler->last_ms = s->time_ms;
  /* A delay of the host is too short to matter in a sample of many runs. */
  sampler->unheld |= !held && sampler->options.mode != TT_MODE_HOST && !sampler->runs_a_call;
  if (held) sampler->misses = 0;
}

static uint64_t calls_of(const tt_sampler *sampler) {
  /* With no count given, batches are kept small. */
  const uint64_t launches = sampler->work.launches ? sampler->work.launches : 16;
  return OWN_CALLS + (sampler->options.mode == TT_MODE_GRAPH ? TT_MIN(launches, 64) : launches * number_of(sampler));
}

static bool can_hold(const tt_sampler *sampler) {
  return sampler->options.mode != TT_MODE_HOST && sampler->misses < MAX_MISSES &&
         (!sampler->work.launches || calls_of(sampler) <= QUEUE_ROOM);
}

/* Work that is to rest must be timed once before it is repeated. */
static bool ends_batch(const tt_sampler *sampler) { return sampler->options.rest > 0 && sampler->last_ms == 0; }

static bool is_under(const tt_sampler *sampler, double ms) {
  return flushes(sampler) && sampler->last_ms > 0 && sampler->last_ms < ms;
}

/* A flush spares the caches that hold code, so short work is faster after itself than after other work. A lead-in
 * makes it read as it does alone. Whatever might rival short work gets one too, so that rivals are treated alike. */
static sample sample_at(tt_sampler *const *order, uint32_t count, uint32_t at, bool any_short) {
  tt_sampler *sampler = order[at];
  const bool follows_other = order[(at ? at : count) - 1] != sampler;
  return (sample){.sampler = sampler,
                  .lead_in = any_short && follows_other && is_under(sampler, 2 * SHORT_MS) &&
                             2 * calls_of(sampler) <= QUEUE_ROOM};
}

static uint64_t calls_in(const sample *s) { return calls_of(s->sampler) * (s->lead_in ? 2 : 1); }

bool tt_timer_sample(tt_timer *timer, tt_sampler *const *order, uint32_t count, tt_error *err) {
  uint32_t most = TT_MAX_BATCH;
  bool any_short = false;
  for (uint32_t i = 0; i < count; i++) any_short |= is_under(order[i], SHORT_MS);
  for (uint32_t done = 0; done < count;) {
    sample batch[TT_MAX_BATCH];
    batch[0] = sample_at(order, count, done, any_short);
    const bool holding = can_hold(order[done]);
    uint32_t size = 1;
    for (uint64_t calls = calls_in(&batch[0]); holding && size < most && done + size < count; size++) {
      batch[size] = sample_at(order, count, done + size, any_short);
      calls += calls_in(&batch[size]);
      if (calls > QUEUE_ROOM || !can_hold(batch[size].sampler) || ends_batch(batch[size - 1].sampler)) break;
    }
    bool held = holding;
    if (!run_batch(timer, batch, size, &held, err)) return false;
    /* A host delay may have landed between the events: try again with less, and in the end without the hold. */
    if (holding && !held) {
      order[done]->misses += size == 1;
      most = TT_MAX(size / 4, 1);
      continue;
    }
    for (uint32_t i = 0; i < size; i++) keep(&batch[i], held);
    done += size;
  }
  return true;
}

bool tt_timer_repeat(tt_timer *timer, tt_sampler *sampler, uint32_t count, tt_error *err) {
  tt_sampler **order = tt_alloc(count, sizeof(tt_sampler *));
  for (uint32_t i = 0; i < count; i++) order[i] = sampler;
  const bool ok = tt_timer_sample(timer, order, count, err);
  free(order);
  return ok;
}
