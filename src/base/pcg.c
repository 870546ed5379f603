/* pcg32. */
#include "base/pcg.h"

tt_pcg tt_pcg_seed(uint64_t seed, uint64_t stream) {
  tt_pcg rng = {0, stream << 1U | 1U};
  tt_pcg_next(&rng);
  rng.state += seed;
  tt_pcg_next(&rng);
  return rng;
}

uint32_t tt_pcg_next(tt_pcg *rng) {
  const uint64_t old = rng->state;
  rng->state = old * UINT64_C(6364136223846793005) + rng->increment;
  const uint32_t mixed = (uint32_t)((old >> 18U ^ old) >> 27U), turn = (uint32_t)(old >> 59U);
  return mixed >> turn | mixed << (-turn & 31U);
}

static uint64_t next64(tt_pcg *rng) {
  const uint64_t high = tt_pcg_next(rng);
  return high << 32U | tt_pcg_next(rng);
}

uint64_t tt_pcg_below(tt_pcg *rng, uint64_t bound) {
  const uint64_t reject_below = -bound % bound;
  for (;;) {
    const uint64_t draw = next64(rng);
    if (draw >= reject_below) return draw % bound;
  }
}

double tt_pcg_unit(tt_pcg *rng) { return (double)(next64(rng) >> 11U) * 0x1p-53; }

void tt_pcg_shuffle(tt_pcg *rng, uint32_t *items, uint32_t count) {
  for (uint32_t left = count; left > 1; left--) {
    const uint64_t pick = tt_pcg_below(rng, left);
    const uint32_t item = items[pick];
    items[pick] = items[left - 1];
    items[left - 1] = item;
  }
}

/* A Feistel network permutes an even number of bits; it is applied again until the result is in range. */
uint64_t tt_pcg_permute(tt_pcg key, uint64_t count, uint64_t place) {
  enum { ROUNDS = 8, FEWEST_HALF_BITS = 3 }; /* narrower halves give some orders more often than others */
  uint32_t half_bits = FEWEST_HALF_BITS;
  while (half_bits < 32 && (count - 1) >> 2 * half_bits) half_bits++;
  const uint64_t mask = ((uint64_t)1 << half_bits) - 1;
  do {
    uint64_t left = place >> half_bits, right = place & mask;
    tt_pcg keys = key;
    for (uint32_t round = 0; round < ROUNDS; round++) {
      tt_pcg mixer = tt_pcg_seed(tt_pcg_below(&keys, UINT64_MAX), right);
      const uint64_t mixed = left ^ (tt_pcg_next(&mixer) & mask);
      left = right, right = mixed;
    }
    place = left << half_bits | right;
  } while (place >= count);
  return place;
}
