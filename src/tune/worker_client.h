/* The supervisor's end of a GPU worker. Whenever it waits, it keeps the compilers busy. */
#ifndef TT_TUNE_WORKER_CLIENT_H
#define TT_TUNE_WORKER_CLIENT_H

#include "compile/pool.h"
#include "proc/child.h"
#include "worker/protocol.h"

typedef struct {
  tt_child worker;
  tt_pool *pool;           /* NULL until the architecture is known */
  tt_reply hello;          /* the worker's first reply, which has the driver and the GPUs */
  const tt_device *device; /* the one in use */
  char *cublas;            /* its version, once the worker has loaded it */
  uint32_t ordinal, lock_depth;
  int lock;
  bool opened;       /* the worker has a context */
  const void *ready; /* whoever last set the worker up; NULL after it is replaced */

  /* Of the last call, if it failed. */
  int driver_error;
  bool unexplained; /* the worker died without a word, or the driver said only "unknown error" */
  bool killed;      /* it died of SIGKILL, which no kernel can cause */
} tt_worker_client;

/* A request or a reply travels with bytes: cubins, indices or samples. */
typedef struct {
  tt_request request;
  tt_buf sent;
  tt_reply reply;
  tt_buf received;
} tt_exchange;
tt_exchange tt_exchange_new(tt_request_kind op);
/* Appends to the bytes that are sent, and notes the place in the request's `offsets`. */
void tt_exchange_add_cubin(tt_exchange *exchange, const tt_buf *cubin);
void tt_exchange_free(tt_exchange *exchange);

/* Starts a worker, and learns of the GPUs from it. With `wrap`, an ordinal past the last GPU counts round again.
 * Close the client even on failure. */
bool tt_worker_client_open(tt_worker_client *client, uint32_t ordinal, bool wrap, tt_error *err);
void tt_worker_client_close(tt_worker_client *client);

/* Makes sure that there is a worker with a context. If the GPU is in exclusive mode and taken, this waits for it. */
bool tt_worker_client_start(tt_worker_client *client, tt_error *err);
/* The worker enforces the limit on a run; `patience` is how long it may stay silent before it is taken to be stuck in
 * the driver. A worker that is ruined is gone, with its kernels, by the time that this returns. */
bool tt_worker_client_call(tt_worker_client *client, tt_exchange *exchange, double patience, tt_error *err);

/* One tuner uses a GPU at a time. Each call takes the lock; these hold it across several. */
bool tt_worker_client_lock(tt_worker_client *client, tt_error *err);
void tt_worker_client_unlock(tt_worker_client *client);

#endif
