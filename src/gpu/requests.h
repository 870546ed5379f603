/* The worker's state, and what it does for each request. */
#ifndef TT_GPU_REQUESTS_H
#define TT_GPU_REQUESTS_H

#include "gpu/entrant.h"
#include "gpu/worker.h"

typedef struct {
  tt_timer *timer;
  tt_service service;
  tt_handle card;
  double copy_gbps;
  json_t *timing;
  tt_timing_options options;
  tt_buffers *buffers;
  tt_arena *arena;
  tt_entrant trial, slots[TT_MAX_SLOTS];
  tt_entrant *suspect; /* to be freed if the request fails */
} tt_worker_state;

typedef bool tt_request(tt_worker_state *state, const tt_frame *request, tt_frame *reply, tt_error *err);
tt_request tt_request_open, tt_request_setup, tt_request_reference, tt_request_measure, tt_request_enter,
    tt_request_rounds, tt_request_leave;

#endif
