/* The scores of earlier runs, by index in the space: all that a strategy without trials needs in order to resume. */
#ifndef TT_SEARCH_KNOWN_H
#define TT_SEARCH_KNOWN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed, it is empty. */
typedef struct {
  struct tt_known_score *items;
  size_t count, capacity;
  bool sorted;
} tt_known;

void tt_known_add(tt_known *known, uint64_t index, double score);
/* Leaves `score` alone if the index is not known. */
bool tt_known_find(tt_known *known, uint64_t index, double *score);
void tt_known_free(tt_known *known);

#endif
