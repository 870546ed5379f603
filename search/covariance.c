/* Features come from a parameter's values alone: names mean nothing. */
#include "search/covariance.h"

#include <math.h>

/* Prior weights, in a space of TYPICAL_PARAMS parameters. A parameter with an order is mostly a smooth trend, with some
 * roughness along it, something of its own at each value, and something shared by the powers of two. */
static const float weight_choice = 0.5f, weight_trend = 0.8f, weight_rough = 0.08f, weight_own = 0.08f,
                   weight_power = 0.08f;
enum { TYPICAL_PARAMS = 7, SQUARINGS = 5 };

static float *add_feature(tt_covariance *cov, const tt_space *space, uint32_t param, float prior, bool smooth) {
  float *of_value = tt_alloc(tt_space_value_count(space, param), sizeof *of_value);
  cov->weights[cov->count] = prior;
  cov->features[cov->count++] = (tt_feature){param, of_value, prior, smooth};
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

static void add_features(tt_covariance *cov, const tt_space *space, uint32_t param, float scale) {
  const uint32_t count = tt_space_value_count(space, param);
  const bool ordered = count > 2 && tt_space_numeric(space, param);
  float *own = add_feature(cov, space, param, scale * (ordered ? weight_own : weight_choice), false);
  for (uint32_t i = 0; i < count; i++) own[i] = (float)i;
  if (!ordered) return;
  float *trend = add_feature(cov, space, param, scale * weight_trend, true);
  float *rough = add_feature(cov, space, param, scale * weight_rough, false);
  uint32_t powers = 0;
  for (uint32_t i = 0; i < count; i++) {
    trend[i] = rough[i] = position(space, param, i);
    powers += tt_is_power_of_two(number_at(space, param, i));
  }
  if (powers < 2 || powers == count) return;
  float *power = add_feature(cov, space, param, scale * weight_power, false);
  for (uint32_t i = 0; i < count; i++) power[i] = tt_is_power_of_two(number_at(space, param, i));
}

void tt_covariance_init(tt_covariance *cov, const tt_space *space) {
  *cov = (tt_covariance){.noise = TT_PRIOR_NOISE};
  uint32_t varied = 0;
  for (uint32_t p = 0; p < tt_space_param_count(space); p++) varied += tt_space_value_count(space, p) > 1;
  /* Where there are many parameters, each is likely to matter less. */
  const float scale = sqrtf(TYPICAL_PARAMS / (float)TT_MAX(varied, 4));
  for (uint32_t p = 0; p < tt_space_param_count(space); p++)
    if (tt_space_value_count(space, p) > 1) add_features(cov, space, p, scale);
}

void tt_covariance_free(tt_covariance *cov) {
  for (uint32_t i = 0; i < cov->count; i++) free(cov->features[i].of_value);
}

void tt_covariance_encode(const tt_covariance *cov, const tt_point *point, tt_lanes *features, uint32_t lane) {
  for (uint32_t i = 0; i < cov->count; i++)
    features[i].at[lane] = cov->features[i].of_value[point->at[cov->features[i].param]];
}

/* The likeness is (1 + distance / n) ^ -n for n = 2 ^ SQUARINGS: close to exp(-distance), and as valid. */
TT_VECTORISED void tt_covariance_apply(const tt_covariance *cov, const tt_lanes *many, const tt_lanes *one,
                                       uint32_t lane, tt_lanes *out) {
  tt_lanes sum = {{0}};
  for (uint32_t i = 0; i < cov->count; i++) {
    const float own = one[i].at[lane], weight = cov->weights[i];
    const bool smooth = cov->features[i].smooth;
    for (uint32_t l = 0; l < TT_LANES; l++) sum.at[l] += weight * tt_gap(many[i].at[l], own, smooth);
  }
  for (uint32_t l = 0; l < TT_LANES; l++) {
    float likeness = 1 / (1 + sum.at[l] / (1 << SQUARINGS));
    for (uint32_t i = 0; i < SQUARINGS; i++) likeness *= likeness;
    out->at[l] = likeness;
  }
}
