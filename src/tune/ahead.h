/* Compiling a job's hints before a search asks for them. In a sweep, the next problem's compile before its
 * turn, so that its search does not wait for them. */
#ifndef TT_TUNE_AHEAD_H
#define TT_TUNE_AHEAD_H

#include "tune/instance.h"

/* Variants that stay in the pool's queue for as long as they are held here. */
typedef struct {
  tt_build **items;
  size_t count, capacity;
} tt_held_builds;

/* Asks for the variants of the first `most` hints that are in the space. A hint that cannot be recorded is passed
 * over, and left for the search to report. */
void tt_compile_hints(tt_instance *instance, uint64_t most, tt_held_builds *held);
void tt_release_builds(tt_pool *pool, tt_held_builds *held);

/* The problem whose turn comes next. */
typedef struct {
  tt_job *job; /* NULL if there is none */
  size_t index;
  tt_instance instance; /* its `problem` is NULL unless it has been opened */
  tt_held_builds builds;
  double seconds; /* what that took, even if it failed; 0 until it has been tried */
} tt_upcoming;

/* Opens it and compiles its hints. If it cannot be opened, that is reported in its turn. */
void tt_upcoming_open(tt_upcoming *upcoming, const tt_device *device, tt_pool *pool, uint64_t most_hints);
void tt_upcoming_close(tt_upcoming *upcoming);

#endif
