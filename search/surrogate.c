/* Which trials the process learns from, what it is taught about them, and when it is refitted. */
#include "search/surrogate.h"

#include <math.h>
#include <string.h>

enum { KEPT_BEST = 96, KEPT_RECENT = 96, KEPT_RANDOM = 64, MIN_FITTED = 12, MAX_FITTED = 192 };
/* A refit is due when the results have grown by a fifth, within these bounds. */
enum { FEWEST_NEWS = 4, MOST_NEWS = 128 };

/* Scores past this quantile are all alike, as failures are: how slow a slow kernel is says little about fast ones. */
static const double clip_quantile = 0.75;
/* Of a score's rank in its target. It keeps apart near-equal scores at the top. */
static const double rank_weight = 0.5;
/* Kernels' times have narrower peaks than a Gaussian process expects, so it is made less sure. */
static const float doubt = 1.45f;

void tt_surrogate_init(tt_surrogate *gp, const tt_space *space) {
  tt_covariance_init(&gp->cov, space);
  gp->features = tt_alloc(tt_block_of(&gp->cov, TT_MAX_ROWS), sizeof(tt_lanes));
}

void tt_surrogate_free(tt_surrogate *gp) {
  tt_covariance_free(&gp->cov);
  free(gp->features);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* From 0 at `low` to 1 at `high`. Positive scores are compared as rates, which is what maximised ones already are. */
static double scale_score(double score, double low, double high) {
  return low > 0 ? (1 - low / score) / (1 - low / high) : (score / 2 - low / 2) / (high / 2 - low / 2);
}

static uint32_t count_below(const double *sorted, uint32_t count, double score) {
  uint32_t low = 0;
  while (low < count) {
    const uint32_t middle = (low + count) / 2;
    if (sorted[middle] < score) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

static void standardise(double *values, uint32_t count) {
  double mean = 0, variance = 1e-12;
  for (uint32_t i = 0; i < count; i++) mean += values[i] / count;
  for (uint32_t i = 0; i < count; i++) variance += (values[i] - mean) * (values[i] - mean) / count;
  for (uint32_t i = 0; i < count; i++) values[i] = (values[i] - mean) / sqrt(variance);
}

/* Turns scores, which are infinite for failures, into targets with a mean of 0 and a spread of 1. */
static void make_targets(double *scores, uint32_t count) {
  double sorted[TT_MAX_ROWS] = {0};
  uint32_t timed = 0;
  for (uint32_t i = 0; i < count; i++)
    if (isfinite(scores[i])) sorted[timed++] = scores[i];
  qsort(sorted, timed, sizeof *sorted, ascending);
  uint32_t cut = timed ? TT_MIN((uint32_t)lround(clip_quantile * timed), timed - 1) : 0;
  while (cut + 1 < timed && sorted[cut] == sorted[0]) cut++;
  const double low = sorted[0], high = sorted[cut];
  const bool varied = isfinite(scale_score(high, low, high)) && cut > 0;
  for (uint32_t i = 0; i < count; i++) {
    const double score = fmin(scores[i], high);
    scores[i] = varied ? scale_score(score, low, high) + rank_weight * count_below(sorted, cut, score) / cut
                       : !isfinite(scores[i]);
  }
  standardise(scores, count);
}

static void set_row(tt_surrogate *gp, const tt_search *search, uint32_t row, uint32_t trial) {
  gp->trial[row] = trial;
  tt_covariance_encode(&gp->cov, &search->trials[trial].point, &gp->features[tt_block_of(&gp->cov, row)],
                       row % TT_LANES);
}

static int by_score(const void *a, const void *b, void *trials) {
  const uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
  const int order = ascending(&((const tt_visit *)trials)[i].score, &((const tt_visit *)trials)[j].score);
  return order ? order : (i > j) - (i < j);
}

/* Puts the trials to learn from at the front of `order`: the best, the latest, and some of the rest. */
static uint32_t choose_trials(tt_search *search, uint32_t *order) {
  const uint32_t count = search->trial_count;
  for (uint32_t i = 0; i < count; i++) order[i] = count - 1 - i;
  if (count <= KEPT_RECENT + KEPT_BEST + KEPT_RANDOM) return count;
  qsort_r(order + KEPT_RECENT, count - KEPT_RECENT, sizeof *order, by_score, search->trials);
  tt_pcg_shuffle(&search->rng, order + KEPT_RECENT + KEPT_BEST, count - KEPT_RECENT - KEPT_BEST);
  return KEPT_RECENT + KEPT_BEST + KEPT_RANDOM;
}

/* Told trials come first, in random order, so that a fit to the leading rows sees a fair share. */
static uint32_t restart(tt_surrogate *gp, tt_search *search) {
  uint32_t *order = tt_alloc(search->trial_count, sizeof *order), rows = 0;
  const uint32_t count = choose_trials(search, order);
  tt_pcg_shuffle(&search->rng, order, count);
  double targets[TT_MAX_ROWS];
  for (uint32_t i = 0; i < count; i++) {
    if (!search->trials[order[i]].told) continue;
    targets[rows] = search->trials[order[i]].score;
    set_row(gp, search, rows++, order[i]);
  }
  make_targets(targets, rows);
  if (rows >= MIN_FITTED) tt_covariance_fit(&gp->cov, gp->features, targets, TT_MIN(rows, MAX_FITTED));
  for (uint32_t i = 0; i < count; i++)
    if (!search->trials[order[i]].told) set_row(gp, search, rows++, order[i]);
  free(order);
  gp->told_at_fit = search->told_count;
  gp->trials_seen = search->trial_count;
  gp->factor.rows = 0;
  return rows;
}

static float dot(const float *a, const float *b, uint32_t first, uint32_t end) {
  float sum = 0;
  for (uint32_t i = first; i < end; i++) sum += a[i] * b[i];
  return sum;
}

static void remove_component(float *vector, const float *unit, uint32_t first, uint32_t end) {
  const float along = dot(vector, unit, first, end);
  for (uint32_t i = first; i < end; i++) vector[i] -= along * unit[i];
}

/* A pending row stands at the mean that the told rows predict for it. That is the target which makes `whitened`
 * shortest, so the direction in which each pending target moves `whitened` is projected out. */
static void settle_pending(tt_surrogate *gp, const uint32_t *pending, uint32_t count, uint32_t end) {
  float(*units)[TT_MAX_ROWS] = tt_alloc(count, sizeof *units);
  for (uint32_t i = count; i-- > 0;) {
    const uint32_t first = pending[i];
    float *unit = units[i];
    for (uint32_t row = first; row < end; row++) {
      const float *lower = gp->factor.lower[row];
      unit[row] = ((float)(row == first) - dot(lower, unit, first, row)) / lower[row];
    }
    for (uint32_t later = i + 1; later < count; later++) remove_component(unit, units[later], pending[later], end);
    const float length = sqrtf(dot(unit, unit, first, end));
    for (uint32_t row = first; row < end; row++) unit[row] /= length;
    remove_component(gp->whitened, unit, first, end);
  }
  free(units);
}

static void whiten(tt_surrogate *gp, const tt_search *search) {
  double targets[TT_MAX_ROWS];
  uint32_t pending[TT_MAX_ROWS], told = 0, waiting = 0, end = 0;
  for (uint32_t row = 0; row < gp->factor.rows; row++) {
    const tt_visit *trial = &search->trials[gp->trial[row]];
    if (trial->told) targets[told++] = trial->score, end = row + 1;
  }
  make_targets(targets, told);
  memset(gp->whitened, 0, sizeof gp->whitened);
  for (uint32_t row = 0; row < end; row++) {
    const float *lower = gp->factor.lower[row];
    if (search->trials[gp->trial[row]].told) {
      gp->whitened[row] = ((float)targets[row - waiting] - dot(lower, gp->whitened, 0, row)) / lower[row];
    } else {
      pending[waiting++] = row;
    }
  }
  settle_pending(gp, pending, waiting, end);
  gp->signal = doubt * sqrtf(dot(gp->whitened, gp->whitened, 0, end) / (float)TT_MAX(told, 1) + 1e-6f);
  gp->best = 0;
  for (uint32_t i = 0; i < told; i++) gp->best = fminf(gp->best, (float)targets[i]);
}

bool tt_surrogate_update(tt_surrogate *gp, tt_search *search) {
  uint32_t rows = gp->factor.rows;
  const uint32_t news = search->told_count - gp->told_at_fit;
  const bool anew = rows == 0 || rows + search->trial_count - gp->trials_seen > TT_MAX_ROWS ||
                    news >= TT_MIN(TT_MAX(FEWEST_NEWS, gp->told_at_fit / 5), MOST_NEWS);
  if (anew) rows = restart(gp, search);
  while (gp->trials_seen < search->trial_count) set_row(gp, search, rows++, gp->trials_seen++);
  tt_factor_grow(&gp->factor, &gp->cov, gp->features, rows);
  if (anew || gp->told_seen != search->told_count) whiten(gp, search);
  gp->told_seen = search->told_count;
  return anew;
}
