/* The supervisor's end of a GPU worker. Whenever it waits, it keeps the compilers busy. */
#ifndef TT_TUNE_CARD_H
#define TT_TUNE_CARD_H

#include "compile/pool.h"
#include "proc/child.h"

typedef struct {
  tt_child worker;
  tt_pool *pool;  /* NULL until the architecture is known */
  json_t *hello;  /* {devices, driver} */
  json_t *device; /* the one in use */
  char *cublas;   /* its version, once the worker has loaded it */
  uint32_t ordinal, lock_depth;
  int lock;
  bool opened;       /* the worker has a context */
  const void *ready; /* whoever last set the worker up; NULL after it is replaced */
  bool vanished;     /* the last call failed because the worker died without a word */
} tt_card;

/* {devices, driver}, from a worker that lives just for that. */
json_t *tt_probe_gpus(tt_error *err);

/* With `wrap`, an ordinal past the last GPU counts round again. */
bool tt_card_open(tt_card *card, uint32_t ordinal, bool wrap, tt_error *err);
void tt_card_close(tt_card *card);
/* Makes sure that there is a worker with a context. */
bool tt_card_start(tt_card *card, tt_error *err);

/* Sends a request, which it frees. The worker enforces --timeout; `patience` is how long it may stay silent before it
 * is taken to be stuck in the driver. On failure there is no reply, and a ruined worker is gone, kernels and all. */
bool tt_card_call(tt_card *card, tt_frame *request, double patience, tt_frame *reply, tt_error *err);

/* One tuner uses a GPU at a time. Each call takes the lock; these hold it across several. */
bool tt_card_lock(tt_card *card, tt_error *err);
void tt_card_unlock(tt_card *card);

#endif
