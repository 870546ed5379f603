/* Content hashes. */
#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

uint64_t tt_hash64(const void *bytes, size_t size) { return XXH3_64bits(bytes, size); }

tt_key tt_key_of(const void *bytes, size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(bytes, size);
  tt_key key;
  snprintf(key.hex, sizeof key.hex, "%016" PRIx64 "%016" PRIx64, (uint64_t)hash.high64, (uint64_t)hash.low64);
  return key;
}

void tt_key_add(tt_key *key, const void *bytes, size_t size) {
  const tt_key pair[2] = {*key, tt_key_of(bytes, size)};
  *key = tt_key_of(pair, sizeof pair);
}

void tt_key_add_text(tt_key *key, const char *text) { tt_key_add(key, text, strlen(text)); }
