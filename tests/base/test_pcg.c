/* pcg32. */
#include "base/pcg.h"
#include "support/support.h"

START_TEST(matches_the_published_sequence) {
  const uint32_t want[] = {0xa15c02b7, 0x7b47f409, 0xba1d3330, 0x83d2f293, 0xbfa4784b, 0xcbed606e};
  tt_pcg rng = tt_pcg_seed(42, 54);
  for (size_t i = 0; i < TT_COUNT(want); i++) ck_assert_uint_eq(tt_pcg_next(&rng), want[i]);
}
END_TEST

START_TEST(shuffles_evenly) {
  tt_pcg rng = tt_pcg_seed(1, 2);
  uint32_t first[4] = {0};
  for (int round = 0; round < 8000; round++) {
    uint32_t items[] = {0, 1, 2, 3};
    tt_pcg_shuffle(&rng, items, 4);
    first[items[0]]++;
  }
  for (int i = 0; i < 4; i++) ck_assert_double_eq_tol(first[i], 2000, 150);
}
END_TEST

START_TEST(a_permutation_gives_each_item_once) {
  tt_pcg rng = tt_pcg_seed(5, 5);
  for (uint64_t count = 1; count < 5000; count += 1 + tt_pcg_below(&rng, count)) {
    bool seen[5000] = {0};
    uint64_t distinct = 0;
    for (uint64_t place = 0; place < count; place++) {
      const uint64_t item = tt_pcg_permute(rng, count, place);
      distinct += item < count && !seen[item];
      seen[item % count] = true;
    }
    ck_assert_uint_eq(distinct, count);
  }
  ck_assert_uint_gt(tt_pcg_permute(rng, UINT64_MAX, 0), UINT32_MAX);
}
END_TEST

/* Chi-squared over the 90 possible first two items has a mean of 89 and a deviation of 13. */
START_TEST(permutations_start_with_any_two_items_alike) {
  enum { ITEMS = 10, EACH = 100 };
  double counts[ITEMS][ITEMS] = {{0}}, chi_squared = 0;
  for (uint32_t seed = 0; seed < EACH * ITEMS * (ITEMS - 1); seed++) {
    const tt_pcg key = tt_pcg_seed(seed, 1);
    counts[tt_pcg_permute(key, ITEMS, 0)][tt_pcg_permute(key, ITEMS, 1)]++;
  }
  for (uint32_t a = 0; a < ITEMS; a++)
    for (uint32_t b = 0; b < ITEMS; b++)
      chi_squared += a == b ? 0 : (counts[a][b] - EACH) * (counts[a][b] - EACH) / EACH;
  ck_assert_double_lt(chi_squared, 130);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, a_permutation_gives_each_item_once);
  tcase_add_test(tests, permutations_start_with_any_two_items_alike);
  tcase_add_test(tests, matches_the_published_sequence);
  tcase_add_test(tests, shuffles_evenly);
}
