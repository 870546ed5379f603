/* Compiling the worker's own kernels, and sending them to it. */
#include "tune/service_builds.h"

bool tt_service_builds_start(tt_service_builds *builds, tt_pool *pool, tt_error *err) {
  for (uint32_t i = 0; i < TT_SERVICE_MODULES; i++) {
    if (!builds->modules[i]) builds->modules[i] = tt_pool_request_own(pool, tt_service_source(i), true, err);
    if (!builds->modules[i]) return false;
  }
  return true;
}

bool tt_service_builds_add(const tt_service_builds *builds, tt_pool *pool, tt_exchange *exchange, tt_error *err) {
  for (uint32_t i = 0; i < TT_SERVICE_MODULES; i++) {
    if (!tt_pool_await(pool, builds->modules[i], err)) return false;
    const tt_compiled *compiled = &builds->modules[i]->compiled;
    if (!compiled->ok) return tt_fail(err, TT_FAILED, "NVRTC cannot compile for this GPU: %s", compiled->log);
    tt_exchange_add_cubin(exchange, compiled->cubin);
  }
  return true;
}
