/* A space: its parameters, and the product of its groups. */
#include "search/space.h"

#include <string.h>

#include "search/group.h"

/* About how many constraint calls are left for a group, however many the others took. */
static const double fewest_calls = 1e5;
static const double max_numbered = 9007199254740992.0;
/* tt_space_where filters a space this small, and rebuilds a larger one. */
static const double max_filtered = 1e5;

typedef struct {
  const char *name;
  const json_t *values;
  uint16_t *rank_of, *at_rank;
  bool numeric;
} parameter;

struct tt_space {
  json_t *source;
  parameter params[TT_MAX_PARAMS];
  uint32_t value_counts[TT_MAX_PARAMS];
  uint32_t param_count, group_count;
  tt_group *groups;
  bool from_points; /* so its groups' rules do not describe it */
  tt_error fault;   /* the first failure of a constraint since it was built */
};

static int by_name(const void *a, const void *b) {
  return strcmp(((const parameter *)a)->name, ((const parameter *)b)->name);
}

static int by_value(const void *a, const void *b, void *values) {
  const double x = json_number_value(json_array_get(values, *(const uint16_t *)a));
  const double y = json_number_value(json_array_get(values, *(const uint16_t *)b));
  return x != y ? (x > y) - (x < y) : *(const uint16_t *)a - *(const uint16_t *)b;
}

static bool rank_values(parameter *param, tt_error *err) {
  const size_t count = json_array_size(param->values);
  if (count == 0 || count > TT_MAX_VALUES)
    return tt_fail(err, TT_BAD_INPUT, "parameter '%s' has %zu values; it needs 1 to %d", param->name, count,
                   TT_MAX_VALUES);
  param->rank_of = tt_alloc(count, sizeof(uint16_t));
  param->at_rank = tt_alloc(count, sizeof(uint16_t));
  param->numeric = true;
  for (size_t i = 0; i < count; i++) {
    param->at_rank[i] = (uint16_t)i;
    param->numeric &= json_is_number(json_array_get(param->values, i));
  }
  if (param->numeric) qsort_r(param->at_rank, count, sizeof(uint16_t), by_value, (void *)param->values);
  for (size_t i = 0; i < count; i++) param->rank_of[param->at_rank[i]] = (uint16_t)i;
  return true;
}

static tt_space *discard(tt_space *space) {
  tt_space_free(space);
  return NULL;
}

/* A space with no groups yet. */
static tt_space *open_space(const json_t *params, tt_error *err) {
  if (json_object_size(params) > TT_MAX_PARAMS) {
    tt_error_set(err, TT_BAD_INPUT, "there are %zu parameters; the most is %d", json_object_size(params),
                 TT_MAX_PARAMS);
    return NULL;
  }
  tt_space *space = tt_alloc(1, sizeof *space);
  space->source = json_is_object(params) ? json_deep_copy(params) : json_object();
  const char *name = NULL;
  const json_t *values = NULL;
  json_object_foreach (space->source, name, values)
    space->params[space->param_count++] = (parameter){.name = name, .values = values};
  qsort(space->params, space->param_count, sizeof(parameter), by_name);
  space->groups = tt_alloc(space->param_count + 1, sizeof(tt_group));
  for (uint32_t i = 0; i < space->param_count; i++) {
    if (!rank_values(&space->params[i], err)) return discard(space);
    space->value_counts[i] = (uint32_t)json_array_size(space->params[i].values);
  }
  return space;
}

static uint64_t all_params(const tt_space *space) {
  return space->param_count ? UINT64_MAX >> (64 - space->param_count) : 0;
}

/* The parameters that constraints link to those in `mask`. */
static uint64_t linked(uint64_t mask, const tt_constraint *constraints, uint32_t count) {
  for (uint64_t before = 0; before != mask;) {
    before = mask;
    for (uint32_t i = 0; i < count; i++)
      if (tt_constraint_mask(&constraints[i]) & mask) mask |= tt_constraint_mask(&constraints[i]);
  }
  return mask;
}

/* How many constraint calls listing may take. A huge space gets few, so that its search starts at once. */
static double calls_allowed(double cartesian) {
  if (cartesian <= 1e8) return 2e8;
  return cartesian <= 1e11 ? 2e7 : 2e6;
}

/* TT_NOT_FOUND if the space is empty. */
static bool build_groups(tt_space *space, const tt_constraint *constraints, uint32_t count, tt_error *err) {
  for (const tt_constraint *constant = constraints; count && constant < constraints + count; constant++) {
    bool passes = true;
    if (constant->read_count == 0 && !constant->test(constant->user, &(tt_point){{0}}, &passes, err)) return false;
    if (!passes)
      return tt_fail(err, TT_NOT_FOUND, "%s: the space is empty: this constraint rejects every configuration",
                     constant->label);
  }
  double calls = calls_allowed(tt_space_cartesian(space));
  for (uint64_t rest = all_params(space); rest;) {
    const uint64_t mask = linked(rest & -rest, constraints, count);
    tt_group *group = &space->groups[space->group_count++];
    tt_group_init(group, mask, space->value_counts, constraints, count);
    if (!tt_group_build(group, calls, err)) return false;
    calls = TT_MAX(calls - (double)group->calls, fewest_calls);
    rest &= ~mask;
  }
  return true;
}

tt_space *tt_space_new(const json_t *params, const tt_constraint *constraints, uint32_t count, tt_error *err) {
  tt_space *space = open_space(params, err);
  if (!space || build_groups(space, constraints, count, err)) return space;
  if (err->code == TT_NOT_FOUND) err->code = TT_BAD_INPUT;
  return discard(space);
}

tt_space *tt_space_of_points(const json_t *params, const tt_point *points, size_t count, tt_error *err) {
  tt_space *space = open_space(params, err);
  if (!space) return NULL;
  space->from_points = true;
  space->group_count = 1;
  tt_group_init(space->groups, all_params(space), space->value_counts, NULL, 0);
  for (size_t i = 0; i < count; i++) tt_group_add(space->groups, &points[i]);
  tt_group_seal(space->groups);
  return space;
}

static tt_space *filter(const tt_space *space, const tt_constraint *constraints, uint32_t count, tt_error *err) {
  tt_space *part = tt_space_of_points(space->source, NULL, 0, err);
  if (!part) return NULL;
  for (uint64_t index = 0, size = (uint64_t)tt_space_size(space); index < size; index++) {
    const tt_point point = tt_space_point(space, index);
    bool passes = true;
    for (uint32_t i = 0; i < count && passes; i++)
      if (!constraints[i].test(constraints[i].user, &point, &passes, err)) return discard(part);
    if (passes) tt_group_add(part->groups, &point);
  }
  tt_group_seal(part->groups);
  return part;
}

static tt_space *rebuild(const tt_space *space, const tt_constraint *more, uint32_t more_count, tt_error *err) {
  uint32_t count = more_count, at = 0;
  for (uint32_t g = 0; g < space->group_count; g++) count += space->groups[g].rule_count;
  tt_constraint *all = tt_alloc(count, sizeof *all);
  uint32_t(*reads)[TT_MAX_PARAMS] = tt_alloc(count, sizeof *reads);
  for (; at < more_count; at++) all[at] = more[at];
  for (const tt_group *group = space->groups; group < space->groups + space->group_count; group++)
    for (const tt_rule *rule = group->rules; rule < group->rules + group->rule_count; rule++, at++) {
      all[at] = rule->constraint;
      all[at].reads = reads[at];
      for (uint32_t i = 0; i < rule->constraint.read_count; i++) reads[at][i] = rule->reads[i];
    }
  tt_space *part = open_space(space->source, err);
  if (part && !build_groups(part, all, count, err)) part = discard(part);
  free(reads);
  free(all);
  return !part && err->code == TT_NOT_FOUND ? tt_space_of_points(space->source, NULL, 0, err) : part;
}

tt_space *tt_space_where(tt_space *space, const tt_constraint *constraints, uint32_t count, tt_error *err) {
  const bool small = space->from_points || (tt_space_enumerated(space) && tt_space_size(space) <= max_filtered);
  return small ? filter(space, constraints, count, err) : rebuild(space, constraints, count, err);
}

void tt_space_free(tt_space *space) {
  if (!space) return;
  for (uint32_t i = 0; i < space->group_count; i++) tt_group_free(&space->groups[i]);
  for (uint32_t i = 0; i < space->param_count; i++) {
    free(space->params[i].rank_of);
    free(space->params[i].at_rank);
  }
  json_decref(space->source);
  free(space->groups);
  free(space);
}

const json_t *tt_space_params(const tt_space *space) { return space->source; }
uint32_t tt_space_param_count(const tt_space *space) { return space->param_count; }
const char *tt_space_name(const tt_space *space, uint32_t param) { return space->params[param].name; }
uint32_t tt_space_value_count(const tt_space *space, uint32_t param) { return space->value_counts[param]; }
bool tt_space_numeric(const tt_space *space, uint32_t param) { return space->params[param].numeric; }

const json_t *tt_space_value(const tt_space *space, uint32_t param, uint32_t index) {
  return json_array_get(space->params[param].values, index);
}

uint32_t tt_space_rank(const tt_space *space, uint32_t param, uint32_t index) {
  return space->params[param].rank_of[index];
}

uint32_t tt_space_ranked(const tt_space *space, uint32_t param, uint32_t rank) {
  return space->params[param].at_rank[rank];
}

int32_t tt_space_value_index(const tt_space *space, uint32_t param, const json_t *value) {
  for (uint32_t i = 0; i < space->value_counts[param]; i++) {
    const json_t *other = tt_space_value(space, param, i);
    const bool mixed = json_is_number(value) && json_is_number(other) && json_typeof(value) != json_typeof(other);
    if (mixed ? json_number_value(value) == json_number_value(other) : json_equal(value, other)) return (int32_t)i;
  }
  return -1;
}

double tt_space_cartesian(const tt_space *space) {
  double product = 1;
  for (uint32_t i = 0; i < space->param_count; i++) product *= space->value_counts[i];
  return product;
}

double tt_space_size(const tt_space *space) {
  double product = 1;
  for (uint32_t i = 0; i < space->group_count; i++) product *= space->groups[i].size;
  return product;
}

bool tt_space_enumerated(const tt_space *space) {
  for (uint32_t i = 0; i < space->group_count; i++)
    if (!space->groups[i].listed) return false;
  return tt_space_size(space) <= max_numbered;
}

tt_point tt_space_point(const tt_space *space, uint64_t index) {
  tt_point point = {{0}};
  for (uint32_t i = space->group_count; i-- > 0;) {
    tt_group_point(&space->groups[i], index % space->groups[i].count, &point);
    index /= space->groups[i].count;
  }
  return point;
}

bool tt_space_index(const tt_space *space, const tt_point *point, uint64_t *index) {
  *index = 0;
  for (uint32_t i = 0; i < space->group_count; i++) {
    size_t within = 0;
    if (!tt_group_index(&space->groups[i], point, &within)) return false;
    *index = *index * space->groups[i].count + within;
  }
  return true;
}

bool tt_space_contains(tt_space *space, const tt_point *point) {
  for (uint32_t i = 0; i < space->group_count; i++)
    if (space->fault.code || !tt_group_contains(&space->groups[i], point, &space->fault)) return false;
  return true;
}

bool tt_space_sample(tt_space *space, tt_pcg *rng, tt_point *point) {
  *point = (tt_point){{0}};
  for (uint32_t i = 0; i < space->group_count; i++)
    if (!tt_group_sample(&space->groups[i], rng, point, &space->fault)) return false;
  return true;
}

double tt_space_sample_cost(const tt_space *space) {
  double sum = 1;
  for (uint32_t i = 0; i < space->group_count; i++) sum += space->groups[i].sample_cost;
  return sum;
}

tt_point *tt_space_neighbors(tt_space *space, const tt_point *point, uint32_t reach, size_t *count) {
  tt_point *found = NULL;
  size_t capacity = 0;
  *count = 0;
  for (uint32_t p = 0; p < space->param_count; p++) {
    const parameter *param = &space->params[p];
    const uint32_t own = param->rank_of[point->at[p]];
    const uint32_t span = param->numeric ? TT_MIN(reach, TT_MAX_VALUES) : TT_MAX_VALUES;
    tt_point other = *point;
    for (uint32_t rank = own - TT_MIN(own, span); rank <= own + span && rank < space->value_counts[p]; rank++) {
      other.at[p] = param->at_rank[rank];
      if (rank == own || !tt_space_contains(space, &other)) continue;
      found = tt_grow(found, &capacity, *count + 1, sizeof *found);
      found[(*count)++] = other;
    }
  }
  return found;
}

bool tt_space_check(const tt_space *space, tt_error *err) {
  if (space->fault.code) *err = space->fault;
  return !space->fault.code;
}

json_t *tt_space_config(const tt_space *space, const tt_point *point) {
  json_t *config = json_object();
  for (uint32_t i = 0; i < space->param_count; i++)
    json_object_set(config, space->params[i].name, (json_t *)tt_space_value(space, i, point->at[i]));
  return config;
}

static bool locate(const tt_space *space, const json_t *config, tt_point *point, tt_error *err) {
  const char *name = NULL;
  const json_t *value = NULL;
  json_object_foreach ((json_t *)config, name, value)
    if (!json_object_get(space->source, name)) return tt_fail(err, TT_NOT_FOUND, "'%s' is not a parameter", name);
  *point = (tt_point){{0}};
  for (uint32_t i = 0; i < space->param_count; i++) {
    name = space->params[i].name;
    value = json_object_get(config, name);
    if (!value) return tt_fail(err, TT_NOT_FOUND, "the parameter '%s' has no value", name);
    const int32_t index = tt_space_value_index(space, i, value);
    point->at[i] = (uint16_t)index;
    if (index >= 0) continue;
    char *text = tt_json_canonical(value);
    tt_error_set(err, TT_NOT_FOUND, "%s is not among the values of '%s'", text, name);
    free(text);
    return false;
  }
  return true;
}

bool tt_space_find(tt_space *space, const json_t *config, tt_point *point, tt_error *err) {
  if (!locate(space, config, point, err)) return false;
  if (tt_space_contains(space, point)) return true;
  if (!tt_space_check(space, err)) return false;
  for (uint32_t i = 0; i < space->group_count; i++) {
    const char *label = tt_group_objector(&space->groups[i], point);
    if (label) return tt_fail(err, TT_NOT_FOUND, "the constraint at %s rejects it", label);
  }
  return tt_fail(err, TT_NOT_FOUND, "it is not in the space");
}
