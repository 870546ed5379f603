/* The sustained method. It wraps a piece of work as other work, whose one run is a CUDA graph of many runs, so
 * that a sampler can time it like any other. */
#ifndef TT_TIMER_SUSTAINED_H
#define TT_TIMER_SUSTAINED_H

#include "timer/timer.h"

/* Zeroed, it holds nothing. */
typedef struct {
  tt_work work;
  double timeout_s, run_ms; /* the limit on one run, and about how long it takes */
  uint32_t sets;            /* the graph uses the work's first so many buffer sets */
  uint32_t runs;            /* in the graph */
  tt_handle graph;
} tt_sustained;

/* Times the work on set 0, where it must have run before, and so decides on `sets` and `runs`. The caller may then make
 * the other sets ready. */
bool tt_sustained_size(tt_sustained *sustained, tt_timer *timer, const tt_work *work, double timeout_s, tt_error *err);
/* Captures the graph, and makes the zeroed `sampler` time it. The sampler borrows `sustained`. */
bool tt_sustained_open(tt_sustained *sustained, const tt_timer *timer, const tt_timing_options *options,
                       tt_sampler *sampler, tt_error *err);
void tt_sustained_free(tt_sustained *sustained);

#endif
