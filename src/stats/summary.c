/* Order statistics. */
#include "stats/summary.h"

#include <math.h>
#include <stdio.h>

static int ascending(const void *a, const void *b) {
  const double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

tt_sorted tt_sort_floats(const float *samples, size_t count) {
  const tt_sorted sorted = {tt_alloc(count, sizeof(double)), count};
  for (size_t i = 0; i < count; i++) sorted.values[i] = samples[i];
  qsort(sorted.values, count, sizeof(double), ascending);
  return sorted;
}

tt_sorted tt_sort_doubles(const double *samples, size_t count) {
  const tt_sorted sorted = {tt_memdup(samples, count * sizeof(double)), count};
  qsort(sorted.values, count, sizeof(double), ascending);
  return sorted;
}

void tt_sorted_free(tt_sorted *sorted) {
  free(sorted->values);
  *sorted = (tt_sorted){0};
}

double tt_percentile(const tt_sorted *sorted, double percent) {
  const double place = fmin(fmax(percent, 0), 100) / 100 * (double)(sorted->count - 1);
  const size_t below = (size_t)place, above = TT_MIN(below + 1, sorted->count - 1);
  return sorted->values[below] + (place - (double)below) * (sorted->values[above] - sorted->values[below]);
}

double tt_mean(const tt_sorted *sorted) {
  double sum = 0;
  for (size_t i = 0; i < sorted->count; i++) sum += sorted->values[i];
  return sum / (double)sorted->count;
}

/* The number of samples below the median is binomial, so each tail of that distribution gives one end. */
void tt_median_interval(const tt_sorted *sorted, double confidence, double *low, double *high) {
  const size_t n = sorted->count;
  double log_chance = -(double)n * M_LN2, tail = exp(log_chance);
  size_t dropped = 0;
  while (2 * (dropped + 1) < n) {
    log_chance += log((double)(n - dropped) / (double)(dropped + 1));
    tail += exp(log_chance);
    if (2 * tail > 1 - confidence) break;
    dropped++;
  }
  *low = sorted->values[dropped];
  *high = sorted->values[n - 1 - dropped];
}

double tt_median(const float *samples, size_t count) {
  tt_sorted sorted = tt_sort_floats(samples, count);
  const double median = tt_percentile(&sorted, 50);
  tt_sorted_free(&sorted);
  return median;
}

/* Samples are floats: more digits than theirs would be noise. */
static void set_time(json_t *object, const char *key, double value) {
  char text[32];
  snprintf(text, sizeof text, "%.7g", value);
  tt_json_set_real(object, key, strtod(text, NULL));
}

void tt_summarize(const float *samples_ms, size_t count, const json_t *percentiles, json_t *result) {
  tt_sorted sorted = tt_sort_floats(samples_ms, count);
  double low = 0, high = 0;
  tt_median_interval(&sorted, 0.95, &low, &high);
  set_time(result, "time_ms", tt_percentile(&sorted, 50));
  set_time(result, "p20_ms", tt_percentile(&sorted, 20));
  set_time(result, "p80_ms", tt_percentile(&sorted, 80));
  set_time(result, "min_ms", sorted.values[0]);
  set_time(result, "mean_ms", tt_mean(&sorted));
  set_time(result, "ci_low_ms", low);
  set_time(result, "ci_high_ms", high);
  tt_json_set_int(result, "samples", (int64_t)count);
  json_object_del(result, "percentiles");
  for (size_t i = 0; i < json_array_size(percentiles); i++) {
    const double percent = json_number_value(json_array_get(percentiles, i));
    char key[32];
    snprintf(key, sizeof key, "%g", percent);
    set_time(tt_json_object_at(result, "percentiles"), key, tt_percentile(&sorted, percent));
  }
  tt_sorted_free(&sorted);
}
