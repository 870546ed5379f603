/* The worker's state, and what it does for each request. */
#ifndef TT_WORKER_REQUESTS_H
#define TT_WORKER_REQUESTS_H

#include "worker/bundled.h"
#include "worker/protocol.h"
#include "worker/timed_plan.h"

typedef struct {
  tt_timer *timer;
  tt_service service;
  tt_nvml nvml;
  double copy_gbps;
  tt_bundled bundled;

  /* The problem that is set up. */
  tt_sampling *sampling;
  tt_timing_options options;
  tt_buffers *buffers;
  tt_arena *arena;
  tt_timed_plan single, interleaved[TT_MAX_INTERLEAVED];
  tt_timed_plan *suspect; /* to be freed if the request fails */
} tt_worker_state;

/* One request and its reply, with the frames that they travel in. */
typedef struct {
  tt_request request;
  const tt_frame *received;
  tt_reply reply;
  tt_buf bytes; /* sent with the reply */
} tt_call;

/* Carries out the request. */
bool tt_worker_serve(tt_worker_state *state, tt_call *call, tt_error *err);

#endif
