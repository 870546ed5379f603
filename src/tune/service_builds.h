/* Compiling the worker's own kernels, and sending them to it. */
#ifndef TT_TUNE_SERVICE_BUILDS_H
#define TT_TUNE_SERVICE_BUILDS_H

#include "tune/worker_client.h"
#include "worker/service.h"

/* It starts zeroed. The builds end with their pool. */
typedef struct {
  tt_build *modules[TT_SERVICE_MODULES];
} tt_service_builds;

/* Starts the compiles, unless that has been done. */
bool tt_service_builds_start(tt_service_builds *builds, tt_pool *pool, tt_error *err);
/* Waits for them, and adds their cubins to a request to set up. */
bool tt_service_builds_add(const tt_service_builds *builds, tt_pool *pool, tt_exchange *exchange, tt_error *err);

#endif
