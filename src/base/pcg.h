/* pcg32 (XSH RR 64/32), the source of all randomness. */
#ifndef TT_BASE_PCG_H
#define TT_BASE_PCG_H

#include <stdint.h>

typedef struct {
  uint64_t state, increment;
} tt_pcg;

tt_pcg tt_pcg_seed(uint64_t seed, uint64_t stream);
uint32_t tt_pcg_next(tt_pcg *rng);
/* Uniform in [0, bound), without bias; bound is at least 1. */
uint64_t tt_pcg_below(tt_pcg *rng, uint64_t bound);
/* Uniform in [0, 1). */
double tt_pcg_unit(tt_pcg *rng);
void tt_pcg_shuffle(tt_pcg *rng, uint32_t *items, uint32_t count);
/* The item at `place` in a random order of [0, count), which `key` picks. It needs no memory, whatever the count. */
uint64_t tt_pcg_permute(tt_pcg key, uint64_t count, uint64_t place);

#endif
