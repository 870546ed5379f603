/* The sustained method. */
#include "timer/sustained.h"

#include "base/mem.h"
#include "stats/rules.h"

enum { L2_MULTIPLE = 4, MOST_SETS = 512, MOST_NODES = 2048 };
/* The driver's queue holds about one call's worth for this many of a graph's nodes. */
enum { NODES_A_CALL = 8 };
/* A graph should last long enough to hide the few microseconds that its own launch takes. It may be longer in order to
 * reach every set, but work that is slow for the data that it touches gains nothing from a cold cache. */
static const double GRAPH_MS = 1.5, LONGEST_GRAPH_MS = 4;

/* The driver counts a stream as used, and forgets a dependent launch, after half as many ordinary launches. */
enum { LAUNCHES_THAT_COUNT = 16 };

static bool launch_idly(const tt_timer *timer, tt_handle stream, tt_error *err) {
  for (uint32_t i = 0; i < LAUNCHES_THAT_COUNT; i++)
    if (!tt_timer_queue_idle(timer, 0, stream, err)) return false;
  return true;
}

/* A stream that was used only once, before the search, no longer counts by the final. So each graph gets a new one. */
static bool use_second_stream(const tt_timer *timer, tt_error *err) {
  tt_handle stream = NULL;
  if (!TT_CU(stream_create, err, &stream, TT_CU_STREAM_NON_BLOCKING)) return false;
  const bool ok = launch_idly(timer, stream, err) && tt_wait_stream(stream, 0, err);
  tt_cu.stream_destroy(stream);
  return ok;
}

uint32_t tt_timer_sustained_sets(const tt_timer *timer, uint64_t set_bytes) {
  return (uint32_t)TT_MIN((L2_MULTIPLE * timer->flusher.l2_bytes - 1) / TT_MAX(set_bytes, 1) + 1, MOST_SETS);
}

/* Such work must be made ready for each run, which cannot be done inside the graph without being timed. */
static bool runs_once_a_set(const tt_work *work) { return work->before || work->after; }

bool tt_sustained_size(tt_sustained *sustained, tt_timer *timer, const tt_work *work, double timeout_s, tt_error *err) {
  tt_sampler sampler = {.work = *work, .options = {.flush = TT_FLUSH_NONE, .timeout_s = timeout_s}};
  const bool ok = tt_timer_repeat(timer, &sampler, 1, err);
  const double run_ms = sampler.last_ms;
  tt_sampler_free(&sampler);
  if (!ok) return false;
  const uint32_t most = tt_runs_for(LONGEST_GRAPH_MS, run_ms, 1, TT_MAX(MOST_NODES / TT_MAX(work->launches, 1), 1));
  const uint32_t sets = TT_MIN(TT_MAX(work->sets, 1), most);
  const uint32_t cycles = runs_once_a_set(work) ? 1 : tt_runs_for(GRAPH_MS, sets * run_ms, 1, most / sets);
  *sustained = (tt_sustained){*work, timeout_s, run_ms, sets, sets * cycles, NULL};
  return true;
}

static bool queue_runs(void *user, void *stream, uint32_t set, tt_error *err) {
  (void)set;
  const tt_sustained *sustained = user;
  for (uint32_t run = 0; run < sustained->runs; run++)
    if (!sustained->work.run(sustained->work.user, stream, run % sustained->sets, err)) return false;
  return true;
}

static bool for_each_set(const tt_sustained *sustained, tt_enqueue enqueue, void *stream, tt_error *err) {
  for (uint32_t set = 0; enqueue && set < sustained->sets; set++)
    if (!enqueue(sustained->work.user, stream, set, err)) return false;
  return true;
}

static bool queue_before(void *user, void *stream, uint32_t set, tt_error *err) {
  (void)set;
  return for_each_set(user, ((const tt_sustained *)user)->work.before, stream, err);
}

static bool queue_after(void *user, void *stream, uint32_t set, tt_error *err) {
  (void)set;
  return for_each_set(user, ((const tt_sustained *)user)->work.after, stream, err);
}

static bool queue_graph(void *user, void *stream, uint32_t set, tt_error *err) {
  (void)set;
  return TT_CU(graph_launch, err, ((const tt_sustained *)user)->graph, stream);
}

bool tt_sustained_open(tt_sustained *sustained, const tt_timer *timer, const tt_timing_options *options,
                       tt_sampler *sampler, tt_error *err) {
  const uint32_t nodes = sustained->runs * TT_MAX(sustained->work.launches, 1);
  const uint32_t calls = runs_once_a_set(&sustained->work) ? nodes : 1 + nodes / NODES_A_CALL;
  sampler->work = (tt_work){queue_graph, sustained, queue_before, queue_after, sustained->work.name, 1, calls, {0}};
  sampler->runs_a_call = sustained->runs;
  sampler->options = *options;
  sampler->options.flush = TT_FLUSH_NONE;
  sampler->options.mode = TT_MODE_EVENTS;
  sampler->options.number = 1;
  sampler->options.gap_ms = 0;
  /* The limit for every run together would let a hang go on for minutes. */
  if (options->timeout_s > 0) sampler->options.timeout_s += 4e-3 * sustained->runs * sustained->run_ms;
  /* A dependent launch outside a graph, as in the run before, shortens the gap between kernels until ordinary ones have
   * followed it. A graph's first launch uploads it, so that too is done here, outside any sample. */
  return (!timer->two_streams || use_second_stream(timer, err)) && launch_idly(timer, timer->stream, err) &&
         tt_timer_capture(timer, queue_runs, sustained, 0, &sustained->graph, err) &&
         tt_timer_run_once(timer, &sampler->work, sampler->options.timeout_s, err);
}

void tt_sustained_free(tt_sustained *sustained) {
  if (sustained->graph) tt_cu.graph_exec_destroy(sustained->graph);
  *sustained = (tt_sustained){0};
}
