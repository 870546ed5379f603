/* A plan on the GPU, with its workspace: it can be run and checked, and timed through its sampler. */
#ifndef TT_GPU_ENTRANT_H
#define TT_GPU_ENTRANT_H

#include "gpu/arena.h"
#include "gpu/exec.h"
#include "gpu/timer.h"
#include "proc/frame.h"

typedef struct {
  tt_arena *arena;
  tt_plan *plan;
  tt_program *program;
  tt_binding **bindings; /* one a buffer set */
  tt_devptr memory;      /* for each set: a guard band, the workspace, a guard band */
  uint64_t stride, driver_bytes;
  double run_ms; /* the last checked run, by the host's clock */
  char *name;
  tt_sampler sampler;
} tt_entrant;

/* From a request's {plan, name, algos, offsets} and its cubins. Runs the plan's "once" ops. */
bool tt_entrant_load(tt_entrant *entrant, tt_arena *arena, const tt_frame *request, const tt_timing_options *options,
                     tt_error *err);
/* Leaves it zeroed. It waits for the GPU, so not for an entrant that timed out. */
void tt_entrant_free(tt_entrant *entrant);

/* One run from poisoned outputs and scratch, and its verification. */
bool tt_entrant_check(tt_entrant *entrant, tt_error *err);

#endif
