/* The stopping rules. */
#include "stats/rules.h"

#include <math.h>

#include "stats/summary.h"

uint32_t tt_runs_for(double time_ms, double run_ms, uint32_t fewest, uint32_t most) {
  return (uint32_t)fmin(fmax(round(time_ms / fmax(run_ms, 1e-6)), fewest), most);
}

/* From one moment to the next, the cost of a launch moves by up to about this. */
static const double JITTER_MS = 0.0011;
/* A race only shortlists for the final, so a contender needs no more time, samples or precision than this. */
static const double RACE_MS = 25, SLOW_RUN_MS = 5, PRECISION = 0.004;
enum { ENOUGH_SAMPLES = 9, MOST_SAMPLES = 96 };

/* Noise only adds time, so even one sample is evidence. The allowance is for what few samples cannot show, such as
 * clocks that are still rising, and shrinks from 52% to 2%. */
static bool clearly_behind(double low_ms, uint32_t count, double bar_ms) {
  return low_ms > bar_ms * (1.02 + 0.5 / count) + JITTER_MS;
}

tt_race_step tt_race(const float *samples_ms, uint32_t count, double guess_ms, double bar_ms, double tick_ms) {
  if (count == 0) return (tt_race_step){false, guess_ms > SLOW_RUN_MS ? 1 : 3};
  tt_sorted sorted = tt_sort_floats(samples_ms, count);
  double low = 0, high = 0;
  tt_median_interval(&sorted, 0.95, &low, &high);
  const double median = tt_percentile(&sorted, 50);
  tt_sorted_free(&sorted);
  if (clearly_behind(low, count, bar_ms)) return (tt_race_step){true, 0};
  const uint32_t most = tt_runs_for(RACE_MS, median, median > RACE_MS ? 3 : 5, MOST_SAMPLES);
  /* Under a coarse tick, samples that all agree may still be half a tick out; enough of them average that down to 1%.
   */
  const double needed = fmax(ENOUGH_SAMPLES, tt_tick_is_coarse(tick_ms, median) ? pow(50 * tick_ms / median, 2) : 0);
  if (count >= most || (count >= needed && high - low <= PRECISION * median)) return (tt_race_step){false, 0};
  return (tt_race_step){false, TT_MIN(TT_MAX(count, 2), most - count)};
}

/* A graph's time repeats closely, and what does move it is the clock, which only a final gives time to settle. */
static const double SUSTAINED_REACH = 1.05;
enum { FIRST_GRAPHS = 2, MOST_GRAPHS = 5 };

tt_race_step tt_race_sustained(const float *samples_ms, uint32_t count, double guess_ms, double bar_ms) {
  if (count == 0) return (tt_race_step){false, guess_ms > SLOW_RUN_MS ? 1 : FIRST_GRAPHS};
  double least_ms = INFINITY;
  for (uint32_t i = 0; i < count; i++) least_ms = fmin(least_ms, samples_ms[i]);
  if (least_ms > SUSTAINED_REACH * bar_ms) return (tt_race_step){true, 0};
  const uint32_t most = tt_runs_for(RACE_MS, guess_ms, 3, MOST_GRAPHS);
  return (tt_race_step){false, most - TT_MIN(count, most)};
}

enum { ROUNDS_A_BLOCK = 8 };
static const double TIE = 0.002;
/* The confidence is high, because a final looks many times at many pairs. */
static const double CONFIDENCE = 0.99;

static tt_standing compare(const double *own, const double *leader, uint32_t rounds, double margin) {
  double *gaps = tt_alloc(rounds, sizeof *gaps), low = 0, high = 0;
  for (uint32_t round = 0; round < rounds; round++) gaps[round] = own[round] - leader[round];
  tt_sorted sorted = tt_sort_doubles(gaps, rounds);
  tt_median_interval(&sorted, CONFIDENCE, &low, &high);
  tt_sorted_free(&sorted);
  free(gaps);
  if (low > margin) return TT_BEHIND;
  return rounds >= TT_ROUNDS_TO_SETTLE && low >= -2 * margin && high <= 2 * margin ? TT_TIED : TT_OPEN;
}

static double median_of(const double *values, uint32_t count) {
  tt_sorted sorted = tt_sort_doubles(values, count);
  const double median = tt_percentile(&sorted, 50);
  tt_sorted_free(&sorted);
  return median;
}

/* Each round's level is the mean of the middle half of its scores. */
static void find_levels(const double *const *scores, uint32_t candidates, uint32_t rounds, double *levels) {
  double *values = tt_alloc(candidates, sizeof *values);
  for (uint32_t round = 0; round < rounds; round++) {
    for (uint32_t c = 0; c < candidates; c++) values[c] = scores[c][round];
    tt_sorted sorted = tt_sort_doubles(values, candidates);
    levels[round] = tt_mean(&(tt_sorted){sorted.values + candidates / 4, candidates - 2 * (candidates / 4)});
    tt_sorted_free(&sorted);
  }
  free(values);
}

void tt_round_paces(const double *const *times, uint32_t candidates, uint32_t rounds, double *paces) {
  find_levels(times, candidates, rounds, paces);
  const double usual = median_of(paces, rounds);
  for (uint32_t round = 0; round < rounds; round++) paces[round] /= usual;
}

/* Ranks by each candidate's median distance from its round's level, since drift moves both alike. */
static void rank(const double *const *scores, uint32_t candidates, uint32_t rounds, uint32_t *ranking) {
  double *levels = tt_alloc(rounds, sizeof *levels), *values = tt_alloc(rounds, sizeof *values);
  double *merits = tt_alloc(candidates, sizeof *merits);
  find_levels(scores, candidates, rounds, levels);
  for (uint32_t c = 0; c < candidates; c++) {
    for (uint32_t round = 0; round < rounds; round++) values[round] = scores[c][round] - levels[round];
    merits[c] = median_of(values, rounds);
    uint32_t at = c;
    for (; at > 0 && merits[ranking[at - 1]] > merits[c]; at--) ranking[at] = ranking[at - 1];
    ranking[at] = c;
  }
  free(levels);
  free(values);
  free(merits);
}

static bool judge_rounds(const double *const *scores, uint32_t candidates, uint32_t rounds, double resolution,
                         tt_standing *standings, uint32_t *ranking) {
  rank(scores, candidates, rounds, ranking);
  const double *leader = scores[ranking[0]];
  const double margin = TIE * fabs(median_of(leader, rounds)) + resolution;
  bool settled = true;
  for (uint32_t c = 0; c < candidates; c++) {
    standings[c] = c == ranking[0] ? TT_LEADS : compare(scores[c], leader, rounds, margin);
    settled &= standings[c] != TT_OPEN;
  }
  return settled;
}

/* Under a coarse tick, the gap in one round is a whole number of ticks, and so is the median gap. The mean of several
 * rounds resolves a fraction of a tick, so blocks of rounds are judged in place of rounds. */
bool tt_judge_final(const double *const *scores, uint32_t candidates, uint32_t rounds, double tick,
                    tt_standing *standings, uint32_t *ranking) {
  if (candidates == 0) return true;
  if (!tt_tick_is_coarse(tick, fabs(median_of(scores[0], rounds))))
    return judge_rounds(scores, candidates, rounds, 2 * tick, standings, ranking);
  const uint32_t size = TT_MIN(TT_MAX(rounds / TT_ROUNDS_TO_SETTLE, 1), ROUNDS_A_BLOCK), blocks = rounds / size;
  double *means = tt_alloc((size_t)candidates * blocks, sizeof *means);
  const double **rows = tt_alloc(candidates, sizeof *rows);
  for (size_t c = 0; c < candidates; c++) {
    rows[c] = &means[c * blocks];
    for (uint32_t round = 0; round < blocks * size; round++)
      means[c * blocks + round / size] += scores[c][round] / size;
  }
  const bool settled = judge_rounds(rows, candidates, blocks, tick / size / 2, standings, ranking);
  free(rows);
  free(means);
  return settled && size == ROUNDS_A_BLOCK;
}
