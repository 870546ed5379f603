/* Order statistics. */
#include <math.h>

#include "base/pcg.h"
#include "stats/summary.h"
#include "support/support.h"

START_TEST(percentiles_interpolate) {
  const float samples[] = {4, 1, 3, 2, 10};
  json_t *result = tt_parse("{}");
  tt_summarize(samples, TT_COUNT(samples), tt_parse("[0, 99.5]"), result);
  ck_assert_double_eq(tt_json_real(result, "time_ms", 0), 3);
  ck_assert_double_eq(tt_json_real(result, "p20_ms", 0), 1.8);
  ck_assert_double_eq(tt_json_real(result, "p80_ms", 0), 5.2);
  ck_assert_double_eq(tt_json_real(result, "mean_ms", 0), 4);
  ck_assert_double_eq(tt_json_real(result, "min_ms", 0), 1);
  ck_assert(json_equal(tt_at(result, "percentiles"), tt_parse("{\"0\": 1.0, \"99.5\": 9.88}")));
}
END_TEST

/* The ranks are those of the binomial tables. */
START_TEST(the_interval_has_the_tabled_ranks) {
  static const struct {
    size_t count;
    double confidence, low, high;
  } rows[] = {{1, 0.95, 1, 1},     {5, 0.95, 1, 5},   {9, 0.95, 2, 8},          {20, 0.95, 6, 15},
              {100, 0.95, 40, 61}, {20, 0.99, 4, 17}, {10000, 0.95, 4902, 5099}};
  static double ranks[10000];
  for (size_t i = 0; i < TT_COUNT(ranks); i++) ranks[i] = (double)i + 1;
  double low = 0, high = 0;
  tt_median_interval(&(tt_sorted){ranks, rows[_i].count}, rows[_i].confidence, &low, &high);
  ck_assert_double_eq(low, rows[_i].low);
  ck_assert_double_eq(high, rows[_i].high);
}
END_TEST

START_TEST(the_interval_covers_the_median_under_heavy_tails) {
  tt_pcg rng = tt_pcg_seed(7, 7);
  uint32_t covered = 0;
  for (uint32_t trial = 0; trial < 2000; trial++) {
    double samples[25], low = 0, high = 0;
    for (size_t i = 0; i < TT_COUNT(samples); i++)
      samples[i] = 1 / (1 - tt_pcg_unit(&rng)); /* Pareto: median 2, no mean */
    tt_sorted sorted = tt_sort_doubles(samples, TT_COUNT(samples));
    tt_median_interval(&sorted, 0.95, &low, &high);
    tt_sorted_free(&sorted);
    covered += low <= 2 && 2 <= high;
  }
  ck_assert_double_eq_tol(covered / 2000.0, 0.957, 0.015);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, percentiles_interpolate);
  tcase_add_loop_test(tests, the_interval_has_the_tabled_ranks, 0, 7);
  tcase_add_test(tests, the_interval_covers_the_median_under_heavy_tails);
}
