/* The self-test. */
#include "tune/self_test.h"

#include "tune/options.h"
#include "tune/service_builds.h"

enum { PATIENCE_S = 60 };

static bool set_up(tt_worker_client *client, const tt_service_builds *service, double timeout_s, tt_error *err) {
  tt_exchange exchange = tt_exchange_new(TT_REQUEST_SETUP);
  exchange.request.buffers = json_pack("[{s:s, s:s, s:s, s:i, s:i}]", "name", "x", "role", "input", "type", "f32",
                                       "count", 256, "misalign", 0);
  exchange.request.sampling = tt_struct_new(&tt_sampling_schema);
  exchange.request.timeout_s = timeout_s;
  const bool ok = tt_service_builds_add(service, client->pool, &exchange, err) &&
                  tt_worker_client_call(client, &exchange, PATIENCE_S, err);
  tt_exchange_free(&exchange);
  return ok;
}

bool tt_self_test(tt_worker_client *client, tt_error *err) {
  tt_tune_options options = tt_tune_options_default();
  options.pool.driver_version = (uint32_t)client->hello.cuda_version;
  options.pool.quiet = true;
  /* A GPU that another process has to itself is reported, and not waited for. */
  client->hello.devices.items[client->ordinal].exclusive = false;
  tt_pool *pool = client->pool = tt_pool_new(&options.pool, client->device->arch, err);
  tt_service_builds service = {0};
  const bool ok = pool && tt_service_builds_start(&service, pool, err) && tt_worker_client_start(client, err) &&
                  set_up(client, &service, options.timeout_s, err);
  client->pool = NULL;
  tt_pool_free(pool);
  return ok;
}
