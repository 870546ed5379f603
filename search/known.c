/* Known scores: an array, sorted at the first look-up. */
#include "search/known.h"

#include "base/mem.h"

typedef struct tt_known_score {
  uint64_t index;
  double score;
} item;

static int by_index(const void *a, const void *b) {
  const uint64_t x = ((const item *)a)->index, y = ((const item *)b)->index;
  return (x > y) - (x < y);
}

void tt_known_add(tt_known *known, uint64_t index, double score) {
  known->items = tt_grow(known->items, &known->capacity, known->count + 1, sizeof(item));
  known->items[known->count++] = (item){index, score};
  known->sorted = false;
}

bool tt_known_find(tt_known *known, uint64_t index, double *score) {
  if (!known->count) return false;
  if (!known->sorted) qsort(known->items, known->count, sizeof(item), by_index);
  known->sorted = true;
  const item *found = bsearch(&(item){.index = index}, known->items, known->count, sizeof(item), by_index);
  if (found) *score = found->score;
  return found != NULL;
}

void tt_known_free(tt_known *known) {
  free(known->items);
  *known = (tt_known){0};
}
