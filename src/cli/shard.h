/* --shard: this process's place among those that a launcher started. */
#ifndef TT_CLI_SHARD_H
#define TT_CLI_SHARD_H

#include "base/json.h"

/* Turns "shard" into the lab's "share", "local-rank" and "label", and gives the rank its own "db". */
bool tt_apply_shard(json_t *flags, tt_error *err);

#endif
