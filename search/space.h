/* A search space: parameters, and the combinations of their values that pass every constraint. */
#ifndef TT_SEARCH_SPACE_H
#define TT_SEARCH_SPACE_H

#include "base/json.h"

enum { TT_MAX_PARAMS = 64, TT_MAX_VALUES = 65535 };

/* A configuration, as an index into each parameter's values. Unused entries are 0, so points compare with memcmp. */
typedef struct {
  uint16_t at[TT_MAX_PARAMS];
} tt_point;

typedef struct {
  const char *label;     /* for messages, such as "job.lua:12" */
  const uint32_t *reads; /* indices of the parameters that it depends on */
  uint32_t read_count;
  /* Only the entries in `reads` are meaningful. False, with `err`, if the constraint itself failed. */
  bool (*test)(void *user, const tt_point *point, bool *passes, tt_error *err);
  void *user; /* must outlive the space: one too large to enumerate goes on testing */
} tt_constraint;

typedef struct tt_space tt_space;

/* `params` maps each name to an array of distinct scalars. Parameters are numbered in the order of their names. */
tt_space *tt_space_new(const json_t *params, const tt_constraint *constraints, uint32_t count, tt_error *err);
void tt_space_free(tt_space *space);

const json_t *tt_space_params(const tt_space *space);
double tt_space_cartesian(const tt_space *space);
/* Whether the valid points are listed; if not, the space is sampled and its size is an estimate. */
bool tt_space_enumerated(const tt_space *space);
double tt_space_size(const tt_space *space);
/* The valid point with this index, in an enumerated space. */
tt_point tt_space_point(const tt_space *space, uint64_t index);

/* A new object of name = value. */
json_t *tt_space_config(const tt_space *space, const tt_point *point);
/* TT_NOT_FOUND, with the reason, unless `config` gives exactly this space's parameters and is valid. */
bool tt_space_find(tt_space *space, const json_t *config, tt_point *point, tt_error *err);

#endif
