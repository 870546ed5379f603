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

void tt_suite(TCase *tests) {
  tcase_add_test(tests, matches_the_published_sequence);
  tcase_add_test(tests, shuffles_evenly);
}
