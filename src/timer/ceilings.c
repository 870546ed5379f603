/* What the GPU can do at best: the floor of a launch, and the bandwidth of a large read and of a large copy. */
#include "base/mem.h"
#include "base/recovery.h"
#include "timer/timer.h"

enum { FEW_SAMPLES = 5, FLOOR_SAMPLES = 63 };

static bool queue_nothing(void *timer, void *stream, uint32_t set, tt_error *err) {
  (void)set;
  return tt_timer_queue_idle(timer, 0, stream, err);
}

bool tt_timer_floor(tt_timer *timer, const tt_timing_options *options, double *floor_ms, tt_error *err) {
  const tt_work work = {.run = queue_nothing, .user = timer, .name = "floor", .launches = 1};
  tt_timing_options busy = *options;
  busy.gap_ms = busy.rest = 0;
  return tt_timer_median(timer, &work, &busy, options->method == TT_METHOD_SUSTAINED ? FEW_SAMPLES : FLOOR_SAMPLES,
                         floor_ms, err);
}

typedef struct {
  const tt_timer *timer;
  tt_devptr memory;
  size_t bytes;
} region;

static bool queue_copy(void *user, void *stream, uint32_t set, tt_error *err) {
  (void)set;
  const region *it = user;
  return TT_CU(copy, err, it->memory + it->bytes / 2, it->memory, it->bytes / 2, stream);
}

static bool queue_read(void *user, void *stream, uint32_t set, tt_error *err) {
  (void)set;
  const region *it = user;
  return tt_flusher_read(&it->timer->flusher, it->memory, it->bytes, stream, err);
}

/* `move` reads or writes each byte of a region that is far larger than L2. */
static bool bandwidth(tt_timer *timer, tt_enqueue move, double *gbps, tt_error *err) {
  size_t free_bytes = 0, total = 0;
  if (!TT_CU(memory_info, err, &free_bytes, &total)) return false;
  region it = {timer, 0, TT_MIN(40 * timer->flusher.l2_bytes, free_bytes / 2) / 512 * 512};
  if (!TT_CU(alloc, err, &it.memory, it.bytes)) return false;
  const tt_work work = {.run = move, .user = &it, .name = "bandwidth", .launches = 1};
  double ms = 0;
  const bool ok = tt_timer_median(timer, &work, &(tt_timing_options){.flush = TT_FLUSH_NONE}, FEW_SAMPLES, &ms, err);
  tt_cu.release(it.memory);
  if (ok) *gbps = (double)it.bytes / ms / 1e6;
  return ok;
}

bool tt_timer_copy_gbps(tt_timer *timer, double *gbps, tt_error *err) {
  TT_IF_OUT_OF_MEMORY_RETURN(false, err);
  return bandwidth(timer, queue_copy, gbps, err);
}

bool tt_timer_read_gbps(tt_timer *timer, double *gbps, tt_error *err) {
  return bandwidth(timer, queue_read, gbps, err);
}
