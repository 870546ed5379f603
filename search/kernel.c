/* Features come from a parameter's values alone: names mean nothing. */
#include "search/kernel.h"

#include <math.h>

/* Prior weights, in a space of TYPICAL_PARAMS parameters. A parameter with an order is mostly a smooth trend, with some
 * roughness along it, something of its own at each value, and something shared by the powers of two. */
static const float weight_choice = 0.5f, weight_trend = 0.8f, weight_rough = 0.08f, weight_own = 0.08f,
                   weight_power = 0.08f;
enum { TYPICAL_PARAMS = 7, SQUARINGS = 5 };

static float *add_feature(tt_kernel *kernel, const tt_space *space, uint32_t param, float prior, bool smooth) {
  float *of_value = tt_alloc(tt_space_value_count(space, param), sizeof *of_value);
  kernel->weights[kernel->count] = prior;
  kernel->features[kernel->count++] = (tt_feature){param, of_value, prior, smooth};
  return of_value;
}

bool tt_is_power_of_two(double value) {
  int exponent = 0;
  return frexp(value, &exponent) == 0.5;
}

static double number_at(const tt_space *space, uint32_t param, uint32_t index) {
  return json_number_value(tt_space_value(space, param, index));
}

/* From 0 to 1: by ratio if all the values are positive, as sizes are, and else by rank. */
static float position(const tt_space *space, uint32_t param, uint32_t index) {
  const uint32_t last = tt_space_value_count(space, param) - 1;
  const double low = number_at(space, param, tt_space_ranked(space, param, 0));
  const double high = number_at(space, param, tt_space_ranked(space, param, last));
  if (low <= 0 || log(high) <= log(low)) return (float)tt_space_rank(space, param, index) / (float)last;
  return (float)((log(number_at(space, param, index)) - log(low)) / (log(high) - log(low)));
}

static void add_features(tt_kernel *kernel, const tt_space *space, uint32_t param, float scale) {
  const uint32_t count = tt_space_value_count(space, param);
  const bool ordered = count > 2 && tt_space_numeric(space, param);
  float *own = add_feature(kernel, space, param, scale * (ordered ? weight_own : weight_choice), false);
  for (uint32_t i = 0; i < count; i++) own[i] = (float)i;
  if (!ordered) return;
  float *trend = add_feature(kernel, space, param, scale * weight_trend, true);
  float *rough = add_feature(kernel, space, param, scale * weight_rough, false);
  uint32_t powers = 0;
  for (uint32_t i = 0; i < count; i++) {
    trend[i] = rough[i] = position(space, param, i);
    powers += tt_is_power_of_two(number_at(space, param, i));
  }
  if (powers < 2 || powers == count) return;
  float *power = add_feature(kernel, space, param, scale * weight_power, false);
  for (uint32_t i = 0; i < count; i++) power[i] = tt_is_power_of_two(number_at(space, param, i));
}

void tt_kernel_init(tt_kernel *kernel, const tt_space *space) {
  *kernel = (tt_kernel){.noise = TT_PRIOR_NOISE};
  uint32_t varied = 0;
  for (uint32_t p = 0; p < tt_space_param_count(space); p++) varied += tt_space_value_count(space, p) > 1;
  /* Where there are many parameters, each is likely to matter less. */
  const float scale = sqrtf(TYPICAL_PARAMS / (float)TT_MAX(varied, 4));
  for (uint32_t p = 0; p < tt_space_param_count(space); p++)
    if (tt_space_value_count(space, p) > 1) add_features(kernel, space, p, scale);
}

void tt_kernel_free(tt_kernel *kernel) {
  for (uint32_t i = 0; i < kernel->count; i++) free(kernel->features[i].of_value);
}

void tt_kernel_encode(const tt_kernel *kernel, const tt_point *point, tt_lanes *features, uint32_t lane) {
  for (uint32_t i = 0; i < kernel->count; i++)
    features[i].at[lane] = kernel->features[i].of_value[point->at[kernel->features[i].param]];
}

/* The likeness is (1 + distance / n) ^ -n for n = 2 ^ SQUARINGS: close to exp(-distance), and as valid a kernel. */
TT_VECTORISED void tt_kernel_apply(const tt_kernel *kernel, const tt_lanes *many, const tt_lanes *one, uint32_t lane,
                                   tt_lanes *out) {
  tt_lanes sum = {{0}};
  for (uint32_t i = 0; i < kernel->count; i++) {
    const float own = one[i].at[lane], weight = kernel->weights[i];
    const bool smooth = kernel->features[i].smooth;
    for (uint32_t l = 0; l < TT_LANES; l++) sum.at[l] += weight * tt_gap(many[i].at[l], own, smooth);
  }
  for (uint32_t l = 0; l < TT_LANES; l++) {
    float likeness = 1 / (1 + sum.at[l] / (1 << SQUARINGS));
    for (uint32_t i = 0; i < SQUARINGS; i++) likeness *= likeness;
    out->at[l] = likeness;
  }
}
