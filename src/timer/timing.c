/* How many samples to take: by count, by time or by racing. */
#include <math.h>

#include "base/clock.h"
#include "base/recovery.h"
#include "stats/rules.h"
#include "stats/summary.h"
#include "timer/sustained.h"

enum { FIRST_RUNS = 5, FEWEST_SAMPLES = 5, MOST_SAMPLES = 100000 };
/* Long enough for a GPU to meet its power cap, if the work takes it there. */
static const double SETTLE_MS = 250;

/* Takes samples for about `time_ms`, flushes included, judging their cost from the first few. */
static bool sample_for(tt_timer *timer, tt_sampler *sampler, double time_ms, uint32_t fewest, tt_error *err) {
  const double start = tt_now();
  if (!tt_timer_repeat(timer, sampler, 1, err)) return false;
  const double second = tt_now();
  const uint32_t first = tt_runs_for(time_ms, (second - start) * 1e3, fewest, FIRST_RUNS);
  if (!tt_timer_repeat(timer, sampler, first - 1, err)) return false;
  const double each_ms = first > 1 ? (tt_now() - second) * 1e3 / (first - 1) : time_ms;
  return tt_timer_repeat(timer, sampler, tt_runs_for(time_ms, each_ms, first, MOST_SAMPLES) - first, err);
}

bool tt_timer_warm_up(tt_timer *timer, tt_sampler *sampler, tt_error *err) {
  const tt_timing_options *options = &sampler->options;
  const double usual_ms = options->method == TT_METHOD_SUSTAINED ? SETTLE_MS : 25;
  const bool ok = options->warmup_runs
                      ? tt_timer_repeat(timer, sampler, options->warmup_runs, err)
                      : options->warmup_ms < 0 ||
                            sample_for(timer, sampler, options->warmup_ms > 0 ? options->warmup_ms : usual_ms, 1, err);
  sampler->count = 0;
  return ok;
}

bool tt_timer_fill(tt_timer *timer, tt_sampler *sampler, tt_error *err) {
  const tt_timing_options *options = &sampler->options;
  if (options->repeat_runs) return tt_timer_repeat(timer, sampler, options->repeat_runs, err);
  const double usual_ms = options->method == TT_METHOD_SUSTAINED ? SETTLE_MS : 100;
  return sample_for(timer, sampler, options->repeat_ms > 0 ? options->repeat_ms : usual_ms, FEWEST_SAMPLES, err);
}

bool tt_timer_race(tt_timer *timer, tt_sampler *sampler, double guess_ms, double bar_ms, bool *pruned, tt_error *err) {
  for (;;) {
    const tt_race_step step =
        sampler->runs_a_call
            ? tt_race_sustained(sampler->samples_ms, sampler->count, guess_ms, bar_ms)
            : tt_race(sampler->samples_ms, sampler->count, guess_ms, bar_ms, tt_sampler_tick(timer, sampler));
    *pruned = step.pruned;
    if (!step.more) return true;
    if (!tt_timer_repeat(timer, sampler, step.more, err)) return false;
  }
}

static bool open_sampler(tt_timer *timer, const tt_work *work, const tt_timing_options *options, tt_sampler *sampler,
                         tt_sustained *sustained, tt_error *err) {
  if (!tt_timer_run_once(timer, work, options->timeout_s, err)) return false;
  if (options->method == TT_METHOD_SUSTAINED)
    return tt_sustained_size(sustained, timer, work, options->timeout_s, err) &&
           tt_sustained_open(sustained, timer, options, sampler, err);
  *sampler = (tt_sampler){.work = *work, .options = *options};
  return true;
}

static double typical_time(const tt_timer *timer, const tt_sampler *sampler) {
  tt_sorted sorted = tt_sort_floats(sampler->samples_ms, sampler->count);
  const double ms = tt_typical_time(&sorted, tt_sampler_tick(timer, sampler));
  tt_sorted_free(&sorted);
  return ms;
}

bool tt_timer_median(tt_timer *timer, const tt_work *work, const tt_timing_options *options, uint32_t count, double *ms,
                     tt_error *err) {
  tt_sampler sampler = {0};
  tt_sustained sustained = {0};
  const bool ok =
      open_sampler(timer, work, options, &sampler, &sustained, err) && tt_timer_repeat(timer, &sampler, count, err);
  if (ok) *ms = typical_time(timer, &sampler);
  tt_sampler_free(&sampler);
  tt_sustained_free(&sustained);
  return ok;
}

static bool check_request(const tt_work *work, const tt_timing_options *options, tt_error *err) {
  if (!work || !work->run) return tt_fail(err, TT_BAD_INPUT, "the work has no run function");
  if ((uint32_t)options->flush > TT_FLUSH_NONE || (uint32_t)options->mode > TT_MODE_HOST ||
      (uint32_t)options->method > TT_METHOD_SUSTAINED)
    return tt_fail(err, TT_BAD_INPUT, "there is no such flush or mode or method");
  return options->method == TT_METHOD_SUSTAINED || options->flush != TT_FLUSH_ROTATE || work->sets >= 2 ||
         tt_fail(err, TT_BAD_INPUT, "rotating needs at least two buffer sets; see tt_timer_sets");
}

static void summarize(const tt_timer *timer, tt_sampler *sampler, tt_timing *timing) {
  tt_sorted sorted = tt_sort_floats(sampler->samples_ms, sampler->count);
  timing->median_ms = typical_time(timer, sampler);
  timing->p20_ms = tt_percentile(&sorted, 20);
  timing->p80_ms = tt_percentile(&sorted, 80);
  timing->min_ms = sorted.values[0];
  timing->mean_ms = tt_mean(&sorted);
  tt_median_interval(&sorted, 0.95, &timing->ci_low_ms, &timing->ci_high_ms);
  tt_sorted_free(&sorted);
  timing->enqueue_ms = tt_median(sampler->enqueue_ms, sampler->count);
  timing->count = sampler->count;
  timing->held = !sampler->unheld;
  timing->samples_ms = sampler->samples_ms;
  sampler->samples_ms = NULL;
}

static bool time_work(tt_timer *timer, const tt_work *work, const tt_timing_options *options, tt_timing *timing,
                      tt_error *err) {
  if (!check_request(work, options, err) || !tt_timer_floor(timer, options, &timing->floor_ms, err)) return false;
  tt_sampler sampler = {0};
  tt_sustained sustained = {0};
  const double start = tt_now();
  const bool ok = open_sampler(timer, work, options, &sampler, &sustained, err) &&
                  tt_timer_warm_up(timer, &sampler, err) && tt_timer_fill(timer, &sampler, err);
  timing->spent_ms = (tt_now() - start) * 1e3;
  if (ok) summarize(timer, &sampler, timing);
  tt_sampler_free(&sampler);
  tt_sustained_free(&sustained);
  return ok;
}

bool tt_time(tt_timer *timer, const tt_work *work, const tt_timing_options *options, tt_timing *timing, tt_error *err) {
  static const tt_timing_options defaults = {0};
  TT_IF_OUT_OF_MEMORY_RETURN(false, err);
  *timing = (tt_timing){0};
  return time_work(timer, work, options ? options : &defaults, timing, err);
}

double tt_timing_percentile(const tt_timing *timing, double percent) {
  TT_IF_OUT_OF_MEMORY_RETURN(NAN, NULL);
  if (!timing->count) return NAN;
  tt_sorted sorted = tt_sort_floats(timing->samples_ms, timing->count);
  const double value = tt_percentile(&sorted, percent);
  tt_sorted_free(&sorted);
  return value;
}

void tt_timing_free(tt_timing *timing) {
  if (!timing) return;
  free(timing->samples_ms);
  *timing = (tt_timing){0};
}
