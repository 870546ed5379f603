/* A Gaussian process over a search's trials. Pending trials lower its variance and leave its mean alone. */
#ifndef TT_SEARCH_PROCESS_H
#define TT_SEARCH_PROCESS_H

#include "search/factor.h"
#include "search/method.h"

typedef struct {
  tt_kernel kernel;
  tt_factor factor;
  tt_lanes *features;          /* of the rows */
  uint32_t trial[TT_MAX_ROWS]; /* each row's */
  float whitened[TT_MAX_ROWS]; /* the targets, solved through the factor */
  float best, signal;          /* the lowest target, and the standard deviation far from every row */
  uint32_t trials_seen, told_seen, told_at_fit;
} tt_process;

void tt_process_init(tt_process *process, const tt_space *space);
void tt_process_free(tt_process *process);
/* Catches up with the search. True if the rows were made anew, and false if at most some were added. */
bool tt_process_update(tt_process *process, tt_search *search);

#endif
