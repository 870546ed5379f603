/* Order statistics. They assume nothing about the noise, which on a GPU has heavy tails. */
#ifndef TT_STATS_SUMMARY_H
#define TT_STATS_SUMMARY_H

#include "base/json.h"

/* Samples in ascending order; there is at least one. */
typedef struct {
  double *values;
  size_t count;
} tt_sorted;

tt_sorted tt_sort_floats(const float *samples, size_t count);
tt_sorted tt_sort_doubles(const double *samples, size_t count);
void tt_sorted_free(tt_sorted *sorted);

/* Interpolated between neighbours, as NumPy does. */
double tt_percentile(const tt_sorted *sorted, double percent);
double tt_mean(const tt_sorted *sorted);
/* The narrowest pair of samples that holds the median with this confidence; with too few, the extremes. */
void tt_median_interval(const tt_sorted *sorted, double confidence, double *low, double *high);
double tt_median(const float *samples, size_t count);

/* Sets a result's time_ms, spread, interval and sample count, and the `percentiles` asked for, which may be NULL. */
void tt_summarize(const float *samples_ms, size_t count, const json_t *percentiles, json_t *result);

#endif
