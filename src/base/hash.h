/* Content hashes (XXH3), and the keys made of them. */
#ifndef TT_BASE_HASH_H
#define TT_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* 128 bits as lower-case hex. */
typedef struct {
  char hex[33];
} tt_key;

uint64_t tt_hash64(const void *bytes, size_t size);
tt_key tt_key_of(const void *bytes, size_t size);
/* Folds one more field into a key, which may start zeroed. Order and the boundaries between fields matter. */
void tt_key_add(tt_key *key, const void *bytes, size_t size);
void tt_key_add_text(tt_key *key, const char *text);

#endif
