/* The stopping rules, on synthetic noise. */
#include <math.h>

#include "base/pcg.h"
#include "stats/rules.h"
#include "stats/summary.h"
#include "support/support.h"

typedef enum { JITTER, HEAVY_TAILS, DRIFT, COARSE_TIMER, NOISE_COUNT } noise;

/* A reading of `ms`, as the `moment`th sample on a card. */
static double observe(noise kind, double ms, uint32_t moment, tt_pcg *rng) {
  const double jittered = ms * (1 + 0.005 * tt_pcg_unit(rng));
  switch (kind) {
  case HEAVY_TAILS: return tt_pcg_unit(rng) < 0.1 ? jittered / (1 - tt_pcg_unit(rng)) : jittered;
  case DRIFT: return jittered * (1.05 + 0.05 * sin(moment / 150.0));
  case COARSE_TIMER: return floor(jittered / 1.024e-3 + tt_pcg_unit(rng)) * 1.024e-3;
  default: return jittered;
  }
}

static uint32_t race(noise kind, double ms, double bar_ms, tt_pcg *rng, bool *pruned) {
  float samples[256];
  for (uint32_t count = 0;;) {
    const tt_race_step step = tt_race(samples, count, ms, bar_ms, 32e-6);
    *pruned = step.pruned;
    if (!step.more) return count;
    ck_assert_uint_le(count + step.more, TT_COUNT(samples));
    for (uint32_t i = 0; i < step.more; i++, count++) samples[count] = (float)observe(kind, ms, count, rng);
  }
}

START_TEST(a_race_never_prunes_a_better_candidate) {
  tt_pcg rng = tt_pcg_seed(1, (uint64_t)_i);
  const double bar_ms = _i == DRIFT ? 0.105 : 0.1;
  uint32_t pruned_count = 0;
  for (uint32_t trial = 0; trial < 500; trial++) {
    bool pruned = false;
    race((noise)_i, 0.099, bar_ms, &rng, &pruned);
    pruned_count += pruned;
  }
  ck_assert_uint_le(pruned_count, _i == HEAVY_TAILS ? 1 : 0);
}
END_TEST

START_TEST(a_race_drops_a_slow_candidate_at_once) {
  tt_pcg rng = tt_pcg_seed(2, (uint64_t)_i);
  bool pruned = false;
  ck_assert_uint_eq(race((noise)_i, 0.13, 0.1, &rng, &pruned), 3);
  ck_assert(pruned);
  ck_assert_uint_eq(race((noise)_i, 200, 100, &rng, &pruned), 1);
  ck_assert(pruned);
}
END_TEST

START_TEST(a_race_with_no_bar_ends_in_bounded_time) {
  tt_pcg rng = tt_pcg_seed(3, (uint64_t)_i);
  for (int power = -3; power <= 3; power++) {
    const double ms = 2 * pow(10, power);
    bool pruned = true;
    const uint32_t count = race((noise)_i, ms, INFINITY, &rng, &pruned);
    ck_assert(!pruned && count >= 3 && count <= 96);
    ck_assert(count <= 5 || count * ms <= 30);
  }
}
END_TEST

START_TEST(a_sustained_race_takes_two_graphs_of_the_slow_and_five_of_the_rest) {
  const float graphs[] = {0.13F, 0.104F, 0.104F, 0.104F, 0.104F};
  ck_assert_uint_eq(tt_race_sustained(graphs, 0, 1.5, 0.1).more, 2);
  ck_assert(tt_race_sustained(graphs, 2, 1.5, 0.09).pruned);
  const tt_race_step close = tt_race_sustained(graphs, 2, 1.5, 0.1), done = tt_race_sustained(graphs, 5, 1.5, 0.1);
  ck_assert(!close.pruned && close.more == 3 && !done.pruned && !done.more);
  /* A graph of one long run is taken once, and then twice more. */
  ck_assert_uint_eq(tt_race_sustained(graphs, 0, 200, INFINITY).more, 1);
  ck_assert_uint_eq(tt_race_sustained(graphs, 1, 200, INFINITY).more, 2);
}
END_TEST

enum { CANDIDATES = 8, MOST_ROUNDS = 600 };

/* Runs a final in which candidate `fast` takes `ratio` of the others' time. Returns the rounds that it took. */
static uint32_t final(noise kind, uint32_t fast, double ratio, tt_pcg *rng, tt_standing *standings, uint32_t *ranking) {
  static double scores[CANDIDATES][MOST_ROUNDS];
  const double *rows[CANDIDATES];
  uint32_t order[CANDIDATES], rounds = 0;
  for (uint32_t e = 0; e < CANDIDATES; e++) rows[e] = scores[e], order[e] = e;
  for (uint32_t goal = 2 * TT_ROUNDS_TO_SETTLE; goal <= MOST_ROUNDS; goal *= 2) {
    for (; rounds < goal; rounds++) {
      tt_pcg_shuffle(rng, order, CANDIDATES);
      for (uint32_t i = 0; i < CANDIDATES; i++)
        scores[order[i]][rounds] = observe(kind, order[i] == fast ? 0.1 * ratio : 0.1, rounds * CANDIDATES + i, rng);
    }
    if (tt_judge_final(rows, CANDIDATES, rounds, 32e-6, standings, ranking)) break;
  }
  return rounds;
}

START_TEST(a_final_finds_one_percent) {
  tt_pcg rng = tt_pcg_seed(4, (uint64_t)_i);
  for (uint32_t trial = 0; trial < 100; trial++) {
    tt_standing standings[CANDIDATES];
    uint32_t ranking[CANDIDATES];
    const uint32_t fast = trial % CANDIDATES;
    ck_assert_uint_le(final((noise)_i, fast, 0.99, &rng, standings, ranking), 288);
    ck_assert_uint_eq(ranking[0], fast);
    for (uint32_t e = 0; e < CANDIDATES; e++) ck_assert_int_eq(standings[e], e == fast ? TT_LEADS : TT_BEHIND);
  }
}
END_TEST

START_TEST(a_final_calls_equals_tied) {
  tt_pcg rng = tt_pcg_seed(5, (uint64_t)_i);
  uint32_t behind = 0;
  for (uint32_t trial = 0; trial < 100; trial++) {
    tt_standing standings[CANDIDATES];
    uint32_t ranking[CANDIDATES];
    final((noise)_i, 0, 1, &rng, standings, ranking);
    for (uint32_t e = 0; e < CANDIDATES; e++) behind += standings[e] == TT_BEHIND;
  }
  ck_assert_uint_eq(behind, 0);
}
END_TEST

START_TEST(a_final_ranks_negative_scores) {
  double high[TT_ROUNDS_TO_SETTLE], low[TT_ROUNDS_TO_SETTLE];
  for (uint32_t i = 0; i < TT_ROUNDS_TO_SETTLE; i++) high[i] = -700, low[i] = -720;
  tt_standing standings[2];
  uint32_t ranking[2];
  ck_assert(tt_judge_final((const double *[]){high, low}, 2, TT_ROUNDS_TO_SETTLE, 0, standings, ranking));
  ck_assert(ranking[0] == 1 && standings[0] == TT_BEHIND);
}
END_TEST

/* The clock drops by 4% in the middle of the middle round, so the plain medians put a gain of 1.02 at 1.06. */
START_TEST(paces_take_a_step_of_the_clock_out_of_a_gain) {
  const double first[] = {100, 100, 100, 104, 104}, second[] = {102, 102, 106.08, 106.08, 106.08};
  double paces[5], own[2][5];
  tt_round_paces((const double *[]){first, second}, 2, 5, paces);
  ck_assert_double_eq_tol(paces[2], 1, 1e-12);
  ck_assert_double_eq_tol(paces[4] / paces[0], 1.04, 1e-12);
  for (uint32_t round = 0; round < 5; round++) {
    own[0][round] = first[round] / paces[round];
    own[1][round] = second[round] / paces[round];
  }
  tt_sorted sorted[] = {tt_sort_doubles(own[0], 5), tt_sort_doubles(own[1], 5)};
  ck_assert_double_eq_tol(tt_percentile(&sorted[1], 50) / tt_percentile(&sorted[0], 50), 1.02, 1e-12);
  tt_sorted_free(&sorted[0]);
  tt_sorted_free(&sorted[1]);
}
END_TEST

START_TEST(runs_are_counted_from_time) {
  ck_assert_uint_eq(tt_runs_for(100, 0.4, 5, 1000), 250);
  ck_assert_uint_eq(tt_runs_for(100, 400, 5, 1000), 5);
  ck_assert_uint_eq(tt_runs_for(100, 0, 5, 1000), 1000);
  ck_assert_uint_eq(tt_runs_for(100, INFINITY, 5, 1000), 5);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_loop_test(tests, a_race_never_prunes_a_better_candidate, 0, NOISE_COUNT);
  tcase_add_loop_test(tests, a_race_drops_a_slow_candidate_at_once, 0, NOISE_COUNT);
  tcase_add_loop_test(tests, a_race_with_no_bar_ends_in_bounded_time, 0, NOISE_COUNT);
  tcase_add_test(tests, a_sustained_race_takes_two_graphs_of_the_slow_and_five_of_the_rest);
  tcase_add_loop_test(tests, a_final_finds_one_percent, 0, NOISE_COUNT);
  tcase_add_loop_test(tests, a_final_calls_equals_tied, 0, NOISE_COUNT);
  tcase_add_test(tests, a_final_ranks_negative_scores);
  tcase_add_test(tests, paces_take_a_step_of_the_clock_out_of_a_gain);
  tcase_add_test(tests, runs_are_counted_from_time);
}
