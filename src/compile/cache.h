/* The cubin cache: one checksummed file a variant, renamed into place, so that concurrent runs need no lock. */
#ifndef TT_COMPILE_CACHE_H
#define TT_COMPILE_CACHE_H

#include "proc/frame.h"

typedef struct {
  char *dir;
  uint64_t limit, written; /* bytes; the second since the last trim */
  bool warned;
} tt_cache;

/* $XDG_CACHE_HOME/tiletune, or ~/.cache/tiletune. */
char *tt_cache_root(void) TT_NEVER_NULL;

tt_cache tt_cache_open(uint64_t limit);
void tt_cache_close(tt_cache *cache);

/* A damaged entry is a miss. */
bool tt_cache_get(const tt_cache *cache, const tt_key *key, tt_frame *entry);
/* A cache that cannot be written costs time, not results: it warns once. */
void tt_cache_put(tt_cache *cache, const tt_key *key, const tt_frame *entry);

#endif
