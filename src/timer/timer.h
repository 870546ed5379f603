/* The inside of the timing core: taking samples, of one piece of work or of several in any order. */
#ifndef TT_TIMER_TIMER_H
#define TT_TIMER_TIMER_H

#include "base/pcg.h"
#include "timer/flush.h"

enum { TT_MAX_BATCH = 64, TT_MAX_SETS = 1024 };

struct tt_timer {
  tt_handle stream, module, hold, gap, starts[TT_MAX_BATCH], stops[TT_MAX_BATCH];
  bool owns_stream, owns_context;
  /* A context that launches kernels on two streams gets a longer gap between all kernels, as most programs that capture
   * graphs do. With this, the sustained method brings that about. */
  bool two_streams;
  int device;
  uint32_t ticket;
  uint32_t turn;  /* picks the next buffer set */
  double tick_ms; /* the step in which events' times move */
  tt_flusher flusher;
  tt_devptr gate_address;
  volatile uint32_t *gate; /* in host memory: [0] is the ticket that may pass, [1] the last that expired */
  tt_pcg rng;
  void (*beat)(void); /* called as each sample ends; optional */
};

/* One piece of work, and the samples taken of it so far. Begin with `work` and `options`, and the rest zeroed. */
typedef struct {
  tt_work work;
  tt_timing_options options;
  float *samples_ms, *enqueue_ms;
  uint32_t runs_a_call; /* if one call of `work.run` makes several runs, how many */
  uint32_t count;
  uint32_t misses; /* holds in a row that expired on this work alone */
  size_t capacity;
  float last_ms; /* the newest sample, with all its runs */
  bool unheld;
  tt_handle *graphs; /* one a buffer set */
} tt_sampler;

void tt_sampler_free(tt_sampler *sampler);
/* The step in which its samples move: the runs of a sample share one tick. */
double tt_sampler_tick(const tt_timer *timer, const tt_sampler *sampler);

/* Queues a kernel that only waits for so long. */
bool tt_timer_queue_idle(const tt_timer *timer, double ms, tt_handle stream, tt_error *err);
/* Runs the work on set 0, with its `before` and `after`, and waits for it. */
bool tt_timer_run_once(const tt_timer *timer, const tt_work *work, double timeout_s, tt_error *err);
/* Makes an executable graph of what `enqueue` queues. */
bool tt_timer_capture(const tt_timer *timer, tt_enqueue enqueue, void *user, uint32_t set, tt_handle *executable,
                      tt_error *err);

/* Takes one sample for each entry of `order`. Each piece of work must have run once before: a first run may load code,
 * which waits for the stream. */
bool tt_timer_sample(tt_timer *timer, tt_sampler *const *order, uint32_t count, tt_error *err);
bool tt_timer_repeat(tt_timer *timer, tt_sampler *sampler, uint32_t count, tt_error *err);

/* Warms up, and then takes samples, as the sampler's options say. */
bool tt_timer_warm_up(tt_timer *timer, tt_sampler *sampler, tt_error *err);
bool tt_timer_fill(tt_timer *timer, tt_sampler *sampler, tt_error *err);
/* Takes samples until tt_race says to stop. */
bool tt_timer_race(tt_timer *timer, tt_sampler *sampler, double guess_ms, double bar_ms, bool *pruned, tt_error *err);

/* Warms up, takes `count` samples by the options' method, and gives their median. */
bool tt_timer_median(tt_timer *timer, const tt_work *work, const tt_timing_options *options, uint32_t count, double *ms,
                     tt_error *err);

/* What the GPU can do at best. The floor is what an empty kernel reads by a method. */
bool tt_timer_read_gbps(tt_timer *timer, double *gbps, tt_error *err);
bool tt_timer_floor(tt_timer *timer, const tt_timing_options *options, double *floor_ms, tt_error *err);

#endif
