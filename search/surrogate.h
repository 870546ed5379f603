/* A Gaussian process over a search's trials. Pending trials lower its variance and leave its mean alone. */
#ifndef TT_SEARCH_SURROGATE_H
#define TT_SEARCH_SURROGATE_H

#include "search/factor.h"
#include "search/method.h"

typedef struct {
  tt_covariance cov;
  tt_factor factor;
  tt_lanes *features;          /* of the rows */
  uint32_t trial[TT_MAX_ROWS]; /* each row's */
  float whitened[TT_MAX_ROWS]; /* the targets, solved through the factor */
  float best, signal;          /* the lowest target, and the standard deviation far from every row */
  uint32_t trials_seen, told_seen, told_at_fit;
} tt_surrogate;

void tt_surrogate_init(tt_surrogate *gp, const tt_space *space);
void tt_surrogate_free(tt_surrogate *gp);
/* Catches up with the search. True if the rows were made anew, and false if at most some were added. */
bool tt_surrogate_update(tt_surrogate *gp, tt_search *search);

#endif
