/* Inside a space: a group is a set of parameters that constraints link, and the space is the product of its groups. */
#ifndef TT_SEARCH_GROUP_H
#define TT_SEARCH_GROUP_H

#include "search/space.h"

typedef struct {
  tt_constraint constraint; /* its `reads` is not kept */
  uint64_t mask;            /* the parameters that it reads */
  uint8_t reads[TT_MAX_PARAMS];
  uint32_t strides[TT_MAX_PARAMS]; /* of each read, in the memo */
  uint8_t *memo;                   /* two bits for each combination of what it reads; NULL if there are too many */
  uint64_t tested, passed;
} tt_rule;

typedef struct {
  uint8_t param, word, shift; /* where its index lies in a key */
  uint16_t values, mask;
  uint32_t first_rule, end_rule; /* those that can be tested once this level is set */
} tt_level;

typedef struct {
  tt_level levels[TT_MAX_PARAMS];
  uint32_t level_count;
  tt_rule *rules; /* in the order of testing */
  uint32_t rule_count;
  uint64_t calls; /* of constraints, and so not answered by a memo */

  bool listed;
  uint64_t *keys; /* `words` for each point, ascending */
  uint32_t words;
  size_t count, capacity;

  double size, cartesian;
  double sample_cost; /* of one that is not listed */
} tt_group;

/* The group of the parameters in `mask`, with those of the constraints that read any of them. */
void tt_group_init(tt_group *group, uint64_t mask, const uint32_t *value_counts, const tt_constraint *constraints,
                   uint32_t count);
void tt_group_free(tt_group *group);
uint64_t tt_constraint_mask(const tt_constraint *constraint);

/* Lists the group if that takes about `calls` tests or fewer, and else readies it for sampling. TT_NOT_FOUND if it is
 * empty. */
bool tt_group_build(tt_group *group, double calls, tt_error *err);
/* Lists it from points that are known to be valid: add each, then seal. */
void tt_group_add(tt_group *group, const tt_point *point);
void tt_group_seal(tt_group *group);

/* In a listed group. These touch only the group's own entries of the point. */
void tt_group_point(const tt_group *group, size_t index, tt_point *point);
bool tt_group_index(const tt_group *group, const tt_point *point, size_t *index);

/* In any group. `err` is set only if a constraint failed. */
bool tt_group_contains(tt_group *group, const tt_point *point, tt_error *err);
bool tt_group_sample(tt_group *group, tt_pcg *rng, tt_point *point, tt_error *err);
/* The first constraint that rejects the point, or NULL. */
const char *tt_group_objector(tt_group *group, const tt_point *point);

#endif
