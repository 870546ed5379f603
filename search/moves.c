/* Mutation and crossover. */
#include "search/moves.h"

#include <string.h>

enum { TRIES = 12, TRIES_A_DISTANCE = 4 };

/* Half of the moves in a number go a short way. */
static void change_one(const tt_space *space, tt_pcg *rng, tt_point *point, uint32_t param) {
  const uint32_t count = tt_space_value_count(space, param), own = tt_space_rank(space, param, point->at[param]);
  uint32_t reach = count;
  if (tt_space_numeric(space, param) && tt_pcg_next(rng) % 2) reach = 1 + (uint32_t)tt_pcg_below(rng, count / 8 + 1);
  const uint32_t low = own - TT_MIN(own, reach), high = TT_MIN(count - 1, own + reach);
  const uint32_t rank = low + (uint32_t)tt_pcg_below(rng, high - low);
  point->at[param] = (uint16_t)tt_space_ranked(space, param, rank + (rank >= own));
}

bool tt_mutate(tt_space *space, tt_pcg *rng, tt_point *point, uint32_t changes) {
  uint32_t varied[TT_MAX_PARAMS], count = 0;
  for (uint32_t p = 0; p < tt_space_param_count(space); p++)
    if (tt_space_value_count(space, p) > 1) varied[count++] = p;
  for (uint32_t attempt = 0; attempt < TRIES && count > 0; attempt++) {
    tt_point moved = *point;
    for (uint32_t i = 0; i < changes + attempt / TRIES_A_DISTANCE; i++)
      change_one(space, rng, &moved, varied[tt_pcg_below(rng, count)]);
    if (memcmp(&moved, point, sizeof moved) == 0 || !tt_space_contains(space, &moved)) continue;
    *point = moved;
    return true;
  }
  return false;
}

void tt_cross(const tt_space *space, tt_pcg *rng, tt_point *point, const tt_point *other) {
  for (uint32_t p = 0; p < tt_space_param_count(space); p++)
    if (tt_pcg_next(rng) % 2) point->at[p] = other->at[p];
}
