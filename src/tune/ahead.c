/* Compiling ahead of a search. */
#include "tune/ahead.h"

#include "base/clock.h"
#include "tune/candidate.h"

void tt_compile_hints(tt_instance *instance, uint64_t most, tt_held_builds *held) {
  const tt_subjects *hints = &instance->description.hints;
  for (size_t i = 0, taken = 0; i < hints->count && taken < most; i++) {
    tt_point point;
    tt_error ignored;
    if (!tt_space_find(instance->problem->space, hints->items[i].config, &point, &ignored)) continue;
    taken++;
    tt_candidate *candidate = tt_candidate_of_point(instance, &point, &ignored);
    for (uint32_t j = 0; candidate && j < candidate->module_count; j++) {
      held->items = tt_grow(held->items, &held->capacity, held->count + 1, sizeof(tt_build *));
      held->items[held->count++] =
          tt_pool_request(instance->pool, &candidate->sources[j], &candidate->variants[j], false);
    }
    tt_candidate_free(candidate);
  }
}

void tt_release_builds(tt_pool *pool, tt_held_builds *held) {
  for (size_t i = 0; i < held->count; i++) tt_pool_release(pool, held->items[i]);
  free(held->items);
  *held = (tt_held_builds){0};
}

void tt_upcoming_open(tt_upcoming *upcoming, const tt_device *device, tt_pool *pool, uint64_t most_hints) {
  const double start = tt_now();
  tt_error ignored;
  if (tt_instance_open(&upcoming->instance, upcoming->job, upcoming->index, device, NULL, pool, &ignored))
    tt_compile_hints(&upcoming->instance, most_hints, &upcoming->builds);
  else
    tt_instance_close(&upcoming->instance);
  upcoming->seconds = tt_now() - start;
}

void tt_upcoming_close(tt_upcoming *upcoming) {
  tt_release_builds(upcoming->instance.pool, &upcoming->builds);
  if (upcoming->instance.problem) tt_instance_close(&upcoming->instance);
  *upcoming = (tt_upcoming){0};
}
